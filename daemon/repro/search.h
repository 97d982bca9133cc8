/*
 * The search for a reproducer, as questions and answers: find programs that meet the bug, drop what they do not
 * need, and check the C file on a fresh boot. It knows no board, clock or compiler. One thread uses it at a time.
 */
#ifndef DAEMON_REPRO_SEARCH_H
#define DAEMON_REPRO_SEARCH_H

#include "daemon/repro/recipe.h"
#include "daemon/repro/suspects.h"

enum search_stage {
	STAGE_FIND,
	STAGE_REPEAT,	 /* that the hit was the recipe's own doing, and that a boot can give another */
	STAGE_LEFTOVERS, /* whether the earlier programs leave something behind for the rest of the boot */
	STAGE_PROGRAMS,
	STAGE_CALLS,
	STAGE_ARGUMENTS,
	STAGE_OPTIONS,
	STAGE_CHECK,
	STAGE_DONE,
};

const char *search_stage_name(enum search_stage stage);

/* What a restart must keep. */
struct search_progress {
	unsigned rung;		    /* how far the finding has come */
	const struct recipe *draft; /* the smallest that has met the bug, or NULL */
	bool reduced;
};

/* What it points to must outlive the search. */
struct search_plan {
	const struct suspects *suspects; /* NULL for a replay, which only asks whether the draft meets the bug */
	struct search_progress progress;
	enum wire_sandbox sandbox; /* the board's: no try has more rights */
	unsigned hang_ms;	   /* how long the kernel takes to notice a hang */
	bool is_hang;
	bool is_leak;	    /* only the executor scans for those, so no C file is tried */
	bool is_of_harness; /* so there is no C file either */
	bool boots_are_cheap;
	bool may_run_bare; /* a C file without the sandbox */
	unsigned tries;	   /* in the check */
	uint64_t budget_ms;
};

struct trial {
	const struct recipe *recipe;
	bool reboot;		   /* this boot will not do */
	const struct c_form *form; /* NULL to run it with the executor */
	size_t first_step;	   /* those before it have done their work on this boot */
	unsigned rounds;
	unsigned limit_ms; /* no round starts, and no file runs, later than this */
};

enum trial_end {
	TRIAL_MISS,
	TRIAL_HIT,
	TRIAL_OTHER, /* a different crash */
	TRIAL_VOID,  /* the lab or the executor failed */
	TRIAL_UNFIT, /* the C file cannot be made */
};

#define TRIAL_NO_STEP SIZE_MAX

struct trial_outcome {
	enum trial_end end;
	bool survived;	/* the boot goes on after the crash */
	bool late;	/* the report names a program of an earlier trial */
	size_t step;	/* the one that it names, or TRIAL_NO_STEP */
	unsigned round; /* in which it came, from 1 */
	unsigned run_ms, lingered_ms;
	uint64_t spent_ms; /* on the whole search, boots included */
};

struct search_result {
	const struct recipe *recipe; /* NULL while nothing has met the bug on a fresh boot */
	const struct c_form *form;   /* NULL where only the programs do */
	unsigned hits, tries;
	unsigned rounds, limit_ms; /* of each of those tries */
};

struct search;

struct search *search_new(const struct search_plan *plan);
/* Takes NULL. */
void search_free(struct search *search);

/* NULL at the end. It stays the same until it is answered, but for what a boot changes. */
const struct trial *search_trial(struct search *search);
void search_answer(struct search *search, const struct trial_outcome *outcome);
/* Call for each new boot, whether it was asked for or not. */
void search_booted(struct search *search);

enum search_stage search_stage(const struct search *search);
/* What these point to lasts until the next answer. */
struct search_progress search_progress(const struct search *search);
struct search_result search_result(const struct search *search);

#endif
