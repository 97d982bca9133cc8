/* Copies of a sequence side by side, each in a sandbox or not. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_WORKERS_H
#define EXECUTOR_RUNTIME_STANDALONE_WORKERS_H

#ifdef WITH_BROKER
#include "executor/runtime/pseudo.h"
#endif
#ifdef WITH_SANDBOX
#include "executor/runtime/sandbox.h"
#endif

#include <err.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the exit status for main(). */
#ifdef WITH_SANDBOX
static int run_workers(void (*sequence)(void), unsigned first, unsigned count, struct sandbox *box)
#else
static int run_workers(void (*sequence)(void), unsigned first, unsigned count)
#endif
{
	int status, failed = 0;

#ifdef WITH_SANDBOX
	sandbox_prepare(box);
#endif
	for (worker = first; worker < first + count; worker++) {
#ifdef WITH_SANDBOX
		box->index = worker;
		int pid = sandbox_fork(box);

		if (pid == 0 && !sandbox_enter(box))
			errx(1, "%s", box->error);
#ifdef WITH_BROKER
		/* Its sockets are in the board's own network, where a real capability would count. */
		if (pid == 0 && (box->mode == SANDBOX_ROOT || box->lacks[FENCE_USER])) {
			close(pseudo_broker_fd);
			pseudo_broker_fd = -1;
		}
#endif
#else
		int pid = fork();

#endif
		if (pid < 0)
			err(1, "fork");
		if (pid == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			sequence();
			_exit(0);
		}
	}
	while (count-- && wait(&status) > 0)
		failed |= status != 0;
	return failed;
}

#endif
