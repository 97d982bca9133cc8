/* What an executor says of its board and of each program, decoded and bounds-checked. Plain data. */
#ifndef BOARD_AGENTS_RUN_H
#define BOARD_AGENTS_RUN_H

#include "base/util.h"
#include "executor/wire.h"

struct executor_info {
	unsigned cpus, workers;
	/* What the sandbox had to do without, one sentence each, such as "no PID namespace: ...". */
	const char *const *missing_fences;
	size_t nmissing_fences;
	/* Numbers of calls that it refuses for want of a fence, or that the kernel lacks. */
	const uint64_t *disabled_calls;
	size_t ndisabled_calls;
};

struct call_result {
	unsigned index;		/* in the program */
	bool returned;		/* false if it was still asleep when the program ended */
	int error;		/* errno, or 0 */
	const uint64_t *signal; /* ascending, without repeats */
	size_t nsignal;
};

struct run_result {
	uint64_t seq;
	enum wire_outcome outcome;
	unsigned worker;
	bool in_place; /* in the worker's own process, after its earlier programs */
	unsigned calls_started;
	unsigned duration_us;
	/*
	 * With WIRE_RUN_ALL_SIGNAL, every call that started. Otherwise only the calls that reached
	 * signal which the executor did not know, with that signal; from then on it knows it.
	 */
	const struct call_result *calls;
	size_t ncalls;
};

#endif
