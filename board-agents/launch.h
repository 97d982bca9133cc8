/* One run of a compiled reproducer on a proved board, on a channel of its own. The dut's thread uses it. */
#ifndef BOARD_AGENTS_LAUNCH_H
#define BOARD_AGENTS_LAUNCH_H

#include "board-agents/dut.h"

/* A zeroed struct has nothing to run. */
struct launch {
	struct buf binary; /* waiting to be uploaded */
	unsigned limit_ms;
	struct exec *channel;
	uint64_t deadline_ms;
	bool killed;
};

/* Whether there is a file to start or to wait for. */
static inline bool launch_is_active(const struct launch *launch)
{
	return launch->binary.len || launch->channel;
}

/*
 * Starts the file, kills it at its limit, or finds it ended, whichever is due. It waits only for the upload.
 * Once the launch is no longer active, complaint says what went wrong with the file, or is empty.
 * False, which ends the launch, where the board has let it down.
 */
MUST_CHECK bool launch_step(struct launch *launch, struct dut *dut, struct error *complaint, struct error *err);
/* Has the board kill the file, and does not wait. */
void launch_cancel(struct launch *launch);

#endif
