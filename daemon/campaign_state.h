/*
 * A campaign's insides, shared by the campaign*.c files, which run it, and summary.c, which describes it.
 * Unless noted, the functions here are for the campaign's thread and take the lock themselves.
 */
#ifndef DAEMON_CAMPAIGN_STATE_H
#define DAEMON_CAMPAIGN_STATE_H

#include "daemon/campaign.h"
#include "daemon/coverage/focus.h"
#include "daemon/seat.h"

#include <pthread.h>

/* A build with what it takes to fuzz it. Zeroed, it is none. */
struct campaign_build {
	struct kernel_build *build;
	struct origin *origin;
	struct harness *harness; /* or NULL */
	const struct target *target;
	bool *enabled;
	struct focus focus;
};

enum kernel_stage {
	KERNEL_BUILDING,
	KERNEL_BOOT_TEST,
	KERNEL_CONTROL,	   /* the new build did not boot, and the last good one shows whether the boards do */
	KERNEL_RETEST_DUE, /* as soon as it has boards */
	KERNEL_RETESTING,
	KERNEL_FUZZING,
	KERNEL_OUT, /* it has no build that runs */
};

struct campaign_kernel {
	struct campaign *campaign;
	const struct kernel_config *config;
	/* The campaign's thread changes these three, with the lock. */
	enum kernel_stage stage;
	struct campaign_build running;
	json_t *entry;	       /* in the summary */
	bool crashed_in_focus; /* any thread, with the lock */

	/* The campaign's thread has these to itself. */
	struct kernel_build *spare;   /* the last good build, during a boot test; or NULL */
	struct kernel_build *suspect; /* the new one, during a control */
	char *suspect_console;
	struct retesting *retesting;
};

struct campaign_seat {
	struct seat *seat;
	struct campaign_kernel *kernel;
	/* The campaign's thread has these to itself. */
	uint64_t console_from; /* where the boot test's output begins */
	bool is_witness;       /* the suspect did not boot here */
};

struct totals {
	uint64_t elapsed_ms, programs, calls, coverage, corpus;
	double programs_per_second;
};

enum campaign_wish { WISH_NONE, WISH_STOP, WISH_SUSPEND, WISH_INTERRUPT };

struct campaign {
	struct campaign_plan plan;
	int64_t start_date, restarts;
	pthread_t thread;
	struct campaign_kernel kernels[ARCH_COUNT];
	size_t nkernels;

	/* The lock guards the rest. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	enum campaign_wish wish;
	bool ending, more_to_come;
	bool reopening;	   /* see campaign_is_reopening() */
	bool has_news;	   /* that a kill must not lose */
	char *waiting_for; /* NULL unless it is queued */
	/* The time that counts against the duration, as of ticked_ms. */
	uint64_t counted_ms, ticked_ms;
	bool clock_runs;
	struct campaign_seat **seats; /* only grows until the end */
	size_t nseats;
	json_t *lost_boards; /* entries from before a restart, of boards that are gone */
	json_t *bugs;	     /* as in the summary */
	json_t *changes;     /* as life_campaign_changes() last gave them, or NULL */
	json_t *previous;    /* the summary to compare with, or NULL */
	struct totals *timeline;
	size_t npoints;
	uint64_t next_point_ms;
	json_t *last_summary; /* set when it has ended; the builds and seats are gone by then */
};

/* campaign.c */
/* Needs the lock; any thread. */
uint64_t campaign_clock_ms(const struct campaign *campaign);
/* For a struct interrupt, with the campaign as ctx; any thread. */
bool campaign_may_go_on(void *ctx, struct error *err);

/* campaign_kernels.c */
void campaign_add_kernels(struct campaign *campaign);
struct campaign_kernel *campaign_find_kernel(struct campaign *campaign, enum arch arch);
/* Gives each kernel a build or puts it out, unless it is interrupted. False for a mistake in the settings. */
MUST_CHECK bool campaign_build_kernels(struct campaign *campaign, struct error *err);
void campaign_close_kernels(struct campaign *campaign);
void kernel_set_stage(struct campaign_kernel *kernel, enum kernel_stage stage);
/* Sets these keys of its entry, and releases the object. */
void kernel_note(struct campaign_kernel *kernel, json_t *facts);
/* log and tail may be NULL, and a build of 0 is none. */
void kernel_note_failure(struct campaign_kernel *kernel, const char *stage, const struct error *cause, const char *log,
			 const char *tail, int64_t build);
/* After a failure: takes over the build and runs that. Where it is NULL or of no use, the kernel is out. */
bool kernel_fall_back(struct campaign_kernel *kernel, struct kernel_build *good);
/* Stops its seats and closes what it runs, but for the build itself, which is the caller's. */
struct kernel_build *kernel_unload(struct campaign_kernel *kernel);

/* campaign_boot.c: judges a kernel in its boot test or control. */
void kernel_follow_boot(struct campaign_kernel *kernel);
/* Ends a boot test or control that has no verdict. */
void kernel_abandon_boot(struct campaign_kernel *kernel);

/* campaign_retest.c: starts the retests that are due, and notices their end. */
void kernel_follow_retests(struct campaign_kernel *kernel);
/* Waits for them, once campaign_may_go_on() says no. */
void kernel_end_retests(struct campaign_kernel *kernel);

/* campaign_seats.c */
/* NULL past the last; any thread. */
struct campaign_seat *campaign_seat(struct campaign *campaign, size_t index);
/* The kernel's next seat that has its board, from *cursor on, or NULL. */
struct campaign_seat *kernel_next_seat(struct campaign_kernel *kernel, size_t *cursor);
/* Needs the lock; any thread. The seat begins dismissed. */
struct campaign_seat *campaign_add_seat(struct campaign_kernel *kernel, struct board *board);
void campaign_tick_seats(struct campaign *campaign);
/* Stops the kernel's seats, and leaves them without a build. */
void kernel_clear_seats(struct campaign_kernel *kernel);
/* Needs the lock. The seats must have been stopped, or never ticked. */
void campaign_free_seats(struct campaign *campaign);

/* campaign_bugs.c: an on_bug with a kernel as ctx; any thread. */
void campaign_count_bug(void *ctx, const struct filing *filing);
/* Likewise an on_fresh_crash. */
void campaign_note_fresh_crash(void *ctx, const struct crash *crash);
/* Needs the lock; any thread. Notes the reproducers that have come since the last call. */
void campaign_follow_reproducers(struct campaign *campaign);

/* campaign_resume.c: before the thread starts. */
void campaign_restore(struct campaign *campaign, const json_t *summary, struct board *const *boards, size_t nboards);

/* campaign_verdict.c */
/* Whether its board is quarantined, blames the kernel, cannot be opened or has refused the work. */
bool seat_has_given_up(struct seat *seat);
/* Whether no board has run a program and none is likely to, or all have refused the work. */
bool campaign_is_hopeless(struct campaign *campaign);
/* Why the kernel's boards have not booted it. */
void kernel_explain_boot(struct campaign_kernel *kernel, struct error *cause);
/* Once the seats are stopped: sets the kernel's error and fault, and returns whether it has none. */
bool kernel_judge(struct campaign_kernel *kernel, bool stopped);
const char *campaign_fault_name(enum error_kind kind);

/* summary.c: these need the lock; any thread. */
void summary_add_point(struct campaign *campaign, bool last);
/* As while it runs. */
json_t *summary_make(struct campaign *campaign);

#endif
