/*
 * Child processes. They run without a shell, in a process group of their own, with no descriptors
 * but those that they are given, and the kernel kills them when labfuzz dies, even by SIGKILL.
 * One thread uses a process at a time; it need not be the one that started it.
 */
#ifndef BASE_PROCESS_H
#define BASE_PROCESS_H

#include "base/buf.h"
#include "base/error.h"

#include <sys/types.h>

#define PROCESS_EXTRA_FD 3

struct process;

/* argv[0] is looked up in PATH. A descriptor of -1 stands for /dev/null. */
struct process *process_start(const char *const *argv, int in_fd, int out_fd, int err_fd, struct error *err);
/* The same, and the child gets extra_fd, unless that is -1, as PROCESS_EXTRA_FD. */
struct process *process_start_with(const char *const *argv, int in_fd, int out_fd, int err_fd, int extra_fd,
				   struct error *err);
pid_t process_id(const struct process *process);
/* True once it has ended. status, if given, gets the exit status, or 128 plus the signal. */
bool process_wait(struct process *process, unsigned timeout_ms, int *status);
/* Kills its process group, waits and frees. Takes NULL. */
void process_close(struct process *process);

static inline void process_closep(struct process **process)
{
	process_close(*process);
}

/*
 * Runs a command to its end, appending at most 64 MB each of its stdout and stderr to out and errors
 * (either may be NULL). Anything but exit status 0 in time is an ERROR_LAB that quotes the end of stderr.
 */
MUST_CHECK bool process_run(const char *const *argv, unsigned timeout_ms, struct buf *out, struct buf *errors,
			    struct error *err);
/* The same, but it gives up once stop_fd is readable. It does not read from it. */
MUST_CHECK bool process_run_until(const char *const *argv, unsigned timeout_ms, int stop_fd, struct buf *out,
				  struct buf *errors, struct error *err);

#endif
