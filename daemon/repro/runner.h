/* Turns one trial into an agent's jobs, and says when it has run its course. It reads no clock. */
#ifndef DAEMON_REPRO_RUNNER_H
#define DAEMON_REPRO_RUNNER_H

#include "board-agents/agent.h"
#include "daemon/repro/search.h"

/* A zeroed struct has no trial. */
struct runner {
	const struct trial *trial;
	bool finds_leaks;
	uint64_t start_ms, polled_ms;
	uint64_t quiet_ms; /* since when nothing has been running */
	size_t step, sent, unanswered;
	unsigned copy, round;
	bool ended; /* nothing more will be sent */
};

/* A trial of a C file counts as one job, which the caller has sent. */
void runner_start(struct runner *runner, const struct trial *trial, bool finds_leaks, uint64_t now_ms);
/* Fills in all of a job but its tag, if one is due. */
bool runner_next(struct runner *runner, struct job *job, uint64_t now_ms);
void runner_answered(struct runner *runner, uint64_t now_ms);
/* Whether everything has run, and a report has had its time to come. */
bool runner_has_missed(const struct runner *runner, uint64_t now_ms);
/* The times, and where there is an incident its place in the trial. The caller fills in the rest. */
struct trial_outcome runner_outcome(const struct runner *runner, const struct incident *incident);

#endif
