/* The supervisor's care of its workers: starting them, holding them to deadlines, and replacing them. */
#include "executor/fuse_rescue.h"
#include "executor/supervisor.h"
#include "executor/worker.h"

#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/wait.h>

/* For one call that neither returns nor sleeps, and for a whole program however it spends the time. */
#define SPIN_DEADLINE_MS 1000
#define PROGRAM_DEADLINE_MS 30000
/* For setting a program up, or undoing it. */
#define CHORE_DEADLINE_MS 8000
/* From the order to kill a program until its worker counts as stuck. */
#define KILL_DEADLINE_MS 4000
#define RESCUE_EVERY_MS 200
/* A harness that starts waits while its notes are not taken. */
#define NOTES_EVERY_MS 10
#define START_DEADLINE_MS 50000
#define MAX_FAILED_STARTS 8

/* down_us is when the worker that it replaces was lost, or 0. */
static void start_worker(struct supervisor *self, unsigned worker, uint64_t down_us)
{
	struct post *post = &self->posts[worker];
	struct sandbox box = self->setup.sandbox;

	/* A stuck worker keeps the old one. */
	if (post->mailbox)
		munmap(post->mailbox, sizeof(*post->mailbox));
	*post = (struct post){ .mailbox = os_map_shared(sizeof(*post->mailbox)), .failed_starts = post->failed_starts };
	box.index = worker;
	self->setup.instance++;
	if (post->mailbox)
		post->mailbox->down_us = down_us;
	post->keeper = post->mailbox ? sandbox_fork(&box) : -1;
	if (post->keeper < 0)
		link_fatal(&self->link, "cannot start a worker: %s", strerror(errno));
	if (post->keeper == 0)
		keeper_main(&self->setup, &box, post->mailbox);
	madvise(post->mailbox, sizeof(*post->mailbox), MADV_DONTFORK);
}

static const char *start_problem(const struct mailbox *mailbox)
{
	static char text[WIRE_MAX_TEXT_BYTES];

	snprintf(text, sizeof(text), "cannot build the sandbox: %.*s", (int)sizeof(mailbox->sandbox.error),
		 mailbox->state == MAILBOX_FAILED ? mailbox->sandbox.error : "its first process ended or hangs");
	return text;
}

/* Programs can open /proc/self/exe, and with it root could shut down or trim the file system that it is on. */
static bool runs_from_memory(void)
{
	struct statfs place;

	return !statfs("/proc/self/exe", &place) && (place.f_type == TMPFS_MAGIC || place.f_type == RAMFS_MAGIC);
}

/* A worker that is on its way out could still claim a job. */
static void stop_workers(struct supervisor *self)
{
	uint64_t deadline_us = os_now_us() + KILL_DEADLINE_MS * 1000ULL;

	for (unsigned worker = 0; worker < self->setup.workers; worker++)
		if (self->posts[worker].keeper)
			kill(self->posts[worker].keeper, SIGKILL);
	for (struct post *post = self->posts; post < self->posts + self->setup.workers; post++) {
		while (post->keeper && !waitpid(post->keeper, NULL, WNOHANG | __WALL) && os_now_us() < deadline_us)
			raw(SYS_nanosleep, &(struct timespec){ .tv_nsec = 5000000 });
		post->keeper = 0;
		post->failed_starts = 0;
		self->setup.claims->busy[post - self->posts] = false;
	}
}

const char *posts_start(struct supervisor *self, enum wire_sandbox mode)
{
	struct sandbox *box = &self->setup.sandbox;
	int lacks[FENCE_COUNT] = { [FENCE_MEMORY] = box->lacks[FENCE_MEMORY] };

	if (mode == WIRE_SANDBOX_ROOT && !runs_from_memory())
		return "the root sandbox needs an upload-dir in RAM, such as /dev/shm/labfuzz";
	stop_workers(self);
	self->setup.mode = mode;
	box->mode = mode == WIRE_SANDBOX_ROOT	? SANDBOX_ROOT
		    : mode == WIRE_SANDBOX_USER ? SANDBOX_USER
						: SANDBOX_NAMESPACE;
	memcpy(box->lacks, lacks, sizeof(lacks));

	uint64_t beat_us = os_now_us(), deadline_us = beat_us + START_DEADLINE_MS * 1000ULL;
	for (unsigned worker = 0; worker < self->setup.workers; worker++)
		start_worker(self, worker, 0);
	for (unsigned worker = 0; worker < self->setup.workers; worker++) {
		struct mailbox *mailbox = self->posts[worker].mailbox;

		while (mailbox->state == MAILBOX_STARTING && os_now_us() < deadline_us) {
			os_wait(&mailbox->state, MAILBOX_STARTING,
				self->setup.harness ? NOTES_EVERY_MS : WIRE_HEARTBEAT_MS);
			supervisor_pass_notes(self);
			if (mailbox->state == MAILBOX_STARTING &&
			    os_now_us() - beat_us >= WIRE_HEARTBEAT_MS * 1000ULL) {
				link_heartbeat(&self->link);
				beat_us = os_now_us();
			}
		}
		if (mailbox->state != MAILBOX_READY) {
			supervisor_pass_notes(self);
			return start_problem(mailbox);
		}
		for (unsigned fence = 0; fence < FENCE_COUNT; fence++)
			if (mailbox->sandbox.lacks[fence])
				box->lacks[fence] = mailbox->sandbox.lacks[fence];
		if (mailbox->has_remote)
			self->setup.features |= WIRE_HAS_REMOTE_SIGNAL;
	}
	return NULL;
}

/* The worker's keeper has ended or been sent SIGKILL. */
static void replace_worker(struct supervisor *self, unsigned worker, enum wire_outcome outcome)
{
	struct post *post = &self->posts[worker];

	post->failed_starts = post->mailbox->written ? 0 : post->failed_starts + 1;
	if (post->failed_starts > MAX_FAILED_STARTS)
		link_fatal(&self->link, "%s", start_problem(post->mailbox));
	for (uint32_t id = self->oldest; id != self->end; id++)
		if (job_is_open(self, id) && job_owner(self, id) == worker + 1)
			results_give_up(self, id, worker, outcome);
	self->setup.claims->busy[worker] = false;
	start_worker(self, worker, os_now_us());
}

static void reap(struct supervisor *self)
{
	for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG | __WALL)) > 0;) {
		for (unsigned worker = 0; worker < self->setup.workers; worker++) {
			if (self->posts[worker].keeper == pid) {
				results_collect(self, worker);
				replace_worker(self, worker, WIRE_WORKER_DIED);
			}
		}
	}
}

static void hold_to_deadline(struct supervisor *self, unsigned worker, uint32_t id, unsigned elapsed_ms)
{
	struct post *post = &self->posts[worker];
	/* What a call waits for may keep the CPU from its watcher, and then the wait looks like a spin. */
	unsigned grace_ms = MIN(post->mailbox->grace_ms, PROGRAM_DEADLINE_MS);
	unsigned patience_ms = post->mailbox->calling ? SPIN_DEADLINE_MS + grace_ms : CHORE_DEADLINE_MS;
	uint32_t progress = post->mailbox->progress;

	if (post->job != id)
		post->running_ms = post->overdue_ms = 0;
	post->stalled_ms = post->job == id && post->progress == progress ? post->stalled_ms + elapsed_ms : 0;
	post->running_ms += elapsed_ms;
	post->job = id;
	post->progress = progress;

	if (post->overdue_ms > KILL_DEADLINE_MS) {
		kill(post->keeper, SIGKILL);
		replace_worker(self, worker, WIRE_STUCK);
	} else if (post->overdue_ms) {
		if ((post->overdue_ms + elapsed_ms) / RESCUE_EVERY_MS != post->overdue_ms / RESCUE_EVERY_MS)
			fuse_rescue();
		post->overdue_ms += elapsed_ms;
	} else if (post->stalled_ms > patience_ms || (post->running_ms > PROGRAM_DEADLINE_MS && !self->setup.harness)) {
		post->overdue_ms = 1;
		post->mailbox->overdue = claim_word(id, worker + 1);
		kill(post->keeper, SIGUSR1);
		/* A call that spins starves the watchers on its CPU, which is not their programs' fault. */
		for (unsigned other = worker % self->setup.cpus; other < self->setup.workers; other += self->setup.cpus)
			self->posts[other].stalled_ms = 0;
	}
}

void posts_tend(struct supervisor *self, unsigned elapsed_ms)
{
	struct claims *claims = self->setup.claims;
	bool has_job[WIRE_MAX_WORKERS] = { 0 };
	uint32_t id = self->oldest;

	reap(self);
	for (unsigned worker = 0; worker < self->setup.workers; worker++) {
		if (self->posts[worker].mailbox->renewal_us)
			link_note(&self->link, WIRE_NOTE_RENEWAL,
				  atomic_exchange(&self->posts[worker].mailbox->renewal_us, 0), "", "", 0);
		if (!results_collect(self, worker)) {
			kill(self->posts[worker].keeper, SIGKILL);
			replace_worker(self, worker, WIRE_WORKER_DIED);
		}
	}
	if (!elapsed_ms)
		return;
	for (; id != self->end; id++) {
		uint32_t owner = job_owner(self, id);

		if (!job_is_open(self, id))
			continue;
		if (!owner)
			break;
		if (owner > self->setup.workers) {
			results_give_up(self, id, 0, WIRE_WORKER_DIED);
		} else if (!has_job[owner - 1]) {
			has_job[owner - 1] = true;
			hold_to_deadline(self, owner - 1, id, elapsed_ms);
		}
	}
	/* Whatever was written over the claims, work goes on from the first job that nobody has. */
	uint32_t next = claims->next;
	if (next != id && (id == self->end || !job_owner(self, id)))
		atomic_compare_exchange_strong(&claims->next, &next, id);
	for (unsigned worker = 0; worker < self->setup.workers; worker++)
		if (!has_job[worker])
			claims->busy[worker] = false;
}
