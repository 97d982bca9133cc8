/* What all stages of a search share: which boot a trial needs, and what an answer is worth. */
#include "daemon/repro/search_state.h"

#include <assert.h>

/* A recipe that usually takes N rounds misses in this many times N about once in 150 trials. */
#define PATIENCE 5
/* Where a hit costs a boot there are few hits to learn from, and rounds are cheap beside it. */
#define COSTLY_MIN_ROUNDS 20
#define MAX_ROUNDS 100000
#define MIN_LIMIT_MS 5000
#define MAX_LIMIT_MS 120000
#define MAX_REDONE 2
/* A report whose task is no program may have been on its way for a while. */
#define FIRST_LINGER_MS 1500
/* What a boot is taken to be worth, in the time of tries. */
#define BOOT_MS 30000
#define TRY_MS 300
#define MAX_STRIDES 48

static const struct {
	const char *name;
	stage_ask *ask;
	stage_answer *answer;
} stages[] = {
	[STAGE_FIND] = { "finding", find_ask, find_answer },
	[STAGE_REPEAT] = { "repeating", repeat_ask, repeat_answer },
	[STAGE_PROGRAMS] = { "dropping programs", programs_ask, sieved_answer },
	[STAGE_LEFTOVERS] = { "dropping programs", leftovers_ask, leftovers_answer },
	[STAGE_CALLS] = { "dropping calls", calls_ask, sieved_answer },
	[STAGE_ARGUMENTS] = { "dropping arguments", arguments_ask, arguments_answer },
	[STAGE_OPTIONS] = { "dropping options", options_ask, options_answer },
	[STAGE_CHECK] = { "checking", check_ask, check_answer },
	[STAGE_DONE] = { "done", NULL, NULL },
};

const char *search_stage_name(enum search_stage stage)
{
	return stages[stage].name;
}

void search_enter(struct search *search, enum search_stage stage)
{
	sieve_free(search->reducer.sieve);
	recipe_free(&search->reducer.whole);
	search->reducer = (struct reducer){ .step = search->best.nsteps };
	if (stage != STAGE_DONE)
		search->checker = (struct checker){ 0 };
	search->stage = stage;
}

struct search *search_new(const struct search_plan *plan)
{
	struct search *search = xcalloc(1, sizeof(*search));
	const struct suspects *suspects = plan->suspects;

	search->plan = *plan;
	search->finder = (struct finder){
		.rung = plan->progress.rung,
		.barred = xcalloc(suspects ? suspects->ranked.count + 1 : 1, sizeof(bool)),
		.linger_ms = plan->is_hang		   ? plan->hang_ms
			     : suspects && suspects->named ? PROMPT_LINGER_MS
							   : FIRST_LINGER_MS,
	};
	if (!plan->progress.draft)
		return search;
	recipe_copy(&search->best, plan->progress.draft, NULL);
	search->best.sandbox = MIN(search->best.sandbox, plan->sandbox);
	recipe_copy(&search->found, &search->best, NULL);
	search->hits = 1;
	search->hit_rounds = search->best.rounds;
	/* It is not known any more, so the check takes the safe side. */
	search->leftovers = plan->progress.reduced && search->best.nsteps > 1;
	search_enter(search, plan->progress.reduced ? STAGE_CHECK : STAGE_REPEAT);
	return search;
}

void search_free(struct search *search)
{
	if (!search)
		return;
	search_enter(search, STAGE_DONE);
	recipe_free(&search->candidate);
	recipe_free(&search->found);
	recipe_free(&search->best);
	recipe_free(&search->sure);
	pool_free(&search->pool);
	free(search->finder.barred);
	free(search);
}

void search_accept(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	struct recipe *best = &search->best;

	search->hits++;
	search->hit_rounds += outcome->round;
	search->slowest_ms = MAX(search->slowest_ms, outcome->run_ms);
	recipe_copy(best, &search->candidate, NULL);
	best->rounds = (search->hit_rounds + search->hits - 1) / search->hits;
	search->best_is_sure = !before->used;
	if (search->best_is_sure)
		recipe_copy(&search->sure, best, NULL);
}

void search_be_patient(struct search *search, unsigned more)
{
	const struct recipe *recipe = &search->candidate;
	bool pauses = recipe_pause_ms(recipe) && !search->trial.first_step;
	uint64_t rounds = pauses && recipe->rounds == 1 ? 1 : (uint64_t)recipe->rounds * PATIENCE;

	/* Each round starts the harness anew, and an input that hits at once is seldom a race. */
	if (search->plan.is_of_harness && recipe->rounds == 1)
		rounds = 1;
	else if (search->costly && !pauses)
		rounds = MAX(rounds, COSTLY_MIN_ROUNDS);
	search->trial.rounds = MIN(rounds * more, MAX_ROUNDS);
	search->trial.limit_ms = MIN(MAX((uint64_t)search->slowest_ms * PATIENCE, MIN_LIMIT_MS), MAX_LIMIT_MS);
}

unsigned search_strides(const struct recipe *recipe)
{
	return MAX(MIN(BOOT_MS / (TRY_MS + recipe_pause_ms(recipe) + recipe->linger_ms), MAX_STRIDES), 2);
}

/* The last quarter is kept for the check, which is never cut short. */
static void heed_budget(struct search *search)
{
	uint64_t budget_ms = search->plan.budget_ms;

	if (search->stage == STAGE_FIND && search->spent_ms >= budget_ms)
		search_enter(search, STAGE_DONE);
	else if (search->stage > STAGE_FIND && search->stage < STAGE_CHECK && search->spent_ms >= budget_ms / 4 * 3)
		search_enter(search, STAGE_CHECK);
}

const struct trial *search_trial(struct search *search)
{
	while (!search->asking) {
		heed_budget(search);
		if (search->stage == STAGE_DONE)
			return NULL;
		search->trial = (struct trial){ .recipe = &search->candidate };
		search->need = search->costly || search->careful ? NEED_UNHIT : NEED_ANY;
		search->redone = 0;
		search->asking = stages[search->stage].ask(search);
	}
	search->trial.reboot = search->need == NEED_UNUSED  ? search->boot.used
			       : search->need == NEED_UNHIT ? search->boot.hit
							    : false;
	return &search->trial;
}

void search_booted(struct search *search)
{
	/* The kernel seemed to survive the hit, and did not. */
	if (search->boot.hit && search->asking && !search->trial.reboot && !search->redone)
		search->costly = true;
	search->boot = (struct boot){ 0 };
	search->boots++;
	if (search->asking && search->trial.first_step) {
		search->trial.first_step = 0;
		search_be_patient(search, 1);
	}
}

/* Whether the outcome says too little about the candidate. If so, the trial is made fit to be run again. */
static bool must_redo(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	bool hit = outcome->end == TRIAL_HIT;

	if (search->redone == MAX_REDONE)
		return false;
	if (hit && outcome->late) {
		unsigned linger_ms = MIN(MAX(4 * search->candidate.linger_ms, FIRST_LINGER_MS), search->plan.hang_ms);

		search->candidate.linger_ms = search->best.linger_ms = search->finder.linger_ms = linger_ms;
		return true;
	}
	/* A kernel that has reported once may go on to report anything. */
	if ((outcome->end == TRIAL_OTHER && before->reported) ||
	    (hit && before->used && search->careful && search->stage > STAGE_REPEAT && search->stage < STAGE_CHECK)) {
		search->need = NEED_UNUSED;
		return true;
	}
	return outcome->end == TRIAL_VOID;
}

void search_answer(struct search *search, const struct trial_outcome *outcome)
{
	struct boot before = search->boot, *boot = &search->boot;
	struct trial_outcome meant = *outcome;

	assert(search->asking);
	search->spent_ms = outcome->spent_ms;
	if (outcome->end != TRIAL_UNFIT) {
		boot->used = true;
		boot->used_ms += outcome->run_ms + outcome->lingered_ms;
		boot->reported |= outcome->end == TRIAL_HIT || outcome->end == TRIAL_OTHER;
		boot->hit |= outcome->end == TRIAL_HIT;
	}
	search->costly |= outcome->end == TRIAL_HIT && !outcome->survived;
	if (must_redo(search, outcome, &before)) {
		search->redone++;
		return;
	}
	search->asking = false;
	if (outcome->end == TRIAL_OTHER && search->stage == STAGE_FIND && find_bar(search, outcome->step))
		return;
	if (outcome->late)
		meant.end = TRIAL_MISS;
	stages[search->stage].answer(search, &meant, &before);
}

enum search_stage search_stage(const struct search *search)
{
	return search->stage;
}

struct search_progress search_progress(const struct search *search)
{
	return (struct search_progress){
		.rung = search->finder.rung,
		.draft = search->best.nsteps ? &search->best : NULL,
		.reduced = search->stage >= STAGE_CHECK,
	};
}

struct search_result search_result(const struct search *search)
{
	const struct checker *checker = &search->checker;

	if (!checker->confirmed)
		return (struct search_result){ .tries = checker->best_tries };
	return (struct search_result){ &search->best,	    check_form(checker->best_form), checker->best_hits,
				       checker->best_tries, checker->best_rounds,	    checker->best_limit_ms };
}
