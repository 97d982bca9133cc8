/* What a program's process shares with its parent. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_PROGRESS_H
#define EXECUTOR_RUNTIME_STANDALONE_PROGRESS_H

#include <time.h>

/* Shared by a program's process and its parent. */
struct progress {
#ifdef WITH_THREADS
	_Atomic int waited_for; /* 1 + the index of the call that holds up the next, or 0 */
	_Atomic int caller;	/* the thread that makes it */
	_Atomic int patience_ms;
	_Atomic int turn_free; /* a futex: an idle thread may go on with the next call */
#endif
#ifdef WITH_TRACE
	_Atomic int outcomes[64]; /* 1 + each call's error number, once it has returned */
#endif
};

static struct progress *progress;

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void pause_ms(long ms)
{
	struct timespec time = { ms / 1000, ms % 1000 * 1000000 };

	nanosleep(&time, NULL);
}

#endif
