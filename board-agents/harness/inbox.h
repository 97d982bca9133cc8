/* What one board's harness sends to the lab host: its log, and files. Each function is for one thread at a time. */
#ifndef BOARD_AGENTS_HARNESS_INBOX_H
#define BOARD_AGENTS_HARNESS_INBOX_H

#include "base/error.h"
#include "board-agents/run.h"

#define INBOX_MAX_LOG_BYTES (8U << 20)
#define INBOX_MAX_FILES 256
#define INBOX_MAX_BYTES (64U << 20)

/* Appends a printable line to dir/log. A full log becomes log.old. */
MUST_CHECK bool inbox_log(const char *dir, const char *line, struct error *err);
/* Writes the piece of a WIRE_NOTE_PUSH into dir/files. A file that would pass a limit is removed. */
MUST_CHECK bool inbox_push(const char *dir, const struct note *note, struct error *err);

#endif
