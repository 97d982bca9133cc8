#include "executor/program.h"

#include "executor/isolation.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define MAX_CALL_TIMEOUT_MS 10000
#define TUN_SET_INTERFACE 0x400454ca

_Static_assert(PSEUDO_COUNT <= 64, "struct program has a bit for each");

static unsigned check_format(struct reader *in, unsigned format)
{
	unsigned size = format_size(format);

	if (size == 1 || size == 2 || size == 4 || size == 8)
		return format;
	in->failed = true;
	return 1;
}

static uint64_t take_slot_value(struct reader *in, const struct slots *slots)
{
	unsigned slot = reader_at_most(in, WIRE_MAX_SLOTS - 1);
	uint64_t fallback = wire_unzigzag(reader_varint(in));
	uint64_t divisor = reader_varint(in);
	uint64_t addend = reader_varint(in);

	if (!slots->filled[slot])
		return fallback;
	return (divisor ? slots->values[slot] / divisor : slots->values[slot]) + addend;
}

static uint64_t take_value(struct reader *in, const struct slots *slots)
{
	uint64_t start;

	switch (reader_byte(in)) {
	case WIRE_VALUE_CONST:
		return wire_unzigzag(reader_varint(in));
	case WIRE_VALUE_DATA:
		return WIRE_DATA_BASE + reader_varint(in);
	case WIRE_VALUE_SLOT:
		return take_slot_value(in, slots);
	case WIRE_VALUE_PROC:
		start = reader_varint(in);
		return start + slots->worker * reader_varint(in);
	default:
		in->failed = true;
		return 0;
	}
}

static void take_number(struct reader *in, const struct slots *slots, struct write *write)
{
	static const uint8_t bases[] = { 10, 16, 8 }; /* from WIRE_FORMAT_DEC on */
	unsigned format = reader_byte(in);
	uint64_t value = take_value(in, slots);

	write->bytes = write->number;
	if (format - WIRE_FORMAT_DEC < ARRAY_LEN(bases)) {
		write->len = numeral_store(write->number, bases[format - WIRE_FORMAT_DEC], value);
		return;
	}
	format = check_format(in, format);
	value = format_convert(format, value);
	write->len = format_size(format);
	memcpy(write->number, &value, sizeof(value));
}

static void take_checksum(struct reader *in, struct write *write)
{
	write->bytes = NULL;
	write->len = sizeof(uint16_t);
	write->addend = reader_varint(in);
	write->nranges = reader_at_most(in, WIRE_MAX_CHECKSUM_RANGES);
	for (size_t i = 0; i < write->nranges; i++) {
		uint64_t offset = reader_at_most(in, WIRE_DATA_SIZE);

		write->ranges[i].start = (const char *)WIRE_DATA_BASE + offset;
		write->ranges[i].len = reader_at_most(in, WIRE_DATA_SIZE - offset);
	}
}

void program_take_write(struct reader *in, const struct slots *slots, struct write *write)
{
	unsigned kind = reader_byte(in);

	write->offset = reader_at_most(in, WIRE_DATA_SIZE);
	if (kind == WIRE_WRITE_BYTES) {
		write->len = reader_varint(in);
		write->bytes = reader_bytes(in, write->len);
	} else if (kind == WIRE_WRITE_VALUE) {
		take_number(in, slots, write);
	} else {
		take_checksum(in, write);
	}
	if (kind > WIRE_WRITE_CHECKSUM || write->len > WIRE_DATA_SIZE - write->offset)
		in->failed = true;
}

void program_take_args(struct reader *in, const struct slots *slots, long args[WIRE_MAX_ARGS])
{
	unsigned count = reader_at_most(in, WIRE_MAX_ARGS);

	for (unsigned i = 0; i < WIRE_MAX_ARGS; i++)
		args[i] = i < count ? (long)take_value(in, slots) : 0;
}

void program_take_read(struct reader *in, struct read *read)
{
	read->slot = reader_at_most(in, WIRE_MAX_SLOTS - 1);
	read->offset = reader_at_most(in, WIRE_DATA_SIZE);
	read->format = check_format(in, reader_byte(in));
	if (format_size(read->format) > WIRE_DATA_SIZE - read->offset)
		in->failed = true;
}

static unsigned take_property(struct reader *in, bool present, unsigned max)
{
	uint64_t value = present ? reader_varint(in) : 0;

	return MIN(value, max);
}

static bool uses_network(const struct call *call, const long *args)
{
	if (call->number == SYS_socket || call->number == SYS_socketpair)
		return (int)args[0] != AF_UNIX;
	/* Any socket takes the requests about interfaces. */
	if (call->number == SYS_ioctl)
		return (uint32_t)args[1] == TUN_SET_INTERFACE || (uint32_t)args[1] >> 8 == 0x89;
	return call->rule->traits & CALL_NETWORK;
}

static void decode_call(struct reader *in, struct program *program, struct call *call)
{
	static const struct slots unfilled;
	long args[WIRE_MAX_ARGS];
	struct write write;
	struct read read;

	call->number = reader_at_most(in, WIRE_PSEUDO_BASE + PSEUDO_COUNT - 1);
	call->rule = calls_rule(call->number);
	call->flags = reader_at_most(in, 2 * WIRE_CALL_REMOTE - 1);
	call->timeout_ms = take_property(in, call->flags & WIRE_CALL_TIMEOUT, MAX_CALL_TIMEOUT_MS);
	call->timeout_ms += call->flags & WIRE_CALL_REMOTE ? 2 * REMOTE_WAIT_MS : 0;
	call->fail_nth = take_property(in, call->flags & WIRE_CALL_FAULT, INT32_MAX);
	call->reruns = take_property(in, call->flags & WIRE_CALL_RERUN, WIRE_MAX_RERUNS);
	call->result_slot = reader_at_most(in, program->nslots);

	call->writes = *in;
	for (uint64_t left = reader_varint(in); left && !in->failed; left--)
		program_take_write(in, &unfilled, &write);
	call->args = *in;
	program_take_args(in, &unfilled, args);
	call->reads = *in;
	for (uint64_t left = reader_varint(in); left && !in->failed; left--)
		program_take_read(in, &read);

	enum isolation isolation = isolation_for(call, args);
	program->isolation = MAX(program->isolation, isolation);
	program->uses_network |= uses_network(call, args);
	program->mounts |= call->rule->traits & CALL_MOUNTS;
	if (call->number >= WIRE_PSEUDO_BASE)
		program->pseudo_calls |= 1ULL << (call->number - WIRE_PSEUDO_BASE);
	program->uses_keys |= call->rule->effects & EFFECT_KEYS;
}

bool program_decode(struct program *program, const void *bytes, size_t len, enum sandbox_mode mode,
		    unsigned lacking_fences)
{
	struct reader in = reader_of(bytes, len);

	program->ncalls = reader_at_most(&in, WIRE_MAX_CALLS);
	program->nslots = reader_at_most(&in, WIRE_MAX_SLOTS);
	program->data_extent = reader_at_most(&in, WIRE_DATA_SIZE);
	program->isolation = IN_PLACE;
	program->uses_network = program->uses_keys = program->mounts = false;
	program->pseudo_calls = 0;
	for (unsigned i = 0; i < program->ncalls && !in.failed; i++) {
		decode_call(&in, program, &program->calls[i]);
		if (lacking_fences && calls_fences(program->calls[i].number, mode) & lacking_fences)
			return false;
	}
	if (program->mounts)
		program->isolation = MAX(program->isolation, OWN_TASK);
	return !in.failed && !reader_left(&in);
}
