/* From a run's records to a result in the worker's ring. */
#include "executor/worker.h"

#include <string.h>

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
			fold_trace(thread, kcov_count(&thread->kcov), call - 1);
		*caller = (struct caller){ .order = ORDER_ABSENT };
	}
}

static void put_words(struct mailbox *mailbox, uint32_t *at, const uint32_t *words, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		mailbox->ring[(*at)++ % RING_WORDS] = words[i];
}

/* Where the supervisor gathers the signal, any call may turn out to have some. */
static bool is_reported(const struct worker *worker, const struct call_record *call)
{
	return (worker->run->flags & RUN_REPORTS_ALL_CALLS || call->count || worker->setup->feedback->take) &&
	       call->first <= MAX_RUN_SIGNAL && call->count <= MAX_RUN_SIGNAL - call->first;
}

void answer_send_timed(struct worker *worker, enum wire_outcome outcome, uint64_t took_us)
{
	struct mailbox *mailbox = worker->mailbox;
	struct run *run = worker->run;
	uint32_t started = run->started, size = RESULT_WORDS, at = mailbox->written;
	uint32_t header[RESULT_WORDS] = {
		[RESULT_JOB] = run->job,	   [RESULT_OUTCOME] = outcome,
		[RESULT_IN_PLACE] = run->in_place, [RESULT_STARTED] = started = MIN(started, WIRE_MAX_CALLS),
		[RESULT_DURATION_US] = took_us,
	};

	for (unsigned i = 0; i < started; i++) {
		if (is_reported(worker, &run->calls[i])) {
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

		if (is_reported(worker, call)) {
			put_words(mailbox, &at, (uint32_t[]){ i, call->status, call->count }, 3);
			put_words(mailbox, &at, &run->signal[call->first], call->count);
		}
	}
	mailbox->written = at;
	run->unanswered = false;
}

void answer_send(struct worker *worker, enum wire_outcome outcome)
{
	answer_send_timed(worker, outcome, os_now_us() - worker->run->start_us);
}
