/*
 * Reads a board's console for the agent: each line goes on record, and through a report parser.
 * watch_feed() runs on the console's thread, and the rest on the agent's.
 */
#ifndef BOARD_AGENTS_WATCH_H
#define BOARD_AGENTS_WATCH_H

#include "board-agents/record.h"
#include "console/console.h"
#include "report/report.h"

#include <stdatomic.h>

struct watch;

struct watch *watch_new(struct record *record);
void watch_free(struct watch *watch);
/* A listener for console_listen(). */
void watch_feed(void *ctx, const char *data, size_t len);

/* Forgets all reports. From here on, output only goes on record. */
void watch_reset(struct watch *watch);
/* Looks for reports in what the console has shown from cursor on, and in all that follows. */
void watch_begin(struct watch *watch, struct console *console, uint64_t cursor);

/* Whether a report has begun that has not been taken. */
bool watch_has_report(struct watch *watch);
/* The first report once it has ended, or NULL. The caller frees it. */
struct crash *watch_take_report(struct watch *watch);
/* The same, but it waits for a report in progress to end, or for *hurry to be set. */
struct crash *watch_await_report(struct watch *watch, const atomic_bool *hurry);
/* Ends the line and the report in progress. */
void watch_flush(struct watch *watch);
/* How long the console has been quiet. */
uint64_t watch_quiet_ms(struct watch *watch);

/* Whether a boot loader or a kernel has announced itself since the last watch_forget_banner(). */
bool watch_has_banner(struct watch *watch);
void watch_forget_banner(struct watch *watch);

#endif
