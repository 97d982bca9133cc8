/* What firmware has written to the console, as plain lines: escape sequences are dropped and backspaces applied. */
#ifndef BOARD_AGENTS_DEPLOY_TFTP_SCREEN_H
#define BOARD_AGENTS_DEPLOY_TFTP_SCREEN_H

#include "board-agents/deploy/deploy.h"

struct screen {
	const struct deploy_setup *setup;
	uint64_t cursor;
	uint64_t deadline_ms; /* deploy.timeout from when it was made */
	uint64_t heard_ms;    /* when output last came */
	struct buf text;      /* without NULs; a flood pushes out its start */
	enum { SCREEN_TEXT, SCREEN_ESCAPE, SCREEN_SEQUENCE } mode;
};

struct screen screen_at(const struct deploy_setup *setup, uint64_t cursor);
void screen_free(struct screen *screen);

/* Waits a moment for more. Fails once the rig is interrupted, or at the deadline, saying that `awaited` did not come.
 */
MUST_CHECK bool screen_read(struct screen *screen, const char *awaited, struct error *err);
/* Where the text is, or NULL. Valid until the next read. */
const char *screen_find(struct screen *screen, const char *text);
/* Sets an ERROR_LAB that goes on to quote the last lines of output. Returns false. */
bool screen_fail(struct screen *screen, struct error *err, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
