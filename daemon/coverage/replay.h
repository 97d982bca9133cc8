/*
 * Runs programs on a fresh boot, each in a fresh process, and gives each one's whole signal. A board that crashes is
 * booted again, and the programs that went down with it are then run one at a time.
 */
#ifndef DAEMON_COVERAGE_REPLAY_H
#define DAEMON_COVERAGE_REPLAY_H

#include "board-agents/agent.h"
#include "daemon/fuzz/signal.h"
#include "prog/prog.h"

enum replay_outcome {
	REPLAY_RAN,
	REPLAY_UNREADABLE, /* there was no program to send */
	REPLAY_REFUSED,	   /* by the executor */
	REPLAY_LOST,	   /* the board kept going down under it */
	REPLAY_OUTCOMES,
};

/* The first three callbacks run on the agent's thread, one at a time, and should_stop() on the caller's. */
struct replay_plan {
	size_t count;
	/* The program at index, which the replay frees, or NULL. It may be asked for more than once. */
	struct prog *(*program)(void *ctx, size_t index);
	/* Once for each index, in any order. signal lasts for the call, and is empty unless the program ran. */
	void (*result)(void *ctx, size_t index, enum replay_outcome outcome, const struct signal *signal);
	/* Optional. The board went down, and not through a fault of the lab. */
	void (*crashed)(void *ctx, const char *title);
	/* Optional. Asked a few times a second, with the number of results so far. */
	bool (*should_stop)(void *ctx, size_t done);
	void *ctx;
	enum wire_sandbox sandbox; /* or 0 for the board's own */
	const struct kit *harness; /* whose inputs the programs are, or NULL */
};

/* Starts the idle agent and leaves it idle. Fails if it was stopped, or the board does not come up. */
MUST_CHECK bool replay_run(struct agent *agent, const struct image *image, const struct replay_plan *plan,
			   struct error *err);

#endif
