/*
 * Mutants of one call that put the other side of a comparison where the kernel's operand came from.
 * One thread uses a set of hints at a time.
 */
#ifndef PROG_HINTS_H
#define PROG_HINTS_H

#include "base/map.h"
#include "prog/prog.h"

struct hint_comparison {
	uint64_t first, second;
	uint8_t size;	     /* of the operands: 1, 2, 4 or 8 bytes */
	bool first_is_const; /* so only the second can come from the program */
	uint64_t site;	     /* where the kernel made it */
};

struct hints;

/*
 * Copies prog, and keeps the `most` likeliest of the distinct changes to the call at index. `tried`, if not NULL,
 * must outlive the hints. It remembers each change that hints_next() makes, by call, field, value and site, and those
 * that it has already are left out.
 */
struct hints *hints_new(const struct prog *prog, size_t index, const struct hint_comparison *comparisons, size_t count,
			size_t most, struct map *tried);
void hints_free(struct hints *hints);

static inline void hints_freep(struct hints **hints)
{
	hints_free(*hints);
}

/* The next mutant, which the caller frees, or NULL at the end. It has the original's calls, and none is harmful. */
struct prog *hints_next(struct hints *hints);

#endif
