/*
 * Runs trials on a board, one at a time: many devices allow one open, and a crash then has one suspect.
 * The board's agent brings it back after a crash. One thread uses a prober.
 */
#ifndef DAEMON_DESCRIBE_PROBER_H
#define DAEMON_DESCRIBE_PROBER_H

#include "board-agents/agent.h"
#include "daemon/describe/trial.h"

struct probe_crash {
	char *title;
	enum request_kind kind;
	uint32_t number;
};

struct probe_tally {
	size_t trials;
	struct probe_crash *crashes;
	size_t ncrashes;
	const char *cut_short; /* the limit that ended the probing, or NULL */
};

struct prober;

/* Starts the idle agent. target may change between trials. should_stop is asked now and then, on the caller's thread.
 */
struct prober *prober_open(struct agent *agent, const struct image *image, const struct trial_target *target,
			   bool (*should_stop)(void *ctx), void *ctx);
/* Leaves the agent idle. */
void prober_close(struct prober *prober);

static inline void prober_closep(struct prober **prober)
{
	prober_close(*prober);
}

/* The answer is ANSWER_LOST at once after the probing has ended, and for a harmful or often crashing request. */
struct answer prober_run(struct prober *prober, const struct trial *trial);
/* For a trial whose errno is all that matters. */
int prober_error_of(struct prober *prober, const struct trial *trial);
/* False if it was stopped, or the board cannot run trials. */
MUST_CHECK bool prober_check(struct prober *prober, struct error *err);
/* Ends the probing and stops the agent. The tally lasts until prober_close(). */
const struct probe_tally *prober_finish(struct prober *prober);

#endif
