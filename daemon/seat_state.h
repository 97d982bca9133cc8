/* A seat's insides, shared by seat.c, which takes and leaves the board, and seat_client.c, which answers its agent. */
#ifndef DAEMON_SEAT_STATE_H
#define DAEMON_SEAT_STATE_H

#include "daemon/fuzz/fuzzer.h"
#include "daemon/hub/tryout.h"
#include "daemon/seat.h"

#include <pthread.h>

struct seat {
	struct seat_plan plan;
	/* The campaign's thread sets these while the agent is idle. agent is NULL while the board is elsewhere. */
	struct agent *agent;
	uint64_t earlier_boots;
	/* The agent's thread has these. */
	struct shift shift;
	struct fuzzer *fuzzer; /* NULL outside a campaign */
	struct tryout *tryout; /* likewise */
	struct corpus_cursor cursor;
	uint64_t follow_at_ms;
	bool met_harmless; /* fuzzing has met a harmless report, which is likely to come again */

	pthread_mutex_t lock;
	bool dismissed, benched;
	struct seat_figures figures;
	struct yield yields[STRATEGIES]; /* since it last took the board */
	json_t *missing_fences;
	uint64_t ticked_ms, window_start_ms, window_programs;
};

/* Its ctx is the seat. */
extern const struct agent_client seat_client;

#endif
