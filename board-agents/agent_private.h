/* What agent.c, which other threads call, shares with agent_states.c, which the agent's thread runs. */
#ifndef BOARD_AGENTS_AGENT_PRIVATE_H
#define BOARD_AGENTS_AGENT_PRIVATE_H

#include "board-agents/diagnose.h"
#include "board-agents/pump.h"

#include <pthread.h>
#include <stdatomic.h>

struct agent {
	pthread_mutex_t control; /* held through agent_start() and agent_stop() */
	pthread_t thread;
	bool started;
	atomic_bool stopping;

	pthread_mutex_t lock; /* for status, and for setting dut.rig */
	struct agent_status status;

	struct record *record;
	struct watch *watch;

	/* The agent's thread has the rest to itself while it runs. */
	struct dut dut;
	struct pump pump;
	struct link *link;
	unsigned executor_starts; /* in this boot */
	bool warned;		  /* of what the executor lacks on this image */
	enum trouble trouble;
	struct error trouble_cause;
};

/* The dut's interrupt: a stop or a kernel report ends any wait. */
bool agent_may_go_on(void *ctx, struct error *err);
/* Runs the state machine until agent->stopping is set. */
void *agent_thread(void *arg);

#endif
