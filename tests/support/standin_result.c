/*
 * What a stand-in says that a program did. A call's result depends on its own number and values alone, so it repeats
 * on any board and in a shorter program. Their hash leads the call down one of its number's two paths of blocks, where
 * each block is reached half as often as the one before. So new signal gets ever rarer, and in the end there is none.
 */
#include "tests/support/standin_board.h"

#include "executor/wire.h"

#include <errno.h>
#include <xxhash.h>

#define BLOCK_PCS 8
#define ENTRY_BLOCKS 8 /* that every call passes */
#define MAX_DEPTH 16
#define MAX_BLOCKS (ENTRY_BLOCKS + MAX_DEPTH + 2)
#define CALL_US 100

struct call {
	uint64_t number, fail_nth, hash;
	uint32_t operand; /* its last constant argument */
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	return XXH3_64bits_withSeed(&value, sizeof(value), hash);
}

static void skip_numbers(struct reader *in, uint64_t count)
{
	while (count-- && !in->failed)
		reader_varint(in);
}

static void take_value(struct reader *in, struct call *call)
{
	enum wire_value kind = reader_byte(in);
	uint64_t first = reader_varint(in);

	if (kind == WIRE_VALUE_CONST) {
		call->operand = wire_unzigzag(first);
		call->hash = mix(call->hash, first);
	}
	skip_numbers(in, kind == WIRE_VALUE_SLOT ? 3 : kind == WIRE_VALUE_PROC);
	in->failed |= kind > WIRE_VALUE_PROC;
}

static void take_write(struct reader *in, struct call *call)
{
	enum wire_write kind = reader_byte(in);

	reader_varint(in);
	if (kind == WIRE_WRITE_BYTES) {
		uint64_t len = reader_varint(in);
		const uint8_t *bytes = reader_bytes(in, len);

		call->hash = XXH3_64bits_withSeed(bytes, bytes ? len : 0, call->hash);
	} else if (kind == WIRE_WRITE_VALUE) {
		reader_byte(in);
		take_value(in, call);
	} else {
		reader_varint(in);
		skip_numbers(in, 2 * reader_varint(in));
		in->failed |= kind != WIRE_WRITE_CHECKSUM;
	}
}

static struct call take_call(struct reader *in)
{
	struct call call = { .number = reader_varint(in) };
	uint64_t flags = reader_varint(in);

	call.hash = mix(0, call.number);
	skip_numbers(in, !!(flags & WIRE_CALL_TIMEOUT));
	call.fail_nth = flags & WIRE_CALL_FAULT ? reader_varint(in) : 0;
	skip_numbers(in, 1 + !!(flags & WIRE_CALL_RERUN));
	for (uint64_t left = reader_varint(in); left && !in->failed; left--)
		take_write(in, &call);
	for (uint64_t left = reader_varint(in); left && !in->failed; left--)
		take_value(in, &call);
	for (uint64_t left = reader_varint(in); left && !in->failed; left--) {
		skip_numbers(in, 2);
		reader_byte(in);
	}
	return call;
}

static unsigned depth_of(const struct call *call)
{
	return __builtin_ctzll(call->hash | 1ULL << MAX_DEPTH);
}

static bool meets_fault(const struct call *call)
{
	return call->fail_nth && call->fail_nth <= depth_of(call);
}

/* Each number has a stretch of the kernel, which it may share with another. Returns how many, ascending. */
static size_t list_blocks(const struct call *call, unsigned blocks[MAX_BLOCKS])
{
	const unsigned stretch = 4 * MAX_DEPTH, stretches = STANDIN_PCS / BLOCK_PCS / stretch;
	unsigned start = stretch * (1 + mix(0, call->number) % (stretches - 1));
	size_t count = 0;

	for (unsigned i = 0; i < ENTRY_BLOCKS; i++)
		blocks[count++] = i;
	blocks[count++] = start;
	for (unsigned i = 1; i <= depth_of(call); i++)
		blocks[count++] = start + MAX_DEPTH * (call->hash >> 63) + i;
	if (meets_fault(call))
		blocks[count++] = start + 2 * MAX_DEPTH + call->fail_nth;
	return count;
}

/* With `known`, only what is news, which then no longer is. */
static size_t list_pcs(const struct call *call, bool *known, unsigned *pcs)
{
	unsigned blocks[MAX_BLOCKS];
	size_t count = 0;

	for (size_t i = 0, nblocks = list_blocks(call, blocks); i < nblocks; i++) {
		for (unsigned pc = blocks[i] * BLOCK_PCS; pc < (blocks[i] + 1) * BLOCK_PCS; pc++) {
			if (known && known[pc])
				continue;
			if (known)
				known[pc] = true;
			pcs[count++] = pc;
		}
	}
	return count;
}

static void put_comparison(const struct call *call, struct buf *out)
{
	unsigned blocks[MAX_BLOCKS];
	size_t count = list_blocks(call, blocks);

	buf_putc(out, WIRE_COMPARISON_CONST | 2 << 1);
	buf_put_varint(out, (uint16_t)mix(0, blocks[count - 1]));
	buf_put_varint(out, call->operand);
	buf_put_varint(out, blocks[count - 1] * BLOCK_PCS * STANDIN_PC_STEP);
}

/* False where the executor would leave the call out. */
static bool put_call(const struct call *call, unsigned index, unsigned flags, bool *known, struct buf *out)
{
	bool traced = WIRE_RUN_TRACES_CALL(flags, index), compares = flags & WIRE_RUN_COMPARISONS;
	unsigned pcs[MAX_BLOCKS * BLOCK_PCS];
	size_t count = traced && !compares ? list_pcs(call, flags & WIRE_RUN_ALL_SIGNAL ? NULL : known, pcs) : 0;

	if (!count && !(flags & (WIRE_RUN_ALL_SIGNAL | WIRE_RUN_ALL_CALLS | WIRE_RUN_COMPARISONS)))
		return false;
	buf_put_varint(out, index);
	buf_put_varint(out, 1 + (meets_fault(call) ? ENOMEM : depth_of(call) ? 0 : EINVAL));
	buf_putc(out, meets_fault(call));
	buf_put_varint(out, count);
	for (size_t i = 0; i < count; i++)
		buf_put_varint(out, (pcs[i] - (i ? pcs[i - 1] : 0)) * STANDIN_PC_STEP);
	buf_put_varint(out, traced && compares);
	if (traced && compares)
		put_comparison(call, out);
	return true;
}

bool standin_make_up_result(struct reader program, unsigned flags, unsigned worker, bool *known, struct buf *out)
{
	SCOPED(buf_free) struct buf calls = { 0 };
	uint64_t ncalls = reader_varint(&program), nreported = 0;

	skip_numbers(&program, 2);
	for (unsigned i = 0; i < ncalls && !program.failed; i++) {
		struct call call = take_call(&program);

		nreported += put_call(&call, i, flags, known, &calls);
	}
	buf_putc(out, WIRE_DONE);
	buf_put_varint(out, worker);
	buf_putc(out, !(flags & WIRE_RUN_FRESH));
	buf_put_varint(out, ncalls);
	buf_put_varint(out, CALL_US * ncalls);
	buf_put_varint(out, nreported);
	buf_add(out, calls.data, calls.len);
	return !program.failed && !reader_left(&program) && ncalls <= WIRE_MAX_CALLS;
}
