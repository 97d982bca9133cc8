/* Whether the wall clock may be trusted to say what is old. One thread at a time. */
#ifndef DAEMON_DATA_CALENDAR_H
#define DAEMON_DATA_CALENDAR_H

#include "base/util.h"

#define CALENDAR_DOUBT_SECONDS (24 * 3600)

struct calendar {
	int64_t offset_seconds;	   /* of the wall clock from the monotonic one */
	uint64_t doubted_until_ms; /* on the monotonic one */
};

/*
 * Each takes one reading of both clocks. last_active is the latest date on record that is CALENDAR_DOUBT_SECONDS old,
 * or 0: what was recorded since may bear the date of a clock that had just jumped.
 */
void calendar_init(struct calendar *calendar, int64_t date, uint64_t now_ms, int64_t last_active);
/* Logs a jump since the last call. Returns the date, or 0 for a day after one. */
int64_t calendar_read(struct calendar *calendar, int64_t date, uint64_t now_ms);

#endif
