/* A program in wire form, checked once and then read in place as it runs. */
#ifndef EXECUTOR_PROGRAM_H
#define EXECUTOR_PROGRAM_H

#include "base/reader.h"
#include "executor/calls.h"
#include "executor/runtime/checksum.h"
#include "executor/runtime/numeral.h"
#include "executor/wire.h"

/* The longest wait after a call with WIRE_CALL_REMOTE. */
#define REMOTE_WAIT_MS 200

struct call {
	uint64_t number;
	const struct call_rule *rule;
	unsigned flags, timeout_ms, fail_nth, reruns;
	unsigned result_slot;		   /* plus 1, or 0 */
	struct reader writes, args, reads; /* each starts at its count */
};

struct program {
	unsigned ncalls, nslots;
	size_t data_extent;
	enum isolation isolation;
	bool uses_network, uses_keys, mounts;
	uint64_t pseudo_calls; /* a bit for each that it has */
	struct call calls[WIRE_MAX_CALLS];
};

/* The resources of one run. */
struct slots {
	unsigned worker;
	bool filled[WIRE_MAX_SLOTS];
	uint64_t values[WIRE_MAX_SLOTS];
	uint64_t makers[WIRE_MAX_SLOTS]; /* for feedback from results: the kind of call that gave each */
};

struct write {
	uint64_t offset, len;
	const void *bytes; /* in the program, or `number`; NULL for a checksum */
	char number[NUMERAL_MAX_BYTES];
	uint64_t addend;
	size_t nranges;
	struct checksum_range ranges[WIRE_MAX_CHECKSUM_RANGES];
};

struct read {
	unsigned slot, format;
	uint64_t offset;
};

/* False if it is malformed, or has a call that needs one of lacking_fences. The bytes must outlive it. */
bool program_decode(struct program *program, const void *bytes, size_t len, enum sandbox_mode mode,
		    unsigned lacking_fences);

/* These fail the reader on anything out of bounds, which cannot happen in a program that decoded. */
void program_take_write(struct reader *in, const struct slots *slots, struct write *write);
void program_take_args(struct reader *in, const struct slots *slots, long args[WIRE_MAX_ARGS]);
void program_take_read(struct reader *in, struct read *read);

static inline unsigned format_size(unsigned format)
{
	return format & ~WIRE_FORMAT_BIG_ENDIAN;
}

/* Between a number and its bytes in memory, either way. */
static inline uint64_t format_convert(unsigned format, uint64_t value)
{
	return format & WIRE_FORMAT_BIG_ENDIAN ? __builtin_bswap64(value) >> (64 - 8 * format_size(format)) : value;
}

#endif
