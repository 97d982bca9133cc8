/* A long-running program behind a console, whose last words on stderr explain its end. One thread at a time. */
#ifndef CONSOLE_CHILD_H
#define CONSOLE_CHILD_H

#include "base/process.h"

struct child;

/* As process_start_with(). */
struct child *child_start(const char *const *argv, int in_fd, int out_fd, int extra_fd, struct error *err);
pid_t child_id(const struct child *child);
/* Waits up to timeout_ms for it to end. If it has, err is a lab fault that quotes its stderr. */
MUST_CHECK bool child_running(struct child *child, unsigned timeout_ms, struct error *err);
/* Kills it. Takes NULL. */
void child_close(struct child *child);

static inline void child_closep(struct child **child)
{
	child_close(*child);
}

#endif
