/*
 * A source of signal. One is in use for the executor's life. It either fills each thread's trace with PCs, which
 * the worker folds, or gathers signal in the supervisor. Only the first two members are required.
 */
#ifndef EXECUTOR_FEEDBACK_H
#define EXECUTOR_FEEDBACK_H

#include "executor/shared.h"

struct call;
struct thread;
struct worker;

struct feedback {
	enum wire_feedback kind;
	/* As root: adds to setup's text and features. Returns NULL, or why this kernel cannot give it. */
	const char *(*start)(struct setup *setup);
	/* Once the text is laid out. traced is the hello's. Returns NULL, or what is wrong with those patterns. */
	const char *(*focus)(const char *const *traced);

	/* In a keeper, as root. Traces that it does not open are plain memory. False, with errno, on failure. */
	bool (*equip)(struct worker *worker);
	/* On a thread, before its first call. */
	bool (*enlist)(struct thread *thread, bool comparisons);
	/* What a thread writes to FD_TRACE before a call of a job. Writing 0 says that it makes no more calls. */
	uint64_t (*marker)(uint32_t job, unsigned call);
	/* After a call, before its result is in its slot. */
	void (*judge)(struct thread *thread, const struct call *call, const long *args, long result);

	/* In the supervisor: takes in what the kernel has traced, before any result is sent. */
	void (*gather)(void);
	/* Gives up to `room` positions of one call. */
	uint32_t (*take)(uint32_t job, unsigned call, uint32_t *positions, uint32_t room);
	/* The job has been answered. */
	void (*forget)(uint32_t job);
	/* The host's corpus has this position, so that no run will be asked about it again. */
	void (*settle)(uint32_t position);
};

extern const struct feedback feedback_kcov, feedback_ftrace, feedback_results;

/* Starts the one that is wanted, or the best, and sets setup->feedback. Returns NULL, or why it cannot. */
const char *feedback_start(struct setup *setup, enum wire_feedback wanted);

#endif
