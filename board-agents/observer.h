/* Whoever keeps a board's timeline. Plain data; a zeroed struct observes nothing. */
#ifndef BOARD_AGENTS_OBSERVER_H
#define BOARD_AGENTS_OBSERVER_H

struct observer {
	/* event is "power", "boot" or "fault". It is called on whichever thread has the board, and must not wait. */
	void (*tell)(void *ctx, const char *event, const char *text);
	void *ctx;
};

static inline void observer_tell(const struct observer *observer, const char *event, const char *text)
{
	if (observer->tell)
		observer->tell(observer->ctx, event, text);
}

#endif
