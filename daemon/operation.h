/*
 * What a person asks of one board: power, deploy, test, describe or a task. Each runs on a thread of its own, however
 * long it takes, and the last ones are remembered until the lab closes. Any thread may call these.
 */
#ifndef DAEMON_OPERATION_H
#define DAEMON_OPERATION_H

#include "daemon/board.h"
#include "daemon/kernels/workshop.h"

enum operation_kind {
	OPERATION_POWER_ON,
	OPERATION_POWER_OFF,
	OPERATION_POWER_CYCLE,
	OPERATION_POWER_RESET,
	OPERATION_POWER_STATUS, /* the only one that does not take the board */
	OPERATION_DEPLOY,
	OPERATION_TEST,
	OPERATION_DESCRIBE,
	OPERATION_TASK,
};

/* The names of the power operations, in the same order, then NULL. */
extern const char *const operation_power_actions[];

struct lab;
struct operations;

struct operations *operations_new(void);
/* The boards must have been closed, which ends what is running. Takes NULL. */
void operations_free(struct operations *operations);
bool operations_are_running(struct operations *operations);

/* The kernel of that name, or without a name the only one that the board could be meant to run. */
const struct kernel_config *operation_choose_kernel(const struct config *config, const struct board_config *board,
						    const char *name, struct error *err);

/* Returns its id, or 0. kernel is NULL for power, and must outlive the operation. device is for describe. */
int64_t operation_start(struct operations *operations, struct workshop *workshop, struct board *board,
			enum operation_kind kind, const struct kernel_config *kernel, const char *device,
			struct error *err);

/* As operation_start(). A board that is not held is held for `who` until the operation ends. */
int64_t operation_interrupt_for_power(struct operations *operations, struct board *board, enum operation_kind kind,
				      const char *who, struct error *err);

/* What a task has while it runs. */
struct operation_site {
	struct agent *agent; /* idle */
	const struct kernel_build *build;
	bool (*should_stop)(void *ctx, size_t done, size_t total); /* also notes the progress */
	void *ctx;
	const struct board_config *board;
};

/* Work on a board that its caller defines. */
struct operation_task {
	const char *name; /* static */
	const struct kernel_build *build;
	/* Gives the operation's result, or NULL. */
	json_t *(*run)(void *arg, const struct operation_site *site, struct error *err);
	/* Called once a task that has started needs neither arg nor build, before it is seen to have ended. */
	void (*release)(void *arg);
	void *arg;
	struct lab *lender; /* or NULL. With it, the operation waits for a loan of the board: see daemon/loan.h. */
};

int64_t operation_start_task(struct operations *operations, struct board *board, const struct operation_task *task,
			     struct error *err);

/* As docs/api.md gives it. NULL with ERROR_INPUT for an id that is not known. */
json_t *operation_describe(struct operations *operations, int64_t id, struct error *err);
/* Asks it to end, and waits a few seconds at most. One that has ended, or is not known, is left alone. */
void operation_stop(struct operations *operations, int64_t id);

#endif
