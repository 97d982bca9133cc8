/*
 * The memory that the supervisor shares with its workers. Programs can scribble on whatever a
 * worker can write, so the supervisor keeps its own books and checks what it reads here.
 */
#ifndef EXECUTOR_SHARED_H
#define EXECUTOR_SHARED_H

#include "executor/os.h"
#include "executor/runtime/sandbox.h"
#include "executor/survey.h"
#include "executor/text.h"
#include "executor/wire.h"

#include <sched.h>

#define QUEUE_JOBS 4096U
#define QUEUE_BYTES (4U << 20)

/* A job's id counts up and wraps; its slot is the id modulo QUEUE_JOBS. */
struct job {
	uint64_t seq;
	uint32_t flags, offset, len;
	bool is_input; /* its bytes are a harness's input, and no program */
};

/* Read-only in the workers. */
struct queue {
	_Atomic uint32_t end;	  /* the id after the last job */
	_Atomic uint32_t ring_at; /* whoever claims this job rings the doorbell */
	struct job jobs[QUEUE_JOBS];
	uint8_t bytes[QUEUE_BYTES];
};

/*
 * Written by all. Of the workers on one CPU only one is busy, so that its watcher runs as soon as
 * a call sleeps. The others wait until it has to sit out a long sleep.
 */
struct claims {
	_Atomic uint32_t next; /* no job before this one is unclaimed */
	_Atomic uint32_t busy[WIRE_MAX_WORKERS];
	_Atomic uint32_t wakeups[WIRE_MAX_WORKERS]; /* a futex for each CPU */
	_Atomic uint32_t owners[QUEUE_JOBS];
};

/* The id's low bits tell a slot's job from the one before it. An owner is a worker's index plus 1, or 0. */
static inline uint32_t claim_word(uint32_t id, unsigned owner)
{
	return id << 8 | owner;
}

#define MAX_CALL_SIGNAL 8192U
#define MAX_RUN_SIGNAL (64U << 10)
#define RING_WORDS (128U << 10)

#define RUN_REPORTS_ALL_CALLS (WIRE_RUN_ALL_SIGNAL | WIRE_RUN_ALL_CALLS | WIRE_RUN_COMPARISONS)
/* Beside a call's status as on the wire. */
#define STATUS_FAULT_INJECTED (1U << 16)

struct ring_comparison {
	uint32_t type, position;
	uint64_t first, second;
};
#define COMPARISON_WORDS ((uint32_t)(sizeof(struct ring_comparison) / sizeof(uint32_t)))

/*
 * A result in the ring is these words, then for each call: its index, status, count and that many
 * words, which are positions or make up comparisons.
 */
enum result_word {
	RESULT_JOB,
	RESULT_OUTCOME,
	RESULT_IN_PLACE,
	RESULT_STARTED,
	RESULT_DURATION_US,
	RESULT_CALLS,
	RESULT_WORDS
};

enum mailbox_state { MAILBOX_STARTING, MAILBOX_READY, MAILBOX_FAILED };

/* One for each worker. */
struct mailbox {
	_Atomic uint32_t state;
	struct sandbox sandbox;	     /* as it was built, once the state has changed */
	bool has_remote;	     /* signal from other threads */
	_Atomic uint32_t progress;   /* changes with every call, and while a wait is on purpose */
	_Atomic uint32_t calling;    /* the program has control, as against the worker's own code */
	_Atomic uint32_t grace_ms;   /* the timeout of the last call that was started */
	_Atomic uint32_t overdue;    /* the claim word of a job that the supervisor wants ended */
	_Atomic uint64_t down_us;    /* since when it has had no runner, or 0 */
	_Atomic uint32_t renewal_us; /* how long the last such gap was, until the supervisor has told the host */
	_Atomic uint32_t written, read;
	uint32_t ring[RING_WORDS];
};

/* Once a runner is ready for jobs. */
static inline void mailbox_note_runner(struct mailbox *mailbox)
{
	uint64_t down_us = atomic_exchange(&mailbox->down_us, 0);

	if (down_us)
		mailbox->renewal_us = os_now_us() - down_us;
}

struct harness {
	char dir[WIRE_MAX_TEXT_BYTES + 1];
	enum wire_input input;
	unsigned timeout_ms;
	const char *argv[WIRE_MAX_HARNESS_ARGS + 1];
};

/* What every worker starts from. It changes only between one set of workers and the next. */
struct setup {
	unsigned cpus, workers;
	int cpu_ids[WIRE_MAX_WORKERS]; /* worker n runs on cpu_ids[n % cpus] */
	enum wire_sandbox mode;	       /* never the default */
	unsigned features;
	struct sandbox sandbox;
	struct survey *survey;	       /* for the first worker to take, or NULL once it has */
	uint32_t instance;	       /* differs for each keeper of a boot */
	int broker;		       /* see pseudo_broker_start() */
	int notes;		       /* a socket for struct labfuzz_note, which the supervisor passes on */
	const struct harness *harness; /* or NULL */
	const struct feedback *feedback;
	struct text text;
	struct queue *queue;
	struct claims *claims;
	int doorbell; /* an eventfd that wakes the supervisor */
};

/* Wakes a worker on that CPU if there is a job for it and none is busy there. */
void claims_wake(const struct setup *setup, unsigned cpu);
/* Waits for a job and for the worker's turn on its CPU. *id is set before the claim is made. */
void claims_take(const struct setup *setup, unsigned worker, int doorbell, _Atomic uint32_t *id);
/* For a worker that has its turn: takes the next job too, unless there is none or it has one of those flags. */
bool claims_take_more(const struct setup *setup, unsigned worker, int doorbell, unsigned unwanted, uint32_t *id);
void claims_ring(int doorbell);

#endif
