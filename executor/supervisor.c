/* The supervisor's loop: frames into the queue, and results out in batches. */
#include "executor/supervisor.h"

#include "executor/feedback.h"
#include "include/labfuzz.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TICK_MS 50
/* A packet over SSH costs the board as much as several programs, so results wait for company. */
#define MAX_HOLD_MS 100
#define MAX_NOTES_AT_ONCE 64

_Static_assert((int)LABFUZZ_NOTE_LOG == WIRE_NOTE_LOG && (int)LABFUZZ_NOTE_PUSH == WIRE_NOTE_PUSH &&
		       (int)LABFUZZ_NOTE_ABORT == WIRE_NOTE_ABORT && LABFUZZ_MAX_PIECE <= WIRE_MAX_NOTE_BYTES,
	       "a harness's notes are passed on as they are");

static void take_known(struct supervisor *self, struct reader *frame)
{
	bool known = reader_byte(frame);
	uint64_t element = 0;

	for (uint64_t left = reader_varint(frame); left && !frame->failed; left--) {
		element += reader_varint(frame);

		uint32_t position = text_position_of_element(&self->setup.text, element);
		if (position == TEXT_NOWHERE)
			continue;
		text_set_known(&self->setup.text, position, known);
		if (known && self->setup.feedback->settle)
			self->setup.feedback->settle(position);
	}
}

/* Programs lie in the order of their jobs, each in one piece. */
static bool find_room(struct supervisor *self, uint32_t len, uint32_t *offset)
{
	while (self->oldest != self->end && self->jobs[self->oldest % QUEUE_JOBS].answered)
		self->oldest++;
	if (self->oldest == self->end) {
		*offset = 0;
		return true;
	}

	uint32_t first = self->jobs[self->oldest % QUEUE_JOBS].offset;
	bool wrapped = self->bytes_end < first;
	bool fits_at_end = self->bytes_end + len < (wrapped ? first : QUEUE_BYTES);
	*offset = fits_at_end ? self->bytes_end : 0;
	return self->end - self->oldest < QUEUE_JOBS && (fits_at_end || (!wrapped && len < first));
}

/* False while jobs of another sandbox are open. One that cannot be built is marked, and the default takes its place. */
static bool change_sandbox(struct supervisor *self, enum wire_sandbox mode)
{
	if (mode == self->setup.mode || self->broken_modes & 1U << mode)
		return true;
	if (self->unanswered)
		return false;
	link_flush(&self->link);

	const char *problem = posts_start(self, mode);
	if (!problem)
		return true;
	fprintf(stderr, "labfuzz-executor: sandbox %s: %s\n", wire_sandbox_name(mode), problem);
	self->broken_modes |= 1U << mode;
	problem = posts_start(self, self->default_mode);
	if (problem)
		link_fatal(&self->link, "%s", problem);
	return true;
}

/* False while the queue is full, or the job has to wait for its sandbox. It sets the job's offset. */
static bool add_job(struct supervisor *self, struct job job, const uint8_t *bytes)
{
	struct queue *queue = self->setup.queue;
	uint32_t slot = self->end % QUEUE_JOBS;
	enum wire_sandbox mode = WIRE_RUN_SANDBOX_OF(job.flags) ? WIRE_RUN_SANDBOX_OF(job.flags) : self->default_mode;

	if (!change_sandbox(self, mode))
		return false;
	/* An empty program is malformed, so a worker refuses it. */
	if (job.len > WIRE_MAX_PROGRAM_BYTES || mode != self->setup.mode)
		job = (struct job){ .seq = job.seq, .flags = job.flags };
	if (!find_room(self, job.len, &job.offset))
		return false;
	memcpy(&queue->bytes[job.offset], bytes, job.len);
	queue->jobs[slot] = job;
	self->jobs[slot].seq = job.seq;
	self->jobs[slot].flags = job.flags;
	self->jobs[slot].offset = job.offset;
	self->jobs[slot].answered = false;
	self->bytes_end = job.offset + job.len;
	self->unanswered++;
	self->setup.claims->owners[slot] = claim_word(self->end, 0);
	queue->end = ++self->end;
	return true;
}

static bool take_run(struct supervisor *self, struct reader *frame)
{
	struct job job = { .seq = reader_varint(frame) };

	job.flags = reader_varint(frame);
	job.len = reader_left(frame);
	return add_job(self, job, frame->at);
}

static bool take_inputs(struct supervisor *self, struct reader *frame)
{
	uint64_t first_seq = reader_varint(frame);

	frame->failed |= !self->setup.harness;
	for (uint64_t i = 0; reader_left(frame); i++) {
		uint64_t len = reader_varint(frame);
		const uint8_t *bytes = reader_bytes(frame, len);

		if (frame->failed)
			break;
		if (i < self->inputs_taken)
			continue;
		if (!add_job(self, (struct job){ .seq = first_seq + i, .len = len, .is_input = true }, bytes))
			return false;
		self->inputs_taken++;
	}
	self->inputs_taken = 0;
	return true;
}

/* Returns false if a frame has to wait for room. */
static bool take_frames(struct supervisor *self)
{
	struct reader frame;

	while (link_peek(&self->link, &frame)) {
		unsigned type = reader_byte(&frame);

		if (type == WIRE_PARK) {
			link_drop(&self->link, &frame);
			park(&self->link);
			continue;
		}
		if (type == WIRE_KNOWN)
			take_known(self, &frame);
		else if (type != WIRE_RUN && type != WIRE_RUN_INPUTS)
			frame.failed = true;
		else if (!(type == WIRE_RUN ? take_run : take_inputs)(self, &frame))
			return false;
		if (frame.failed)
			link_fatal(&self->link, "the host sent a malformed frame of type %u", type);
		link_drop(&self->link, &frame);
	}
	return true;
}

static uint32_t jobs_waiting(const struct supervisor *self)
{
	uint32_t waiting = self->end - self->setup.claims->next;

	return MIN(waiting, self->unanswered);
}

/* Results go out once half of the host's work is done, so that more arrives before the rest runs out. */
static bool batch_is_due(const struct supervisor *self)
{
	return self->unsent && self->unsent >= jobs_waiting(self);
}

/* Each read costs as much as a dozen of a harness's inputs, so frames are left to pile up while there is work. */
static bool has_plenty(const struct supervisor *self)
{
	return self->setup.harness && jobs_waiting(self) > 2 * LABFUZZ_BATCH * self->setup.workers;
}

static void set_doorbell(struct supervisor *self)
{
	uint32_t waiting = jobs_waiting(self);

	self->setup.queue->ring_at = self->end - waiting + (waiting - MIN(waiting, self->unsent) + 1) / 2;
}

void supervisor_pass_notes(struct supervisor *self)
{
	static struct labfuzz_note note;
	const ssize_t head = offsetof(struct labfuzz_note, bytes);
	ssize_t len;

	for (unsigned i = 0; i < MAX_NOTES_AT_ONCE && (len = recv(self->notes, &note, sizeof(note), MSG_DONTWAIT)) >= 0;
	     i++) {
		note.name[sizeof(note.name) - 1] = '\0';
		if (len >= head && note.kind >= WIRE_NOTE_LOG && note.kind < WIRE_NOTES)
			link_note(&self->link, note.kind, note.number, note.name, note.bytes, len - head);
	}
	link_flush(&self->link);
}

void supervisor_serve(struct supervisor *self)
{
	uint64_t tended_ms = os_now_us() / 1000, sent_ms = tended_ms, rung;

	for (;;) {
		bool room = take_frames(self) && !has_plenty(self);
		struct pollfd fds[] = { { self->setup.doorbell, POLLIN, 0 },
					{ STDIN_FILENO, room ? POLLIN : 0, 0 },
					{ self->notes, POLLIN, 0 } };

		set_doorbell(self);
		for (unsigned cpu = 0; cpu < self->setup.cpus; cpu++)
			claims_wake(&self->setup, cpu);
		poll(fds, ARRAY_LEN(fds), self->unanswered ? TICK_MS : WIRE_HEARTBEAT_MS / 4);
		/* Workers can read the doorbell too, so it may be empty by now. */
		if (fds[0].revents && read(self->setup.doorbell, &rung, sizeof(rung)) < 0 && errno != EAGAIN)
			link_fatal(&self->link, "the workers' doorbell is broken");
		if (fds[1].revents)
			link_receive(&self->link);
		if (fds[2].revents)
			supervisor_pass_notes(self);

		/* A longer gap means that the whole board stood still, which is no program's doing. */
		uint64_t now_ms = os_now_us() / 1000;
		unsigned elapsed_ms = now_ms - tended_ms < TICK_MS ? 0 : MIN(now_ms - tended_ms, 2ULL * TICK_MS);
		if (elapsed_ms)
			tended_ms = now_ms;
		posts_tend(self, elapsed_ms);

		bool quiet = now_ms - sent_ms >= WIRE_HEARTBEAT_MS;
		if (quiet && !self->unsent) {
			link_begin(&self->link, WIRE_HEARTBEAT);
			link_end(&self->link);
		}
		if (quiet || batch_is_due(self) || (self->unsent && now_ms - sent_ms >= MAX_HOLD_MS)) {
			link_flush(&self->link);
			self->unsent = 0;
			sent_ms = now_ms;
		}
	}
}
