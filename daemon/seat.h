/*
 * One board's part in a campaign: it joins the board's agent to a fuzzer and to the bug list, and
 * keeps the board's figures. One thread starts, ticks and stops it; any may read its figures.
 */
#ifndef DAEMON_SEAT_H
#define DAEMON_SEAT_H

#include "daemon/targets.h"
#include "daemon/triage/bugs.h"

struct seat;

/* All of it must outlive the seat. */
struct seat_plan {
	int64_t campaign;
	const struct board_config *board;
	struct agent *agent;
	const struct kernel_build *build;
	const struct target *target;
	const bool *enabled; /* for each call */
	struct bugs *bugs;
	/* Called on the agent's thread. */
	void (*on_bug)(void *ctx, const struct filing *filing);
	void *ctx;
};

struct seat_figures {
	struct agent_status agent;
	uint64_t programs, calls, crashes;
	uint64_t fuzzing_ms;
	double programs_per_second; /* over the last few seconds */
};

/* Starts the agent. */
struct seat *seat_start(const struct seat_plan *plan);
/* Call several times a second, to keep the times and rates. */
void seat_tick(struct seat *seat);
/* Stops the agent. The figures stay. */
void seat_stop(struct seat *seat);
void seat_free(struct seat *seat);

struct seat_figures seat_figures(struct seat *seat);
/* The board's entry in a campaign's summary. */
json_t *seat_summary(struct seat *seat);

#endif
