/* Moves the client's jobs to an executor and its results back. It runs on the agent's thread. */
#ifndef BOARD_AGENTS_PUMP_H
#define BOARD_AGENTS_PUMP_H

#include "board-agents/agent.h"
#include "board-agents/flight.h"
#include "board-agents/link.h"

/* Start with a zeroed struct, and set the first three fields. */
struct pump {
	const struct agent_client *client;
	void *ctx;
	struct record *record;
	uint64_t overtaken_ms;	 /* a program is forgotten once one sent this much later is answered */
	uint64_t watch_until_ms; /* when the kernel should have reported the last stuck worker */
	bool one_at_a_time;	 /* and no second until `results` is set back to 0 */

	uint64_t last_seq;
	struct flights flights;
	struct buf wire;
	struct buf batch;  /* frames that leave with the next programs */
	struct buf inputs; /* for the batch's next frame, from first_input_seq on */
	uint64_t first_input_seq;
	uint64_t results;     /* from this executor */
	uint64_t progress_ms; /* when the board last answered or had nothing to answer */
};

void pump_free(struct pump *pump);

/* Sends a batch if one is due, waits a moment, and delivers the results. A failure ends the link. */
MUST_CHECK bool pump_step(struct pump *pump, struct link *link, struct error *err);
/* Only delivers the results that have reached the host. */
MUST_CHECK bool pump_drain(struct pump *pump, struct link *link, struct error *err);

/* The sequence numbers of the flights, ascending. The caller frees them. */
uint64_t *pump_unanswered(struct pump *pump);
/* The executor is gone: gives every tag back as lost. */
void pump_abandon(struct pump *pump);

#endif
