/* The executor's first process. It stays outside the sandboxes, and owns the link, the queue and the known signal. */
#ifndef EXECUTOR_SUPERVISOR_H
#define EXECUTOR_SUPERVISOR_H

#include "executor/leaks.h"
#include "executor/link.h"
#include "executor/shared.h"

/* A worker as the supervisor sees it. */
struct post {
	pid_t keeper;
	struct mailbox *mailbox;
	uint32_t read;	   /* words of its ring */
	uint32_t progress; /* as last seen */
	uint32_t job;	   /* the one that these times are for */
	unsigned stalled_ms, running_ms, overdue_ms;
	unsigned failed_starts;
};

struct supervisor {
	struct setup setup;
	struct link link;
	struct leaks leaks;
	int notes; /* the other end of setup.notes */
	enum wire_sandbox default_mode;
	unsigned broken_modes; /* a bit for each sandbox that could not be built */
	struct post posts[WIRE_MAX_WORKERS];

	/* Jobs from `oldest` up to `end` hold their place in the queue. */
	uint32_t oldest, end, bytes_end;
	struct {
		uint64_t seq;
		uint32_t flags, offset;
		bool answered;
	} jobs[QUEUE_JOBS];
	unsigned unanswered, unsent; /* jobs, and results in the link's buffer */
	uint64_t inputs_taken;	     /* of a frame whose rest has to wait for room */

	/* The last result without calls. Its like are only counted, while the link has had no other frame since. */
	struct {
		uint32_t header[RESULT_WORDS];
		unsigned worker;
		uint64_t next_seq;
	} dull;
};

/* ready.c */
void ready_send(struct supervisor *self);

/* park.c: after PARK, until WAKE has been answered. */
void park(struct link *link);

/* supervisor.c: sends the host the notes that workers have written. */
void supervisor_pass_notes(struct supervisor *self);
/* After READY. */
__attribute__((noreturn)) void supervisor_serve(struct supervisor *self);

/* posts.c */
/*
 * Ends any workers, starts new ones in that sandbox and waits for them. No job may be open. Returns NULL,
 * or why the sandbox cannot be built; the text lasts until the next call, which must then follow.
 */
const char *posts_start(struct supervisor *self, enum wire_sandbox mode);
/* Replaces workers that have ended, and enforces the deadlines. */
void posts_tend(struct supervisor *self, unsigned elapsed_ms);

/* results.c */
/* Turns the worker's ring into frames. False if it holds nonsense. */
bool results_collect(struct supervisor *self, unsigned worker);
/* Answers a job for which no worker will. */
void results_give_up(struct supervisor *self, uint32_t id, unsigned worker, enum wire_outcome outcome);

static inline bool job_is_open(const struct supervisor *self, uint32_t id)
{
	return id - self->oldest < self->end - self->oldest && !self->jobs[id % QUEUE_JOBS].answered;
}

/* The worker's index plus 1, 0 for none, or more than WIRE_MAX_WORKERS if the claim was overwritten. */
static inline uint32_t job_owner(const struct supervisor *self, uint32_t id)
{
	return self->setup.claims->owners[id % QUEUE_JOBS] ^ claim_word(id, 0);
}

#endif
