/* Whole files and folders. Errors name the path. Failed reads are ERROR_INPUT, failed writes ERROR_LAB. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buf.h"
#include "base/error.h"

#include <sys/types.h>

/* Appends the file to out; "-" is standard input. A file over max_bytes is an error. */
MUST_CHECK bool file_read(const char *path, size_t max_bytes, struct buf *out, struct error *err);
/* Like file_read(), then text_normalize(): for whatever a person may have saved. */
MUST_CHECK bool file_read_text(const char *path, size_t max_bytes, struct buf *out, struct error *err);
/* Replaces the file atomically: a reader or a crash sees the old contents or the new. */
MUST_CHECK bool file_write(const char *path, const void *data, size_t len, mode_t mode, struct error *err);
/* Writes everything, resuming after signals. On failure errno says why. */
MUST_CHECK bool file_write_all(int fd, const void *data, size_t len);
/* Like rename(), and the new name survives a power cut. On failure errno says why. */
MUST_CHECK bool file_rename(const char *from, const char *to);
/* Like mkdir -p. */
MUST_CHECK bool file_make_dirs(const char *path, mode_t mode, struct error *err);
/* Like rm -rf; it does not follow links. */
MUST_CHECK bool file_remove_tree(const char *path, struct error *err);

#endif
