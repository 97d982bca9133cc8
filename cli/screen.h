/*
 * Makes a board's console output fit for a terminal. Line editing, colours and cursor moves pass.
 * Other sequences are dropped or spelled out, so that a board cannot retitle the terminal, fill its
 * clipboard or make it type an answer.
 */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include "base/buf.h"

/* A zeroed struct is ready. It keeps a sequence or character that has not all arrived. */
struct screen {
	char pending[32];
	size_t npending;
};

void screen_add(struct screen *screen, const char *data, size_t len, struct buf *out);
/* Spells out what is still kept. */
void screen_flush(struct screen *screen, struct buf *out);

#endif
