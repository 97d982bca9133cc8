/*
 * A console's log on disk: console.log, and before it console.log.1.zst, console.log.2.zst and so on.
 * Together they stay within max_bytes at every moment. One thread uses it at a time.
 */
#ifndef CONSOLE_LOGDIR_H
#define CONSOLE_LOGDIR_H

#include "base/error.h"

struct console_logdir;

struct console_logdir *console_logdir_open(const char *dir, uint64_t max_bytes, struct error *err);
/* After a failure, the next call tries afresh. */
MUST_CHECK bool console_logdir_append(struct console_logdir *logdir, const char *data, size_t len, struct error *err);
/* Takes NULL. */
void console_logdir_close(struct console_logdir *logdir);

#endif
