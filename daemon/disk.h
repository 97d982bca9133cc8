/* Listing, locking, publishing and removing what the state directory holds. Any thread. */
#ifndef DAEMON_DISK_H
#define DAEMON_DISK_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/interrupt.h"

#include <sys/types.h>

bool disk_has(const char *dir, const char *name);
/* Removes a file or folder, if it is there. */
MUST_CHECK bool disk_remove(const char *dir, const char *name, struct error *err);
/* Leaves an empty folder at path. */
MUST_CHECK bool disk_renew(const char *path, struct error *err);
/*
 * Gives a folder a name that nothing looks for, so that a removal which is cut short leaves nothing that passes for
 * whole. Returns the new path.
 */
const char *disk_discard(struct arena *arena, const char *path, struct error *err);
bool disk_is_discarded(const char *name);
/*
 * Waits for the file's lock, against threads and processes alike, and gives the file the date of this use. Closing the
 * result releases it; -1 is failure.
 */
int disk_lock(const char *path, const struct interrupt *interrupt, struct error *err);
/* Gives a folder its name once all of it is on disk. */
MUST_CHECK bool disk_publish(const char *from, const char *to, struct error *err);
/* The bytes of the files below a folder, less their holes. 0 if it cannot be read. */
uint64_t disk_usage(const char *dir);
/* Appends the end of a file from offset on, in whole lines, max_bytes at most. */
void disk_read_tail(int fd, off_t offset, size_t max_bytes, struct buf *out);
/* Likewise from the file's start, as text_add_printable() gives it. */
void disk_read_printable_tail(int fd, size_t max_bytes, struct buf *out);
/* The names in a folder, then NULL, in arena. One that is not there has none. */
const char *const *disk_read_names(struct arena *arena, const char *dir, struct error *err);
/* Likewise, and so has one that cannot be read. */
const char *const *disk_list(struct arena *arena, const char *dir);

#endif
