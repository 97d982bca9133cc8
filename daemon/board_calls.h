/* Which calls each board was last found able to run, and why the others are off. Any thread may call these. */
#ifndef DAEMON_BOARD_CALLS_H
#define DAEMON_BOARD_CALLS_H

#include "daemon/store/store.h"
#include "sys/sys.h"

/* why_off has an entry for each call, NULL where it is on. */
void board_calls_note(struct store *store, const char *board, const char *kernel, const struct sys *sys,
		      const char *const *why_off);

#endif
