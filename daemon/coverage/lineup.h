/*
 * The order of a replay. Programs go out side by side. Those that a board took down with it come last and run alone,
 * so that one that crashes it cannot cost the others their turn.
 */
#ifndef DAEMON_COVERAGE_LINEUP_H
#define DAEMON_COVERAGE_LINEUP_H

#include "base/util.h"

struct lineup {
	size_t count, sent, in_flight;
	uint8_t *strikes; /* for each program */
	size_t *again, nagain, resent;
};

struct lineup lineup_new(size_t count);
void lineup_free(struct lineup *lineup);

/* False while nothing may be sent. What is sent ends in one of the two calls below. */
bool lineup_next(struct lineup *lineup, size_t *index);
void lineup_answered(struct lineup *lineup);
/* named says that the crash report named it. False if it gets no further turn. */
bool lineup_lost(struct lineup *lineup, size_t index, bool named);

#endif
