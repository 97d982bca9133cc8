/* What an executor says of its board and of each program, decoded and bounds-checked. Plain data. */
#ifndef BOARD_AGENTS_RUN_H
#define BOARD_AGENTS_RUN_H

#include "base/util.h"
#include "executor/wire.h"

static inline const char *feedback_name(enum wire_feedback feedback)
{
	return (const char *const[]){ WIRE_FEEDBACK_NAMES }[feedback];
}

/* What one pattern of the hello matched inside the sandbox. */
struct glob_matches {
	const char *const *paths; /* files and devices, not folders; printable */
	size_t npaths;
	bool truncated; /* there are more than the executor had time or room for */
};

struct executor_info {
	unsigned cpus, workers;
	enum wire_sandbox sandbox; /* of runs that name none; what follows is about that sandbox */
	unsigned features;	   /* enum wire_feature */
	enum wire_feedback feedback;
	/* What the sandbox had to do without, one sentence each, such as "no PID namespace: ...". */
	const char *const *missing_fences;
	size_t nmissing_fences;
	/* Numbers of calls that it refuses for want of a fence, or that the kernel lacks. */
	const uint64_t *disabled_calls;
	const char *const *disabled_reasons; /* one for each */
	size_t ndisabled_calls;
	const struct glob_matches *globs; /* in the hello's order */
	size_t nglobs;
};

struct comparison {
	uint64_t first, second; /* zero-extended */
	uint64_t element;	/* where it was made, as in signal */
	uint8_t size;		/* of the operands: 1, 2, 4 or 8 bytes */
	bool is_const;		/* `first` is a constant of the code, such as a case of a switch */
};

struct call_result {
	unsigned index;		/* in the program */
	bool returned;		/* false if it was still asleep when the program ended */
	int error;		/* errno, or 0 */
	const uint64_t *signal; /* ascending, without repeats */
	size_t nsignal;
	bool fault_injected; /* it has a fail_nth, and had that many chances to fail */
	/* With WIRE_RUN_COMPARISONS: in the order first made, without repeats or those of kernel addresses. */
	const struct comparison *comparisons;
	size_t ncomparisons;
};

struct run_result {
	uint64_t seq;
	enum wire_outcome outcome;
	unsigned worker;
	bool in_place; /* in the worker's own process, after its earlier programs */
	unsigned calls_started;
	unsigned duration_us;
	/*
	 * With WIRE_RUN_ALL_SIGNAL, WIRE_RUN_ALL_CALLS or WIRE_RUN_COMPARISONS, every call that started.
	 * Otherwise only the calls that reached signal which the executor did not know, with that
	 * signal; from then on it knows it.
	 */
	const struct call_result *calls;
	size_t ncalls;
};

/* See enum wire_note. */
struct note {
	enum wire_note kind;
	uint64_t number;
	const char *name; /* printable */
	const char *bytes;
	size_t len;
};

#endif
