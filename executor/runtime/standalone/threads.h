/* Goes on past calls that sleep. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_THREADS_H
#define EXECUTOR_RUNTIME_STANDALONE_THREADS_H

#include "executor/runtime/standalone/call.h"
#include "executor/runtime/standalone/progress.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

/*
 * One thread has the turn, and goes from call to call. When a call sleeps or is not to be waited
 * for, an idle thread takes the turn, and the first one finishes only that call.
 */
static struct {
	void (*program)(int index);
	int ncalls;
	unsigned long solitary; /* a bit for each call that fails once the process has a second thread */
	_Atomic int next, idle, unfinished, after_async, launching;
} crew;

static void pass_turn(int waited_for)
{
	if (!atomic_compare_exchange_strong(&progress->waited_for, &waited_for, 0))
		return;
	progress->turn_free = 1;
	syscall(SYS_futex, &progress->turn_free, FUTEX_WAKE, 1);
}

static void *await_turns(void *unused);

/* A thread cannot be made once the only one sleeps. */
static void have_idle_threads(int count)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	for (int idle; (idle = crew.idle) < count && !pthread_create(&thread, &attributes, await_turns, NULL);)
		while (crew.idle == idle)
			sched_yield();
}

/* The call that follows is (async): the next one races with it. */
static void start_next_call(int index)
{
	have_idle_threads(2);
	crew.after_async = crew.launching = 1;
	pass_turn(index + 1);
	crew.launching = 0;
}

/* The call that follows is waited for this long, even if it sleeps. */
static void allow_sleep_ms(int ms)
{
	progress->patience_ms = ms;
}

/* Returns once the turn has gone to another thread. After the last call it ends the process. */
static void make_calls(void)
{
	for (int yields = 0; crew.launching && yields < 8; yields++)
		sched_yield();
	while (crew.next < crew.ncalls) {
		int index = crew.next++, waited_for = index + 1;

		/* A sleeper that the last call woke may bring a resource that this one needs. */
		for (int yields = 0; crew.unfinished && !crew.after_async && yields < 16; yields++)
			sched_yield();
		if (!(crew.solitary >> index & 1))
			have_idle_threads(1);
		crew.after_async = 0;
		crew.unfinished++;
		progress->patience_ms = 0;
		progress->caller = syscall(SYS_gettid);
		progress->waited_for = waited_for;
		crew.program(index);
		crew.unfinished--;
		if (!atomic_compare_exchange_strong(&progress->waited_for, &waited_for, 0))
			return;
	}
	for (int naps = 0; crew.unfinished && naps < 20; naps++)
		pause_ms(1);
	close_descriptors();
	_exit(0);
}

static void *await_turns(void *unused)
{
	for (;;) {
		crew.idle++;
		while (!atomic_exchange(&progress->turn_free, 0))
			syscall(SYS_futex, &progress->turn_free, FUTEX_WAIT, 0, NULL);
		crew.idle--;
		make_calls();
	}
	return unused;
}

/* The letter that ps shows, or 'D' where there is no /proc. */
static char state_of_thread(int pid, int tid)
{
	char path[64], text[64] = "";

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, tid);
	int fd = open(path, O_RDONLY);
	char *name_end = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

	close(fd);
	return name_end ? name_end[2] : 'D';
}

/* In the parent: passes the turn on if a call sleeps. Uninterruptible sleep mostly ends by itself. */
static void watch_caller(int pid)
{
	static int last_seen;
	static long since_ms;
	int waited_for = progress->waited_for;
	char state = waited_for ? state_of_thread(pid, progress->caller) : 'R';

	if (state == 'R' || waited_for != last_seen)
		since_ms = now_ms();
	else if (now_ms() - since_ms >= progress->patience_ms + (state == 'S' ? 0 : 250))
		pass_turn(waited_for);
	last_seen = waited_for;
}

#endif
