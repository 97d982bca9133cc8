/* From a call's KCOV trace to its record in the run: distinct positions, or distinct comparisons. */
#include "executor/worker.h"

#include <string.h>

/* As KCOV writes it. */
struct traced_comparison {
	uint64_t type, first, second, pc;
};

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

static uint32_t add_trace(struct thread *thread, const uint64_t *pcs, size_t count, uint32_t found)
{
	const struct text *text = &thread->worker->setup->text;
	const uint64_t kernel_pc = text->regions[0].first_pc, kernel_size = text->regions[0].size;
	const uint8_t *known = thread->worker->run->flags & WIRE_RUN_ALL_SIGNAL ? NULL : text->known;

	for (const uint64_t *pc = pcs, *end = pc + count; pc < end; pc++) {
		uint64_t position = *pc - kernel_pc;

		if (__builtin_expect(position >= kernel_size, 0)) {
			position = text_position_of_pc(text, *pc);
			if (position == TEXT_NOWHERE)
				continue;
		}
		if (!known || !text_is_known(known, position))
			found = add_position(&thread->scratch, found, position);
	}
	return found;
}

static void clear_table(struct scratch *scratch, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		scratch->table[scratch->used[i]] = 0;
}

/* Makes room in the run for up to `count` items of that many words. The record says how many words fit. */
static struct call_record *reserve(struct run *run, unsigned call, uint32_t count, uint32_t words)
{
	uint32_t first = atomic_fetch_add(&run->nsignal, count * words);
	struct call_record *record = &run->calls[call];

	record->first = MIN(first, MAX_RUN_SIGNAL);
	record->count = MIN(count, (MAX_RUN_SIGNAL - record->first) / words) * words;
	return record;
}

void fold_pcs(struct thread *thread, const uint64_t *pcs, size_t count, const uint64_t *more, size_t nmore,
	      unsigned call)
{
	struct worker *worker = thread->worker;
	uint32_t found = add_trace(thread, more, nmore, add_trace(thread, pcs, count, 0));

	if (!found)
		return;
	clear_table(&thread->scratch, found);

	const struct call_record *record = reserve(worker->run, call, found, 1);
	memcpy(&worker->run->signal[record->first], thread->scratch.positions, record->count * sizeof(uint32_t));
}

/* The top 4 GB are left in: they hold the kernel's image on x86_64, but also every negative int. */
static bool is_kernel_address(uint64_t value)
{
	return value >> 48 == 0xffff && value >> 32 != UINT32_MAX;
}

/* Returns the new count. An entry of the table is an index in the trace plus 1. */
static uint32_t add_comparison(struct scratch *scratch, uint32_t count, const struct traced_comparison *trace,
			       uint32_t index)
{
	const struct traced_comparison *item = &trace[index];
	uint64_t hash = (item->pc + item->first * 0x1003f + item->second * 0x10001b3) * 0x9e3779b97f4a7c15ULL;
	uint32_t slot = (hash >> 40) % ARRAY_LEN(scratch->table);

	for (; scratch->table[slot]; slot = (slot + 1) % ARRAY_LEN(scratch->table))
		if (!memcmp(&trace[scratch->table[slot] - 1], item, sizeof(*item)))
			return count;
	scratch->table[slot] = index + 1;
	scratch->positions[count] = index;
	scratch->used[count] = slot;
	return count + 1;
}

void fold_comparisons(struct thread *thread, const uint64_t *words, size_t count, unsigned call)
{
	const struct traced_comparison *trace = (const struct traced_comparison *)words;
	const struct text *text = &thread->worker->setup->text;
	struct scratch *scratch = &thread->scratch;
	struct run *run = thread->worker->run;
	uint32_t found = 0;

	for (uint32_t i = 0; i < count && found < WIRE_MAX_CALL_COMPARISONS; i++)
		if (!is_kernel_address(trace[i].first) && !is_kernel_address(trace[i].second) &&
		    text_position_of_pc(text, trace[i].pc) != TEXT_NOWHERE)
			found = add_comparison(scratch, found, trace, i);
	clear_table(scratch, found);

	const struct call_record *record = reserve(run, call, found, COMPARISON_WORDS);
	for (uint32_t i = 0; i < record->count / COMPARISON_WORDS; i++) {
		const struct traced_comparison *item = &trace[scratch->positions[i]];
		struct ring_comparison kept = { (uint32_t)item->type, text_position_of_pc(text, item->pc), item->first,
						item->second };

		memcpy(&run->signal[record->first + i * COMPARISON_WORDS], &kept, sizeof(kept));
	}
}

void fold_trace(struct thread *thread, size_t count, unsigned call)
{
	const struct kcov *remote = &thread->worker->remote;
	unsigned flags = thread->worker->run->flags;
	size_t nremote = kcov_count(remote);

	if (WIRE_RUN_TRACES_CALL(flags, call) && !(flags & WIRE_RUN_COMPARISONS))
		fold_pcs(thread, thread->kcov.area + 1, count, remote->area + 1, nremote, call);
	else if (WIRE_RUN_TRACES_CALL(flags, call) && thread->worker->setup->features & WIRE_HAS_COMPARISONS)
		fold_comparisons(thread, thread->kcov.area + 1, MIN(count, (KCOV_WORDS - 1) / 4), call);
	if (nremote)
		kcov_reset(remote);
}
