/* The functions that ftrace can trace, with their addresses. The supervisor uses it. */
#ifndef EXECUTOR_FTRACE_FUNCTIONS_H
#define EXECUTOR_FTRACE_FUNCTIONS_H

#include "base/util.h"

struct function {
	uint64_t address;
	const char *name, *module; /* the second is empty in the kernel itself */
	/* In the kernel's list, from 1. A filter takes that at once, and searches all symbols for a name. */
	uint32_t number;
	uint32_t last_marker; /* for the user */
};

/* By address. */
struct functions {
	struct function *all;
	size_t count;
};

/* list is the path of available_filter_functions. False, with errno, on failure. */
bool functions_load(struct functions *functions, const char *list);
/* The last that starts at or before the address, or NULL. */
struct function *functions_find(const struct functions *functions, uint64_t address);

#endif
