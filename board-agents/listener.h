/* Looks out for one text on a console in short steps, so that its user can attend to other things between them. */
#ifndef BOARD_AGENTS_LISTENER_H
#define BOARD_AGENTS_LISTENER_H

#include "console/console.h"

/* For a random word to listen for, with its NUL. */
#define LISTENER_NONCE_SIZE 17

struct listener {
	struct console *console;
	uint64_t cursor;
	const char *text; /* borrowed; not empty */
	bool heard;
};

static inline struct listener listener_at(struct console *console, uint64_t cursor, const char *text)
{
	return (struct listener){ .console = console, .cursor = cursor, .text = text };
}

/* Waits up to timeout_ms for more output. Returns whether the text has appeared, now or before. */
bool listener_wait(struct listener *listener, unsigned timeout_ms);

#endif
