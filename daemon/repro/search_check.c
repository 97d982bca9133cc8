/*
 * The last stage: which C file meets the bug on a fresh boot, and how often. The plainest goes first, so the next
 * can follow a miss on the same boot. Tries count only on a boot where nothing but that very file has run.
 */
#include "daemon/repro/search_state.h"

#define EXECUTOR ARRAY_LEN(forms)
/* A form that repeats, or the executor, is given up after this many misses, and any other after one. */
#define LAST_CHANCES 2
#define EXECUTOR_PATIENCE 4

static const struct c_form forms[] = {
	{ .bare = true },
	{ .bare = true, .threads = true },
	{ .bare = true, .threads = true, .repeat = true },
	{ 0 },
	{ .threads = true },
	{ .threads = true, .repeat = true },
};

const struct c_form *check_form(size_t index)
{
	return index < EXECUTOR ? &forms[index] : NULL;
}

static bool is_replay(const struct search *search)
{
	return !search->plan.suspects;
}

static bool is_worth_trying(const struct search *search, const struct c_form *form)
{
	if (!form)
		return !search->checker.confirmed;
	if (search->plan.is_leak || search->plan.is_of_harness || (form->bare && !search->plan.may_run_bare))
		return false;
	if (form->repeat)
		return true;
	return !search->checker.confirmed && search->best.rounds == 1 &&
	       (form->threads || !recipe_has_async(&search->best));
}

static void next_form(struct checker *checker)
{
	checker->form++;
	checker->promising = false;
	checker->probes = checker->hits = checker->tries = 0;
}

/* Nothing met the bug on a fresh boot, so a used one must have given a false hit. */
static void retreat(struct search *search)
{
	bool has_time = search->spent_ms < search->plan.budget_ms / 4 * 3;

	if (is_replay(search) || search->checker.confirmed || search->best_is_sure) {
		search_enter(search, STAGE_DONE);
	} else if (has_time && !search->careful) {
		search->careful = true;
		search->best_is_sure = search->sure.nsteps;
		recipe_copy(&search->best, search->best_is_sure ? &search->sure : &search->found, NULL);
		search_enter(search, STAGE_REPEAT);
	} else if (search->sure.nsteps) {
		search->best_is_sure = true;
		recipe_copy(&search->best, &search->sure, NULL);
		search_enter(search, STAGE_CHECK);
	} else {
		search_enter(search, STAGE_DONE);
	}
}

bool check_ask(struct search *search)
{
	struct checker *checker = &search->checker;
	const struct c_form *form = check_form(checker->form);

	if (checker->form > EXECUTOR) {
		retreat(search);
		return false;
	}
	if (!checker->promising && !is_worth_trying(search, form)) {
		next_form(checker);
		return false;
	}
	recipe_copy(&search->candidate, &search->best, NULL);
	search_be_patient(search, EXECUTOR_PATIENCE);
	search->trial.form = form;
	if (form)
		search->trial.limit_ms += recipe_pause_ms(&search->best) + search->best.linger_ms;
	if (!checker->begun || (checker->promising && !checker->tries))
		search->need = NEED_UNUSED;
	else if (search->leftovers)
		search->need = NEED_UNHIT;
	return true;
}

static void keep_if_better(struct checker *checker, const struct trial *trial)
{
	if (!checker->hits ||
	    (checker->confirmed && checker->best_form != checker->form && checker->hits <= checker->best_hits))
		return;
	checker->confirmed = true;
	checker->best_form = checker->form;
	checker->best_hits = checker->hits;
	checker->best_tries = checker->tries;
	checker->best_rounds = trial->rounds;
	checker->best_limit_ms = trial->limit_ms;
}

static void count_try(struct search *search, bool hit)
{
	struct checker *checker = &search->checker;
	const struct c_form *form = search->trial.form;

	checker->hits += hit;
	checker->tries++;
	checker->promising |= hit;
	keep_if_better(checker, &search->trial);
	if (checker->tries < search->plan.tries)
		return;
	/* A file that misses now and then would do better to repeat, where that is cheap to show. */
	if (!checker->hits || (checker->hits < checker->tries && form && !form->repeat && !search->costly))
		next_form(checker);
	else
		search_enter(search, STAGE_DONE);
}

static void answer_replay(struct search *search, bool hit)
{
	struct checker *checker = &search->checker;

	checker->best_tries++;
	if (!hit)
		return;
	checker->confirmed = true;
	checker->best_form = checker->form;
	checker->best_hits = 1;
	search_enter(search, STAGE_DONE);
}

void check_answer(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	struct checker *checker = &search->checker;
	const struct c_form *form = search->trial.form;
	const void *user = form ? (const void *)form : checker;
	bool hit = outcome->end == TRIAL_HIT, alone = !before->used || before->sole_user == user;
	size_t asked = checker->form;

	if (outcome->end == TRIAL_UNFIT) {
		next_form(checker);
		return;
	}
	search->boot.sole_user = alone ? user : NULL;
	checker->begun = true;
	if (is_replay(search))
		answer_replay(search, hit);
	else if (alone)
		count_try(search, hit);
	else
		checker->promising = hit;
	if (search->stage == STAGE_CHECK && checker->form == asked && !checker->promising &&
	    ++checker->probes >= (!form || form->repeat ? LAST_CHANCES : 1))
		next_form(checker);
}
