/* Every question costs a run on a board, so the ones that can drop the most come first. */
#include "prog/minimize.h"

#include "prog/depends.h"
#include "prog/simplify.h"

#include <assert.h>

enum stage {
	STAGE_RELATIVES, /* keep only what is tied to the kept call */
	STAGE_TAIL,	 /* failing that, drop what follows it */
	STAGE_MAKERS,	 /* keep only the calls that make its resources */
	STAGE_CHUNKS,	 /* drop halves, then quarters, down to single calls */
	STAGE_NEEDED,	 /* drop the makers of its resources, one by one */
	STAGE_ARGUMENTS,
	STAGE_DONE,
};

/* Sets of calls have a bit for each call of the original. */
struct minimizer {
	struct prog *original, *best, *candidate;
	size_t keep;
	enum minimize_depth depth;
	enum stage stage;
	uint64_t calls, candidate_calls;
	uint64_t makers;   /* the kept call and the makers of its resources */
	uint64_t untried;  /* in this round of chunks */
	unsigned chunk;	   /* calls to drop at once in this round; 0 before the first */
	uint64_t *refused; /* sets that did not work */
	size_t nrefused;
	struct simplification way;
};

struct minimizer *minimizer_new(const struct prog *prog, size_t keep, enum minimize_depth depth)
{
	struct minimizer *minimizer = xcalloc(1, sizeof(*minimizer));

	assert(keep == MINIMIZE_ANY_CALL || keep < prog->ncalls);
	minimizer->original = prog_clone(prog);
	minimizer->keep = keep;
	minimizer->depth = depth;
	minimizer->calls = low_bits(UINT64_MAX, prog->ncalls);
	if (keep == MINIMIZE_ANY_CALL)
		minimizer->stage = STAGE_CHUNKS;
	else
		minimizer->makers = prog_makers_of(prog, keep);
	return minimizer;
}

void minimizer_free(struct minimizer *minimizer)
{
	if (!minimizer)
		return;
	prog_free(minimizer->original);
	prog_free(minimizer->best);
	prog_free(minimizer->candidate);
	free(minimizer->refused);
	free(minimizer);
}

/* A part of a set that did not work is taken not to work either. */
static bool is_worth_asking(const struct minimizer *minimizer, uint64_t calls)
{
	for (size_t i = 0; i < minimizer->nrefused; i++)
		if (!(calls & ~minimizer->refused[i]))
			return false;
	return calls && calls != minimizer->calls;
}

/* Takes the last calls first: a user must go before the maker of its resource can. */
static uint64_t take_last(uint64_t *set, unsigned count)
{
	uint64_t taken = 0;

	for (; count && *set; count--) {
		taken |= 1ULL << highest_bit(*set);
		*set &= ~taken;
	}
	return taken;
}

static void start_round(struct minimizer *minimizer)
{
	if (minimizer->chunk == 1) {
		/*
		 * A call seldom does the same without its resources, and a corpus is better off with them.
		 * Only the deep search pays to find out.
		 */
		minimizer->stage = minimizer->depth == MINIMIZE_ARGUMENTS ? STAGE_NEEDED : STAGE_DONE;
		if (minimizer->makers)
			minimizer->untried = minimizer->makers & ~(1ULL << minimizer->keep);
		return;
	}
	minimizer->untried = minimizer->calls & ~minimizer->makers;

	unsigned left = __builtin_popcountll(minimizer->untried);
	unsigned whole = minimizer->chunk ? MIN(minimizer->chunk, left) : left;

	minimizer->chunk = whole < 4 ? 1 : (whole + 1) / 2;
}

/* The next set of calls to consider. It may be one that is not worth asking about. */
static uint64_t next_calls(struct minimizer *minimizer)
{
	switch (minimizer->stage) {
	case STAGE_RELATIVES:
		minimizer->stage = STAGE_TAIL;
		return prog_relatives_of(minimizer->original, minimizer->keep);
	case STAGE_TAIL:
		minimizer->stage = STAGE_MAKERS;
		return low_bits(minimizer->calls, minimizer->keep + 1);
	case STAGE_MAKERS:
		minimizer->stage = STAGE_CHUNKS;
		return minimizer->makers;
	default:
		if (minimizer->untried)
			return minimizer->calls & ~take_last(&minimizer->untried, minimizer->chunk);
		if (minimizer->stage == STAGE_CHUNKS)
			start_round(minimizer);
		else
			minimizer->stage = STAGE_ARGUMENTS;
		return minimizer->calls;
	}
}

static const struct prog *best_of(const struct minimizer *minimizer)
{
	return minimizer->best ? minimizer->best : minimizer->original;
}

static struct prog *next_candidate(struct minimizer *minimizer)
{
	while (minimizer->stage < STAGE_ARGUMENTS) {
		minimizer->candidate_calls = next_calls(minimizer);
		if (is_worth_asking(minimizer, minimizer->candidate_calls))
			return prog_select(minimizer->original, minimizer->candidate_calls);
	}
	if (minimizer->stage == STAGE_DONE)
		return NULL;

	struct prog *simpler = prog_clone(best_of(minimizer));

	minimizer->candidate_calls = minimizer->calls;
	if (prog_simplify(simpler, &minimizer->way))
		return simpler;
	prog_free(simpler);
	minimizer->stage = STAGE_DONE;
	return NULL;
}

static void locate_kept(const struct minimizer *minimizer, uint64_t calls, size_t *keep)
{
	if (!keep)
		return;
	*keep = minimizer->keep;
	if (minimizer->keep != MINIMIZE_ANY_CALL)
		*keep = __builtin_popcountll(low_bits(calls, minimizer->keep));
}

const struct prog *minimizer_candidate(struct minimizer *minimizer, size_t *keep)
{
	if (!minimizer->candidate)
		minimizer->candidate = next_candidate(minimizer);
	if (minimizer->candidate)
		locate_kept(minimizer, minimizer->candidate_calls, keep);
	return minimizer->candidate;
}

void minimizer_answer(struct minimizer *minimizer, bool still_works)
{
	assert(minimizer->candidate);
	if (still_works) {
		prog_free(minimizer->best);
		minimizer->best = minimizer->candidate;
		minimizer->calls = minimizer->candidate_calls;
	} else {
		prog_free(minimizer->candidate);
		if (minimizer->stage == STAGE_ARGUMENTS)
			minimizer->way.step++;
		else
			PUSH(minimizer->refused, minimizer->nrefused, minimizer->candidate_calls);
	}
	minimizer->candidate = NULL;
}

const struct prog *minimizer_best(const struct minimizer *minimizer, size_t *keep)
{
	locate_kept(minimizer, minimizer->calls, keep);
	return best_of(minimizer);
}

struct prog *prog_slice(const struct prog *prog, uint64_t *calls)
{
	uint64_t wanted = low_bits(*calls, prog->ncalls), kept = 0;

	/* The relatives of a relative are in already, so the last calls go first. */
	for (size_t i = prog->ncalls; i--;)
		if ((wanted & ~kept) >> i & 1)
			kept |= prog_relatives_of(prog, i);
	*calls = 0;
	for (size_t i = 0; i < prog->ncalls; i++)
		*calls |= (wanted >> i & 1) << __builtin_popcountll(low_bits(kept, i));
	return prog_select(prog, kept);
}
