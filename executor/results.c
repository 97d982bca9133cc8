/* From the workers' rings to RESULT frames. Nothing in a ring is trusted. */
#include "executor/supervisor.h"

#include "executor/feedback.h"

#include <string.h>

#define INSERTION_SORT_MAX 32

struct ring_reader {
	const uint32_t *ring;
	uint32_t at, end;
	bool failed;
};

struct checked_call {
	uint32_t index, status, count;
	uint32_t *positions; /* or the words of comparisons */
};

static uint32_t take_word(struct ring_reader *in, uint32_t max)
{
	uint32_t word = in->ring[in->at % RING_WORDS];

	if (in->at == in->end || word > max) {
		in->failed = true;
		return 0;
	}
	in->at++;
	return word;
}

/* Every fresh run brings thousands of positions, for which qsort() costs as much as the run. */
static void sort_positions(uint32_t *positions, uint32_t count, uint32_t limit)
{
	static uint32_t spare[MAX_CALL_SIGNAL];
	uint32_t *from = positions, *to = spare;

	if (count <= INSERTION_SORT_MAX) {
		for (uint32_t i = 1; i < count; i++) {
			uint32_t position = positions[i], j = i;

			for (; j && positions[j - 1] > position; j--)
				positions[j] = positions[j - 1];
			positions[j] = position;
		}
		return;
	}
	for (unsigned shift = 2; shift < 32 && limit >> shift; shift += 8) {
		uint32_t starts[257] = { 0 }, *sorted = to;

		for (uint32_t i = 0; i < count; i++)
			starts[(from[i] >> shift & 0xff) + 1]++;
		for (unsigned digit = 1; digit < 256; digit++)
			starts[digit] += starts[digit - 1];
		for (uint32_t i = 0; i < count; i++)
			to[starts[from[i] >> shift & 0xff]++] = from[i];
		to = from;
		from = sorted;
	}
	if (from != positions)
		memcpy(positions, from, count * sizeof(*positions));
}

/* Leaves the positions ascending and distinct. With `learn`, only the new ones stay, and become known. */
static void sift(struct text *text, struct checked_call *call, bool learn)
{
	uint32_t kept = 0;

	sort_positions(call->positions, call->count, text->size);
	for (uint32_t i = 0; i < call->count; i++) {
		uint32_t position = call->positions[i];

		if ((kept && position <= call->positions[kept - 1]) || (learn && text_is_known(text->known, position)))
			continue;
		if (learn)
			text_set_known(text, position, true);
		call->positions[kept++] = position;
	}
	call->count = kept;
}

static uint64_t element_of(const struct text *text, uint32_t position)
{
	return position < text->regions[0].size ? position : text_element(text, position);
}

static void put_signal(struct link *link, const struct text *text, const uint32_t *positions, uint32_t count)
{
	uint64_t before = 0;

	link_put(link, count);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t element = element_of(text, positions[i]);

		link_put(link, element - before);
		before = element;
	}
}

static void put_comparisons(struct link *link, const struct text *text, const uint32_t *words, uint32_t count)
{
	link_put(link, count);
	for (uint32_t i = 0; i < count; i++) {
		struct ring_comparison item;

		memcpy(&item, words + (size_t)i * COMPARISON_WORDS, sizeof(item));
		/* KCOV extends the sign of some operands. */
		uint64_t mask = UINT64_MAX >> (64 - (8 << (item.type >> 1 & 3)));
		link_put(link, item.type & 7);
		link_put(link, item.first & mask);
		link_put(link, item.second & mask);
		link_put(link, element_of(text, MIN(item.position, text->size - 1)));
	}
}

static void put_result(struct supervisor *self, unsigned worker, const uint32_t *header,
		       const struct checked_call *calls, uint32_t count)
{
	struct link *link = &self->link;
	const struct text *text = &self->setup.text;
	uint32_t slot = header[RESULT_JOB] % QUEUE_JOBS;
	bool compares = self->jobs[slot].flags & WIRE_RUN_COMPARISONS;

	link_begin(link, WIRE_RESULT);
	link_put(link, self->jobs[slot].seq);
	link_put(link, header[RESULT_OUTCOME]);
	link_put(link, worker);
	link_put(link, header[RESULT_IN_PLACE]);
	link_put(link, header[RESULT_STARTED]);
	link_put(link, header[RESULT_DURATION_US]);
	link_put(link, count);
	for (const struct checked_call *call = calls; call < calls + count; call++) {
		link_put(link, call->index);
		link_put(link, call->status & ~STATUS_FAULT_INJECTED);
		link_put(link, call->status >= STATUS_FAULT_INJECTED);
		put_signal(link, text, call->positions, compares ? 0 : call->count);
		put_comparisons(link, text, call->positions,
				compares ? MIN(call->count / COMPARISON_WORDS, WIRE_MAX_CALL_COMPARISONS) : 0);
	}
	link_end(link);
}

/* The inputs of a harness's batch share their duration, so hundreds in a row are alike. */
static void put_dull_result(struct supervisor *self, unsigned worker, const uint32_t *header)
{
	uint64_t seq = self->jobs[header[RESULT_JOB] % QUEUE_JOBS].seq;
	bool alike = self->link.may_repeat && self->dull.next_seq == seq && self->dull.worker == worker;

	for (unsigned word = RESULT_OUTCOME; word <= RESULT_DURATION_US; word++) {
		alike &= self->dull.header[word] == header[word];
		self->dull.header[word] = header[word];
	}
	if (alike)
		link_repeat(&self->link);
	else
		put_result(self, worker, header, NULL, 0);
	self->dull.worker = worker;
	self->dull.next_seq = seq + 1;
	self->link.may_repeat = true;
}

static void send_result(struct supervisor *self, unsigned worker, const uint32_t *header, struct checked_call *calls)
{
	uint32_t slot = header[RESULT_JOB] % QUEUE_JOBS, flags = self->jobs[slot].flags, reported = 0;

	if (flags & WIRE_RUN_FIND_LEAKS && self->setup.features & WIRE_HAS_LEAK_SCANS)
		leaks_scan(&self->leaks, &self->link);
	for (uint32_t i = 0; i < header[RESULT_CALLS]; i++) {
		if (!(flags & WIRE_RUN_COMPARISONS))
			sift(&self->setup.text, &calls[i], !(flags & WIRE_RUN_ALL_SIGNAL));
		if (flags & RUN_REPORTS_ALL_CALLS || calls[i].count)
			calls[reported++] = calls[i];
	}
	if (reported)
		put_result(self, worker, header, calls, reported);
	else
		put_dull_result(self, worker, header);
	if (self->setup.feedback->forget)
		self->setup.feedback->forget(header[RESULT_JOB]);
	self->jobs[slot].answered = true;
	self->unanswered--;
	self->unsent++;
}

void results_give_up(struct supervisor *self, uint32_t id, unsigned worker, enum wire_outcome outcome)
{
	struct checked_call none;

	send_result(self, worker, (uint32_t[RESULT_WORDS]){ [RESULT_JOB] = id, [RESULT_OUTCOME] = outcome }, &none);
}

static void take_result(struct supervisor *self, unsigned worker, struct ring_reader *in)
{
	static const uint32_t limits[RESULT_WORDS] = {
		[RESULT_JOB] = UINT32_MAX,	   [RESULT_OUTCOME] = WIRE_REFUSED,   [RESULT_IN_PLACE] = 1,
		[RESULT_STARTED] = WIRE_MAX_CALLS, [RESULT_DURATION_US] = UINT32_MAX, [RESULT_CALLS] = WIRE_MAX_CALLS,
	};
	static uint32_t positions[MAX_RUN_SIGNAL];
	static struct checked_call calls[WIRE_MAX_CALLS];
	const struct feedback *feedback = self->setup.feedback;
	uint32_t header[RESULT_WORDS], used = 0;

	for (unsigned i = 0; i < RESULT_WORDS; i++)
		header[i] = take_word(in, limits[i]);
	/* A keeper answers for a dead runner without knowing whether it had a job, or had answered it. */
	bool wanted = job_is_open(self, header[RESULT_JOB]) && job_owner(self, header[RESULT_JOB]) == worker + 1;
	bool is_signal = wanted && !(self->jobs[header[RESULT_JOB] % QUEUE_JOBS].flags & WIRE_RUN_COMPARISONS);

	for (uint32_t i = 0; i < header[RESULT_CALLS] && !in->failed; i++) {
		struct checked_call *call = &calls[i];

		call->index = take_word(in, WIRE_MAX_CALLS - 1);
		call->status = take_word(in, STATUS_FAULT_INJECTED | (WIRE_MAX_ERRNO + 1));
		call->count = take_word(in, MIN(is_signal ? MAX_CALL_SIGNAL : MAX_RUN_SIGNAL, MAX_RUN_SIGNAL - used));
		call->positions = &positions[used];
		for (uint32_t j = 0; j < call->count; j++)
			positions[used++] = take_word(in, is_signal ? self->setup.text.size - 1 : UINT32_MAX);
		/* A harness's input has an error where the harness wants it kept out of the corpus. */
		if (is_signal && feedback->take && !(self->setup.harness && call->status > 1) &&
		    WIRE_RUN_TRACES_CALL(self->jobs[header[RESULT_JOB] % QUEUE_JOBS].flags, call->index)) {
			call->count += feedback->take(header[RESULT_JOB], call->index, &positions[used],
						      MIN(MAX_CALL_SIGNAL - call->count, MAX_RUN_SIGNAL - used));
			used = call->positions - positions + call->count;
		}
		in->failed |= call->status % STATUS_FAULT_INJECTED > WIRE_MAX_ERRNO + 1;
		if (call->index >= header[RESULT_STARTED] || (i && call->index <= call[-1].index))
			in->failed = true;
	}
	if (!in->failed && wanted)
		send_result(self, worker, header, calls);
}

bool results_collect(struct supervisor *self, unsigned worker)
{
	struct post *post = &self->posts[worker];
	struct ring_reader in = { .ring = post->mailbox->ring, .at = post->read, .end = post->mailbox->written };

	if (in.end - in.at > RING_WORDS)
		return false;
	if (self->setup.feedback->gather && (in.at != in.end || !worker))
		self->setup.feedback->gather();
	while (in.at != in.end && !in.failed)
		take_result(self, worker, &in);
	post->mailbox->read = post->read = in.at;
	return !in.failed;
}
