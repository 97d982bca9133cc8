/* The programs that a board has not answered yet, and how many there should be. A zeroed struct is empty. */
#ifndef BOARD_AGENTS_FLIGHT_H
#define BOARD_AGENTS_FLIGHT_H

#include "base/util.h"

struct flight {
	uint64_t seq;
	void *tag;
	uint64_t sent_ms;
	unsigned ncalls;
	bool landed;
};

struct flights {
	struct flight *list; /* by ascending seq, with landed ones among them */
	size_t len, cap;
	size_t oldest; /* everything before it has landed */
	size_t count;  /* of those that have not */

	double per_second; /* the measured rate of answers */
	uint64_t sample_start_ms;
	size_t sampled;
};

void flights_free(struct flights *flights);
/* seq must ascend. */
void flights_add(struct flights *flights, const struct flight *flight);
/* NULL unless that program is unanswered. These pointers last until the next flights_add(). */
struct flight *flights_find(struct flights *flights, uint64_t seq);
/* The unanswered program after `previous`, or the oldest for NULL. NULL is the end. */
struct flight *flights_next(struct flights *flights, const struct flight *previous);
void flights_land(struct flights *flights, struct flight *flight);

/* How many programs to send now: none, or a batch. Call it often, since it also measures the rate. */
size_t flights_wanted(struct flights *flights, unsigned workers, uint64_t now_ms);

#endif
