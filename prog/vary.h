/* Changes one argument of a program and nothing else, to see whether it matters. */
#ifndef PROG_VARY_H
#define PROG_VARY_H

#include "prog/prog.h"

/* Something that a call passes in and that could be otherwise. */
struct variable {
	size_t call, arg;
	char name[128]; /* such as "msg.iov[1].base" */
	size_t nbytes;	/* of a buffer; 0 for a number or a resource */
	uint64_t value; /* of a number */
	bool is_resource;
};

/* The caller frees the list. */
struct variable *prog_variables(const struct prog *prog, size_t call, size_t *count);

/*
 * A copy in which len of the buffer's bytes, or else the number, are inverted or zero. A resource that is inverted
 * loses its source, and has no zero. NULL where that changes nothing or makes the call harmful.
 */
struct prog *prog_vary(const struct prog *prog, const struct variable *variable, size_t offset, size_t len,
		       bool invert);

#endif
