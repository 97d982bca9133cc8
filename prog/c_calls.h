/* One program as a C function, written with the helpers of executor/runtime/standalone/. */
#ifndef PROG_C_CALLS_H
#define PROG_C_CALLS_H

#include "prog/c_wire.h"

struct c_style {
	bool threads; /* the function makes the one call whose index it is given */
	bool trace;
};

/* Appends `static void name(...) { ... }`. */
void c_put_program(struct buf *out, const struct c_program *program, const char *name, struct c_style style);

/* Whether the runtime, not the kernel, implements it. */
static inline bool c_is_pseudo(const struct syscall *desc)
{
	return desc->number >= WIRE_PSEUDO_BASE;
}

/* Whether the call's base name is one of the words of a list that has a space on both sides of each. */
bool c_is_among(const struct syscall *desc, const char *names);

#endif
