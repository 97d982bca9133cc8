/* Drafts a description of a device by probing it on a board. docs/describe.md says how. */
#ifndef DAEMON_DESCRIBE_DESCRIBE_H
#define DAEMON_DESCRIBE_DESCRIBE_H

#include "board-agents/agent.h"
#include "daemon/config.h"

#include <jansson.h>

/* Whether the board's `devices` has the path, by name, by a folder or by a pattern, and it is safe to open. */
MUST_CHECK bool describe_check_device(const struct board_config *board, const char *device, struct error *err);

struct describe_job {
	const char *device; /* it has passed describe_check_device() */
	const struct kernel_config *kernel;
	const struct image *image;
	bool (*should_stop)(void *ctx);
	void *ctx;
};

/* Boots the board, through an idle agent that it leaves idle. Returns the draft as docs/api.md gives it. */
json_t *describe_device(struct agent *agent, const struct describe_job *job, struct error *err);

#endif
