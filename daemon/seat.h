/*
 * One board's part in a campaign: it joins the board's agent to a fuzzer, to reproduction and to the bug list, and
 * keeps the board's figures. They outlast the times when the board is held or restarted.
 * One thread ticks and stops it; any may call the rest.
 */
#ifndef DAEMON_SEAT_H
#define DAEMON_SEAT_H

#include "daemon/blame.h"
#include "daemon/board.h"
#include "daemon/repro/shift.h"
#include "daemon/targets.h"
#include "daemon/timesheet.h"

/* The state of a board that a reload or the queue has taken out of the campaign. */
#define SEAT_DISMISSED "left"

struct seat;

/* All of it must outlive the seat. */
struct seat_plan {
	/* 0 and NULL for a seat that only serves requests for reproducers. */
	int64_t campaign;
	const struct campaign_config *config;
	struct board *board;
	/* These seven are NULL until seat_set_build(), where the seat is made without. */
	const struct kernel_build *build;
	struct origin *origin;
	const struct target *target;
	const struct harness *harness; /* or NULL */
	const char *const *traced;     /* or NULL: see struct hello */
	const bool *enabled;	       /* for each call */
	const struct signal *focus;    /* or NULL */
	struct store *store;
	const struct triage *triage;
	/* Optional. Called on the agent's thread. */
	void (*on_bug)(void *ctx, const struct filing *filing);
	/* The same, for a report of a bug that is new or has returned. */
	void (*on_fresh_crash)(void *ctx, const struct crash *crash);
	void *ctx;
};

struct seat_figures {
	struct agent_status agent;
	uint64_t programs, calls, crashes, ignored;
	struct timesheet time;
	bool has_booted;	     /* an executor has started on its present build */
	enum wire_feedback feedback; /* of the last that did, or 0 */
	double programs_per_second;  /* over the last few seconds */
	bool crashed_in_work; /* a crash came while its fuzzer's programs ran, which may have left all unanswered */
	enum blame blame;     /* the last answer to the agent */
	char last_state[16];  /* when the seat was stopped */
};

struct seat *seat_new(const struct seat_plan *plan);
const struct seat_plan *seat_plan(const struct seat *seat);
/* Before its first tick: takes up the figures of a seat_summary() from before a restart. */
void seat_restore(struct seat *seat, const json_t *summary);
/* Replaces the seven fields that depend on the build, and forgets how the last one fared. The seat must be stopped. */
void seat_set_build(struct seat *seat, const struct seat_plan *with);
/* On the thread that ticks. A benched seat gives its board back at once, for the campaign's retests. */
void seat_bench(struct seat *seat, bool benched);
void seat_add_boots(struct seat *seat, unsigned boots);
/* A dismissed seat keeps its figures and leaves the board alone. */
void seat_dismiss(struct seat *seat, bool dismissed);
bool seat_is_dismissed(struct seat *seat);
/* Call several times a second. It takes the board when it can, gives it back when it must, and keeps the rates. */
void seat_tick(struct seat *seat);
/* Whether a seat outside any campaign has nothing left to do. */
bool seat_has_idled(struct seat *seat);
/* Before seat_stop(), which waits for its board: so that many boards stop side by side. */
void seat_wind_down(struct seat *seat);
/* Stops the agent. The figures stay. */
void seat_stop(struct seat *seat);
void seat_free(struct seat *seat);

struct seat_figures seat_figures(struct seat *seat);
/* The board's entry in a campaign's summary. */
json_t *seat_summary(struct seat *seat);

#endif
