/* The stages that make a recipe smaller: programs, then calls, then arguments, then options. */
#include "daemon/repro/search_state.h"

/* Simpler arguments are not worth a boot once a search has had this many. */
#define POLISHING_BOOTS 4
#define MAX_ARGUMENT_TRIES 150
#define MAX_BYTE_TRIES 400
#define MAX_MERGED 4

bool leftovers_ask(struct search *search)
{
	search->leftovers = search->best.nsteps > 1;
	if (!search->leftovers || search->costly || search->careful || !search->boot.hit) {
		search_enter(search, STAGE_PROGRAMS);
		return false;
	}
	recipe_copy(&search->candidate, &search->best, NULL);
	search->trial.first_step = search->best.nsteps - 1;
	search_be_patient(search, 1);
	return true;
}

void leftovers_answer(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	search->leftovers = outcome->end == TRIAL_HIT;
	search_enter(search, STAGE_PROGRAMS);
}

static int by_rank(const void *left, const void *right, void *steps)
{
	size_t a = ((const struct step *)steps)[*(const size_t *)left].rank;
	size_t b = ((const struct step *)steps)[*(const size_t *)right].rank;

	return (a > b) - (a < b);
}

static void begin_sieve(struct search *search, const size_t *order, size_t count, size_t known)
{
	search->reducer.sieve = sieve_new(order, count, known, search_strides(&search->best));
	recipe_copy(&search->reducer.whole, &search->best, NULL);
}

bool programs_ask(struct search *search)
{
	struct reducer *reducer = &search->reducer;

	if (!reducer->sieve) {
		SCOPED(freep) size_t *order = xcalloc(search->best.nsteps, sizeof(*order));

		for (size_t i = 0; i < search->best.nsteps; i++)
			order[i] = i;
		qsort_r(order, search->best.nsteps, sizeof(*order), by_rank, search->best.steps);
		/* A named program has been tried by itself already. */
		begin_sieve(search, order, search->best.nsteps, search->plan.suspects->named);
	}
	const bool *keep = sieve_question(reducer->sieve);

	if (!keep) {
		search->leftovers &= search->best.nsteps > 1;
		search_enter(search, STAGE_CALLS);
		return false;
	}
	recipe_copy(&search->candidate, &reducer->whole, keep);
	search->candidate.rounds = search->best.rounds;
	search_be_patient(search, 1);
	/* What a dropped program left behind would hit in its place. */
	if (search->leftovers)
		search->need = NEED_UNHIT;
	return true;
}

void sieved_answer(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	if (outcome->end == TRIAL_HIT)
		search_accept(search, outcome, before);
	sieve_answer(search->reducer.sieve, outcome->end == TRIAL_HIT);
}

static bool hit_costs_a_boot(const struct search *search)
{
	return search->costly || search->careful || (search->leftovers && search->reducer.step < search->best.nsteps);
}

/* Asks about the best recipe with another program, which it takes over, in the step that is being reduced. */
static bool ask_with(struct search *search, struct prog *prog)
{
	size_t step = search->reducer.step - 1;

	recipe_copy(&search->candidate, &search->best, NULL);
	search->candidate.steps[step].prog = pool_add(&search->pool, prog);
	if (hit_costs_a_boot(search))
		search->need = NEED_UNHIT;
	else if (search->leftovers && search->boot.hit)
		search->trial.first_step = step;
	search_be_patient(search, 1);
	return true;
}

static struct prog *with_calls(const struct prog *whole, const bool *keep)
{
	uint64_t calls = 0;

	for (size_t i = 0; i < prog_len(whole); i++)
		calls |= (uint64_t)keep[i] << i;
	return prog_select(whole, calls);
}

bool calls_ask(struct search *search)
{
	struct reducer *reducer = &search->reducer;
	size_t order[WIRE_MAX_CALLS];

	if (!reducer->step) {
		search_enter(search, STAGE_ARGUMENTS);
		return false;
	}
	if (!reducer->sieve) {
		const struct prog *prog = search->best.steps[reducer->step - 1].prog;

		clues_order_calls(search->plan.suspects->clues, prog, order);
		begin_sieve(search, order, prog_len(prog), 0);
	}
	const bool *keep = sieve_question(reducer->sieve);

	if (keep)
		return ask_with(search, with_calls(reducer->whole.steps[reducer->step - 1].prog, keep));
	sieve_free(reducer->sieve);
	reducer->sieve = NULL;
	reducer->step--;
	return false;
}

bool arguments_ask(struct search *search)
{
	struct reducer *reducer = &search->reducer;

	if (!reducer->step || reducer->asked == (search->plan.is_of_harness ? MAX_BYTE_TRIES : MAX_ARGUMENT_TRIES) ||
	    (hit_costs_a_boot(search) && !search->plan.boots_are_cheap && !search->plan.is_of_harness &&
	     search->boots >= POLISHING_BOOTS)) {
		search_enter(search, STAGE_OPTIONS);
		return false;
	}
	struct prog *prog = prog_clone(search->best.steps[reducer->step - 1].prog);

	if (prog_simplify(prog, &reducer->way))
		return ask_with(search, prog);
	prog_free(prog);
	reducer->way = (struct simplification){ 0 };
	reducer->step--;
	return false;
}

void arguments_answer(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	search->reducer.asked++;
	if (outcome->end == TRIAL_HIT)
		search_accept(search, outcome, before);
	else
		search->reducer.way.step++;
}

/* Each of these changes the candidate, or returns false where it has nothing to drop. */

static bool drop_copies(struct search *search)
{
	struct recipe *recipe = &search->candidate;
	unsigned copies = recipe->copies;

	recipe->rounds *= copies;
	recipe->copies = 1;
	return copies > 1;
}

static bool drop_overlap(struct search *search)
{
	bool had = search->candidate.overlap;

	search->candidate.overlap = false;
	return had && !search->leftovers;
}

/* Leftovers that have ripened on this boot would hit without a pause, and a pause does no harm. */
static bool drop_pauses(struct search *search)
{
	bool had = recipe_pause_ms(&search->candidate);

	for (size_t i = 0; i < search->candidate.nsteps; i++)
		search->candidate.steps[i].pause_ms = 0;
	return had && !search->leftovers;
}

static bool merge_programs(struct search *search)
{
	struct recipe *recipe = &search->candidate;

	if (recipe->nsteps == 1 || recipe->nsteps > MAX_MERGED || recipe->overlap || recipe_pause_ms(recipe))
		return false;
	struct prog *merged = pool_add(&search->pool, prog_clone(recipe->steps[0].prog));

	for (size_t i = 1; i < recipe->nsteps; i++)
		if (!prog_append(merged, recipe->steps[i].prog))
			return false;
	recipe->steps[0].prog = merged;
	recipe->nsteps = 1;
	return true;
}

static bool weaken_to(struct search *search, enum wire_sandbox sandbox)
{
	bool weaker = sandbox < search->candidate.sandbox;

	search->candidate.sandbox = sandbox;
	/* A harness that cannot start there would end the search. */
	return weaker && !search->plan.is_of_harness;
}

static bool as_plain_user(struct search *search)
{
	return weaken_to(search, WIRE_SANDBOX_USER);
}

static bool as_namespace_root(struct search *search)
{
	return weaken_to(search, WIRE_SANDBOX_NAMESPACE);
}

/* The sandbox goes last and weakest first: its one hit costs nothing, since the check takes a new boot anyway. */
static bool (*const edits[])(struct search *search) = {
	drop_copies, drop_overlap, drop_pauses, merge_programs, as_plain_user, as_namespace_root,
};

bool options_ask(struct search *search)
{
	if (search->reducer.edit == ARRAY_LEN(edits)) {
		search_enter(search, STAGE_CHECK);
		return false;
	}
	recipe_copy(&search->candidate, &search->best, NULL);
	if (!edits[search->reducer.edit++](search))
		return false;
	if (search->leftovers)
		search->need = NEED_UNHIT;
	search_be_patient(search, 1);
	return true;
}

void options_answer(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	if (outcome->end == TRIAL_HIT)
		search_accept(search, outcome, before);
}
