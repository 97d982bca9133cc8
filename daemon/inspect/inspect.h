/*
 * Starts a run, a minimization or an analysis of one input, as an operation on one board. Where none is free, it
 * borrows one from a campaign. Any thread may call it.
 */
#ifndef DAEMON_INSPECT_INSPECT_H
#define DAEMON_INSPECT_INSPECT_H

#include "daemon/lab.h"

enum inspect_tool { INSPECT_RUN, INSPECT_MINIMIZE, INSPECT_ANALYZE };

/* Each text may be NULL. docs/tools.md says what they mean. */
struct inspect_request {
	enum inspect_tool tool;
	const char *program;
	int64_t bug; /* whose reproducer stands in for the program, or 0 */
	const char *kernel, *board, *harness;
	const char *keep, *function;
	bool lists_functions;
};

/* Returns the operation's id, or 0. */
int64_t inspect_start(struct lab *lab, const struct inspect_request *asked, struct error *err);

#endif
