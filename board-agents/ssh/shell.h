/* Commands that run to their end in a board's POSIX shell. */
#ifndef BOARD_AGENTS_SSH_SHELL_H
#define BOARD_AGENTS_SSH_SHELL_H

#include "board-agents/ssh/exec.h"

#include <sys/types.h>

/* Appends text as one word that the shell takes literally. */
void shell_add_quoted(struct buf *command, const char *text);

/* Appends "name='value'; ". */
void shell_add_variable(struct buf *command, const char *name, const char *value);

/* Starts a command that needs the system's tools, which an SSH server's PATH may lack. */
#define SHELL_SYSTEM_PATH "PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin; "

/* Runs command with input on its stdin, and returns its ended channel whatever the exit status. */
struct exec *shell_exchange(struct remote *remote, const char *command, const void *input, size_t len,
			    uint64_t deadline_ms, struct error *err);
/* Appends the command's stdout to out, which may be NULL. Any exit status but 0 is an error. */
MUST_CHECK bool shell_run(struct remote *remote, const char *command, struct buf *out, uint64_t deadline_ms,
			  struct error *err);
/* The same, with input on its stdin and no use for its stdout. */
MUST_CHECK bool shell_feed(struct remote *remote, const char *command, const void *input, size_t len,
			   uint64_t deadline_ms, struct error *err);
/* Replaces the file at an absolute path, making its folder if need be. dropbear has no SFTP, so this uses cat. */
MUST_CHECK bool shell_upload(struct remote *remote, const char *path, const void *data, size_t len, mode_t mode,
			     uint64_t deadline_ms, struct error *err);

#endif
