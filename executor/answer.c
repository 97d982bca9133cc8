/* From KCOV traces to a result in the worker's ring. */
#include "executor/worker.h"

#include <string.h>

/* Returns the new count. An entry of the table is a position plus 1. */
static inline uint32_t add_position(struct scratch *scratch, uint32_t count, uint32_t position)
{
	/* Nearby code lands on nearby entries, so a short call touches few pages. */
	uint32_t slot = (position >> 2) % ARRAY_LEN(scratch->table);

	for (; scratch->table[slot]; slot = (slot + 257) % ARRAY_LEN(scratch->table))
		if (scratch->table[slot] == position + 1)
			return count;
	if (count == MAX_CALL_SIGNAL)
		return count;
	scratch->table[slot] = position + 1;
	scratch->positions[count] = position;
	scratch->used[count] = slot;
	return count + 1;
}

void answer_fold(struct thread *thread, size_t count, unsigned call)
{
	const struct text *text = &thread->worker->setup->text;
	const uint64_t kernel_pc = text->regions[0].first_pc, kernel_size = text->regions[0].size;
	struct run *run = thread->worker->run;
	const uint8_t *known = run->all_signal ? NULL : text->known;
	struct scratch *scratch = &thread->scratch;
	uint32_t found = 0;

	for (const uint64_t *pc = thread->kcov.area + 1, *end = pc + count; pc < end; pc++) {
		uint64_t position = *pc - kernel_pc;

		if (__builtin_expect(position >= kernel_size, 0)) {
			position = text_position_of_pc(text, *pc);
			if (position == TEXT_NOWHERE)
				continue;
		}
		if (!known || !text_is_known(known, position))
			found = add_position(scratch, found, position);
	}
	if (!found)
		return;
	for (uint32_t i = 0; i < found; i++)
		scratch->table[scratch->used[i]] = 0;

	uint32_t first = atomic_fetch_add(&run->nsignal, found);
	if (first >= MAX_RUN_SIGNAL)
		return;
	found = MIN(found, MAX_RUN_SIGNAL - first);
	memcpy(&run->signal[first], scratch->positions, found * sizeof(uint32_t));
	run->calls[call].first = first;
	run->calls[call].count = found;
}

void answer_salvage(struct worker *worker, unsigned first)
{
	for (unsigned i = first; i < first + CREW_THREADS; i++) {
		struct caller *caller = &worker->run->callers[i];
		struct thread *thread = &worker->threads[i];
		uint32_t call = caller->call;

		/* It may have died in the middle of a fold. */
		if (caller->order == ORDER_GO)
			memset(thread->scratch.table, 0, sizeof(thread->scratch.table));
		if (call && call <= WIRE_MAX_CALLS)
			answer_fold(thread, kcov_count(&thread->kcov), call - 1);
		*caller = (struct caller){ .order = ORDER_ABSENT };
	}
}

static void put_words(struct mailbox *mailbox, uint32_t *at, const uint32_t *words, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		mailbox->ring[(*at)++ % RING_WORDS] = words[i];
}

static bool is_reported(const struct run *run, const struct call_record *call)
{
	return (run->all_signal || call->count) && call->first <= MAX_RUN_SIGNAL &&
	       call->count <= MAX_RUN_SIGNAL - call->first;
}

void answer_send(struct worker *worker, enum wire_outcome outcome)
{
	struct mailbox *mailbox = worker->mailbox;
	struct run *run = worker->run;
	uint32_t started = run->started, size = RESULT_WORDS, at = mailbox->written;
	uint32_t header[RESULT_WORDS] = {
		[RESULT_JOB] = run->job,
		[RESULT_OUTCOME] = outcome,
		[RESULT_IN_PLACE] = run->in_place,
		[RESULT_STARTED] = started = MIN(started, WIRE_MAX_CALLS),
		[RESULT_DURATION_US] = os_now_us() - run->start_us,
	};

	for (unsigned i = 0; i < started; i++) {
		if (is_reported(run, &run->calls[i])) {
			header[RESULT_CALLS]++;
			size += 3 + run->calls[i].count;
		}
	}
	for (uint32_t read; at + size - (read = mailbox->read) > RING_WORDS;) {
		claims_ring(FD_DOORBELL);
		os_wait(&mailbox->read, read, 5);
		mailbox->progress++;
	}
	put_words(mailbox, &at, header, RESULT_WORDS);
	for (unsigned i = 0; i < started; i++) {
		const struct call_record *call = &run->calls[i];

		if (is_reported(run, call)) {
			put_words(mailbox, &at, (uint32_t[]){ i, call->status, call->count }, 3);
			put_words(mailbox, &at, &run->signal[call->first], call->count);
		}
	}
	mailbox->written = at;
	run->unanswered = false;
}
