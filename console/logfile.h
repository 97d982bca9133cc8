/*
 * A console's output on its way to logdir.h, each line led by its time in UTC. A thread of its own
 * writes it, so no caller waits for the disk. Where the disk fails, it warns once and drops output
 * until writing works again; where the disk falls behind, the log says how much is missing.
 */
#ifndef CONSOLE_LOGFILE_H
#define CONSOLE_LOGFILE_H

#include "base/error.h"

struct console_log;

struct console_log *console_log_open(const char *dir, uint64_t max_bytes, struct error *err);
void console_log_add(struct console_log *log, const char *data, size_t len);
/* Adds a line of labfuzz's own. */
void console_log_note(struct console_log *log, const char *format, ...) PRINTF_LIKE(2, 3);
/* Writes what is left. Takes NULL. */
void console_log_close(struct console_log *log);

#endif
