/*
 * A console's output on disk, each line led by its time in UTC: console.log, and console.log.1 before it.
 * Together they stay within max_bytes. One thread uses it at a time.
 */
#ifndef CONSOLE_LOGFILE_H
#define CONSOLE_LOGFILE_H

#include "base/error.h"

struct console_log;

struct console_log *console_log_open(const char *dir, uint64_t max_bytes, struct error *err);
/* Where the disk fails it warns once and drops output until writing works again. */
void console_log_add(struct console_log *log, const char *data, size_t len);
/* Takes NULL. */
void console_log_close(struct console_log *log);

#endif
