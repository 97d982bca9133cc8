/* The ways to make a program's arguments simpler, in the order they are tried. */
#ifndef PROG_SIMPLIFY_H
#define PROG_SIMPLIFY_H

#include "prog/tree.h"

/* A zeroed struct is the first way. */
struct simplification {
	size_t call;
	size_t arg; /* 0 for the call as a whole, then its arguments in the order of struct walk */
	unsigned step;
};

/*
 * Moves on to the first way from *way that changes the program, and applies it; false if none is left.
 * Where the result is kept, try the same way again. Where it is not, add one to step.
 */
bool prog_simplify(struct prog *prog, struct simplification *way);

#endif
