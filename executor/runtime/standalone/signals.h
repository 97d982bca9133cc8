/*
 * The files of this folder are no part of the executor: they stand in for it in the C form of
 * programs. prog/c_file.c says which WITH_ symbols a file gets, and defines DATA, DATA_SIZE and NR_*.
 */
#ifndef EXECUTOR_RUNTIME_STANDALONE_SIGNALS_H
#define EXECUTOR_RUNTIME_STANDALONE_SIGNALS_H

#ifdef WITH_SIGNALS
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

static __thread sigjmp_buf *volatile fault_exit;

/* A program may unmap its own memory or pass any pointer. A fault ends the statement, and nothing else. */
#define SURVIVE(statement) \
	do { \
		sigjmp_buf here; \
		if (!sigsetjmp(here, 0)) { \
			fault_exit = &here; \
			statement; \
		} \
		fault_exit = NULL; \
	} while (0)

static int is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE || number == SIGTRAP;
}

static void on_any_signal(int number, siginfo_t *info, void *context)
{
	static _Atomic int deliveries;

	(void)context;
	if (is_fault(number) && info->si_code > 0) {
		if (fault_exit)
			siglongjmp(*fault_exit, 1);
		_exit(128 + number);
	}
	/* A fast timer would keep the thread here for good. */
	if (++deliveries > 32)
		signal(number, SIG_IGN);
}

/* Signals interrupt calls, and do nothing more. */
static void catch_signals(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = { .sa_sigaction = on_any_signal, .sa_flags = SA_SIGINFO };

		action.sa_flags |= is_fault(number) ? SA_NODEFER : 0;
		if (number != SIGCHLD)
			sigaction(number, &action, NULL);
	}
}
#endif

#endif
