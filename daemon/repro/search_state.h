/* A search's insides, shared by the search*.c files. */
#ifndef DAEMON_REPRO_SEARCH_STATE_H
#define DAEMON_REPRO_SEARCH_STATE_H

#include "daemon/repro/search.h"
#include "daemon/repro/sieve.h"
#include "prog/simplify.h"

/* A report is on the console before its call returns, so this is only for the way to the host. */
#define PROMPT_LINGER_MS 100

/* What a trial asks of its boot. */
enum need { NEED_ANY, NEED_UNHIT, NEED_UNUSED };

struct boot {
	bool used, reported, hit;
	uint64_t used_ms;
	const void *sole_user; /* the check's form, while nothing else has run */
};

struct finder {
	unsigned rung;
	size_t at;    /* within the rung */
	bool *barred; /* for each suspect: it crashes the kernel in another way */
	unsigned linger_ms;
	uint64_t hit_after_ms; /* since the first trial of that boot */
};

struct reducer {
	size_t step; /* counts down: the one that is being reduced, plus one */
	struct sieve *sieve;
	struct recipe whole; /* what the sieve's units are part of */
	struct simplification way;
	unsigned edit, asked;
};

struct checker {
	size_t form; /* the one past the last stands for the executor */
	bool begun, promising;
	unsigned probes, hits, tries;
	/* The best so far. */
	bool confirmed;
	size_t best_form;
	unsigned best_hits, best_tries, best_rounds, best_limit_ms;
};

struct search {
	struct search_plan plan;
	enum search_stage stage;
	struct prog_pool pool;
	uint64_t spent_ms;
	unsigned boots;
	struct boot boot;

	/* The question. */
	bool asking;
	struct recipe candidate;
	struct trial trial;
	enum need need;
	unsigned redone;

	struct recipe found, best; /* the first and the last that hit */
	struct recipe sure;	   /* the last that hit on a boot where nothing else had run */
	bool best_is_sure;
	unsigned hits, hit_rounds, slowest_ms;

	bool costly;	/* each hit costs a boot */
	bool leftovers; /* once the earlier programs have run, the last one is enough */
	bool careful;	/* a used boot has misled it, so a hit counts only on a fresh one */

	struct finder finder;
	struct reducer reducer;
	struct checker checker;
};

/*
 * Each stage has an ask function, which either sets the candidate and returns true, or enters another stage.
 * Its answer function gets the boot as it was before the trial.
 */
typedef bool stage_ask(struct search *search);
typedef void stage_answer(struct search *search, const struct trial_outcome *outcome, const struct boot *before);

stage_ask find_ask, repeat_ask, programs_ask, leftovers_ask, calls_ask, arguments_ask, options_ask, check_ask;
stage_answer find_answer, repeat_answer, sieved_answer, leftovers_answer, arguments_answer, options_answer,
	check_answer;

void search_enter(struct search *search, enum search_stage stage);
/* Makes the candidate, which has hit, the best. */
void search_accept(struct search *search, const struct trial_outcome *outcome, const struct boot *before);
/* Fills in the trial's rounds and limit for the candidate: enough that a miss means something, times `more`. */
void search_be_patient(struct search *search, unsigned more);
/* For sieve_grow(): the dearer a try is beside a boot, the fewer. */
unsigned search_strides(const struct recipe *recipe);
/* True if the suspect behind that step is out of the search from now on. */
bool find_bar(struct search *search, size_t step);
/* NULL for the executor. */
const struct c_form *check_form(size_t index);

#endif
