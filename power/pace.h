/*
 * When a board may next be switched on: its off time, its cap on cycles, and its turn among the lab's
 * boards. The history is kept by board name until the process ends, so reopening a switch forgets
 * nothing. Any thread may call these. Times are those of clock_ms().
 */
#ifndef POWER_PACE_H
#define POWER_PACE_H

#include "base/util.h"

struct pace {
	const char *board;
	uint64_t off_ms, stagger_ms;
	unsigned cycles_per_hour; /* 0 is no cap */
};

struct pace_delay {
	uint64_t until_ms; /* when to ask again */
	bool capped;
};

/* A board without a history may have lost power just now, so its off time starts here. */
void pace_open(const struct pace *pace, uint64_t now_ms);
/* Records that the power went, or may have. */
void pace_note_off(const struct pace *pace, uint64_t now_ms);

/* Counts a cycle and takes the turn, which pace_end_start() gives back. Or it says how long to wait. */
MUST_CHECK bool pace_try_start(const struct pace *pace, uint64_t now_ms, struct pace_delay *delay);
void pace_end_start(const struct pace *pace, uint64_t now_ms);

#endif
