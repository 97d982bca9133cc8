/* Messages and the progress line, on stderr. Any thread may call these. Control characters are escaped. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/util.h"

/* Shown only when LABFUZZ_DEBUG is set in the environment. */
void log_debug(const char *format, ...) PRINTF_LIKE(1, 2);
void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warn(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* Drops log_info() and the progress line. Call it before any thread starts. */
void log_set_quiet(bool quiet);

/* Keeps one line below the messages; "" removes it. Does nothing unless stderr is a terminal. */
void log_progress(const char *line);

#endif
