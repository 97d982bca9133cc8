/*
 * Running the programs that fetch and build: git, make, a vendor's script. Any thread. Arguments reach the program as
 * they are. It ends with all that it started, even if labfuzz is killed.
 */
#ifndef DAEMON_KERNELS_TOOL_H
#define DAEMON_KERNELS_TOOL_H

#include "base/buf.h"
#include "base/interrupt.h"

/* The words, then NULL. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* What the tools of one piece of work share. */
struct tool_site {
	int log_fd; /* gets each command and what it prints; -1 for no log */
	struct interrupt interrupt;
};

struct tool {
	const char *const *argv;
	const char *dir;	      /* where it runs, or NULL */
	const char *const *variables; /* NAME=VALUE, then NULL; may be NULL */
	struct buf *out;	      /* gets its stdout in place of the log; may be NULL */
	struct buf *errors;	      /* gets its stderr, and the log does too; may be NULL */
	bool quiet;		      /* the command itself stays out of the log */
};

/* Gives its exit status. False only where it could not start or was interrupted. */
MUST_CHECK bool tool_run(const struct tool_site *site, const struct tool *tool, int *status, struct error *err);
/* Copies a file or a folder. Only `from` itself is followed if it is a link. */
MUST_CHECK bool tool_copy(const struct tool_site *site, const char *from, const char *to, struct error *err);
/* Adds a line to the log. */
void tool_note(const struct tool_site *site, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends text, without the user, password and query of any URL in it. */
void tool_add_redacted(struct buf *out, const char *text);

#endif
