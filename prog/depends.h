/* Which calls of a program bear on which. A set of calls has a bit for each. */
#ifndef PROG_DEPENDS_H
#define PROG_DEPENDS_H

#include "prog/tree.h"

_Static_assert(WIRE_MAX_CALLS <= 64, "a set of calls is one word");

/* The call at index, and those that make its resources, and theirs. */
uint64_t prog_makers_of(const struct prog *prog, size_t index);
/* The call at index, and the earlier ones tied to it by a chain of shared resources, file names or pages. */
uint64_t prog_relatives_of(const struct prog *prog, size_t index);

#endif
