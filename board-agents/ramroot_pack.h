/* Writes an archive for a board. Everything in it is root's and undated, so the same files give the same bytes. */
#ifndef BOARD_AGENTS_RAMROOT_PACK_H
#define BOARD_AGENTS_RAMROOT_PACK_H

#include "base/buf.h"
#include "base/error.h"

#include <sys/types.h>

/* Of a file, and of all that go into one archive. */
#define PACK_MAX_BYTES (2047UL << 20)

enum pack_format { PACK_CPIO, PACK_CPIO_GZIP, PACK_TAR, PACK_TAR_GZIP };

struct pack;

/* Appends to out, which must outlive it. */
struct pack *pack_new(enum pack_format format, struct buf *out, struct error *err);
MUST_CHECK bool pack_finish(struct pack *pack, struct error *err);
void pack_freep(struct pack **pack);

/* Paths on the board are absolute. contents is NULL for a folder. */
MUST_CHECK bool pack_add(struct pack *pack, const char *path, mode_t mode, const struct buf *contents,
			 struct error *err);
/* Adds the lab host's folder dir as path, which is "" for the root. Links stay links. */
MUST_CHECK bool pack_add_tree(struct pack *pack, const char *dir, const char *path, struct error *err);
/* Adds an installed lib/modules/VERSION as parent/VERSION, with its modules unpacked so that any modprobe loads them.
 */
MUST_CHECK bool pack_add_module_tree(struct pack *pack, const char *dir, const char *parent, struct error *err);

#endif
