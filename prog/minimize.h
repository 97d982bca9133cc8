/*
 * Shrinks a program one question at a time, so that the caller can have many minimizations
 * waiting on a board at once. One thread uses a minimizer at a time.
 */
#ifndef PROG_MINIMIZE_H
#define PROG_MINIMIZE_H

#include "prog/prog.h"

enum minimize_depth {
	MINIMIZE_CALLS,	    /* drop calls, in bulk first: a few runs */
	MINIMIZE_ARGUMENTS, /* then shorten and reset arguments too */
};

/* In place of a call's index: any call may go. */
#define MINIMIZE_ANY_CALL SIZE_MAX

struct minimizer;

/* Copies prog. The call at index keep is never dropped. */
struct minimizer *minimizer_new(const struct prog *prog, size_t keep, enum minimize_depth depth);
void minimizer_free(struct minimizer *minimizer);

static inline void minimizer_freep(struct minimizer **minimizer)
{
	minimizer_free(*minimizer);
}

/*
 * The next candidate and where the kept call stands in it, or NULL when nothing is left to try.
 * It belongs to the minimizer, and stays the same until minimizer_answer().
 */
const struct prog *minimizer_candidate(struct minimizer *minimizer, size_t *keep);
/* Says whether the candidate still did what matters. */
void minimizer_answer(struct minimizer *minimizer, bool still_works);
/* The smallest program that worked so far. */
const struct prog *minimizer_best(const struct minimizer *minimizer, size_t *keep);

/*
 * A copy with only the calls whose bit is set in *calls, and the earlier ones tied to them by resources, file names
 * or pages. The bits move to where those calls stand in the copy.
 */
struct prog *prog_slice(const struct prog *prog, uint64_t *calls);

#endif
