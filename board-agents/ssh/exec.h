/* An exec channel: a command on a board, with its three streams. Data moves during remote_poll() and remote_wait(). */
#ifndef BOARD_AGENTS_SSH_EXEC_H
#define BOARD_AGENTS_SSH_EXEC_H

#include "board-agents/ssh/remote.h"

struct exec;

/* The board's shell reads command: see shell_add_quoted(). */
struct exec *exec_start(struct remote *remote, const char *command, uint64_t deadline_ms, struct error *err);
/* Does not wait for the command. Takes NULL. */
void exec_close(struct exec *channel);

static inline void exec_closep(struct exec **channel)
{
	exec_close(*channel);
}

/* Sends as much as the board has room for, without waiting, and sets *sent. */
MUST_CHECK bool exec_write(struct exec *channel, const void *data, size_t len, size_t *sent, struct error *err);
void exec_end_input(struct exec *channel);

/* What has come on stdout. The caller consumes it, and bounds it: one poll adds at most a few packets. */
struct buf *exec_output(struct exec *channel);
/* The end of stderr, raw. */
const struct buf *exec_errors(const struct exec *channel);

bool exec_has_ended(const struct exec *channel);
/* The exit status, or -1 if there is none: the command still runs, or a signal ended it. */
int exec_status(const struct exec *channel);
/* Says how the command ended and quotes the end of its stderr. Returns false. */
bool exec_failed(const struct exec *channel, struct error *err);

#endif
