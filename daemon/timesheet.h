/* Where a board's time in a campaign went. Plain data. */
#ifndef DAEMON_TIMESHEET_H
#define DAEMON_TIMESHEET_H

#include "board-agents/agent.h"

#include <jansson.h>

enum activity {
	ACTIVITY_FUZZING,
	ACTIVITY_REPRODUCING, /* this and the next include their boots */
	ACTIVITY_RETESTING,
	ACTIVITY_BOOTING,
	ACTIVITY_RECOVERING,
	ACTIVITY_FAILING, /* from a failed attempt to boot until the next good one */
	ACTIVITY_HELD,
	ACTIVITY_LENT,
	ACTIVITY_WAITING, /* another campaign or an operation had the board */
	ACTIVITIES
};

struct timesheet {
	uint64_t ms[ACTIVITIES];
};

/* What a started agent is doing for its fuzzer. */
enum activity activity_of_agent(const struct agent_status *status);

/* An object with each activity's seconds, and back. */
json_t *timesheet_describe(const struct timesheet *sheet);
struct timesheet timesheet_read(const json_t *json);

#endif
