/* Finds the kernel and the board for a task that a person has asked for. Any thread may call these. */
#ifndef DAEMON_POSTING_H
#define DAEMON_POSTING_H

#include "daemon/lab.h"

struct posting {
	struct lab *lab;
	const struct config *config;
	const struct kernel_config *kernel;
	struct board *board; /* or NULL for any */
};

/* Either name may be NULL. */
MUST_CHECK bool posting_choose(struct posting *posting, struct lab *lab, const char *kernel, const char *board,
			       struct error *err);
/*
 * Starts it on a free board or, with may_borrow and none free, on one that a campaign has to lend. Returns the
 * operation's id, or 0. *sandbox is set first, to the one with the most rights in which that board fuzzes the kernel.
 */
int64_t posting_start(const struct posting *posting, const struct operation_task *task, bool may_borrow,
		      enum wire_sandbox *sandbox, struct error *err);

#endif
