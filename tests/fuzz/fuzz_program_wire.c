/*
 * A program's wire form, as the host reads it back and as the executor checks it. The input is a program's text, and
 * then pairs of a position and a byte that damage its encoding.
 */
#include "executor/program.h"
#include "tests/fuzz/programs.h"

/* The executor runs what decodes without checking it again. */
static void check_call(struct call call)
{
	static const struct slots slots;
	long args[WIRE_MAX_ARGS];
	struct write write;
	struct read read;

	for (uint64_t left = reader_varint(&call.writes); left; left--) {
		program_take_write(&call.writes, &slots, &write);
		require(!call.writes.failed && write.offset + write.len <= WIRE_DATA_SIZE);
	}
	program_take_args(&call.args, &slots, args);
	for (uint64_t left = reader_varint(&call.reads); left; left--) {
		program_take_read(&call.reads, &read);
		require(!call.reads.failed && read.offset + format_size(read.format) <= WIRE_DATA_SIZE);
	}
	require(!call.args.failed && call.result_slot <= WIRE_MAX_SLOTS);
}

static void check_wire(const struct sys *sys, const struct buf *wire, size_t sent)
{
	SCOPED(freep) char *whole = xmemdup(wire->data, wire->len), *part = xmemdup(wire->data, sent);
	SCOPED(prog_freep) struct prog *prog = NULL;
	static struct program on_board;
	struct error err;

	if (explained(prog = prog_decode(sys, whole, wire->len, &err), &err))
		require_ok(prog_validate(prog, &err), &err);
	if (program_decode(&on_board, part, sent, SANDBOX_NAMESPACE, 0))
		for (unsigned i = 0; i < on_board.ncalls; i++)
			check_call(on_board.calls[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct sys *sys = fuzz_sys(size > 1 && data[1] == '1' ? FUZZ_LANGUAGE : FUZZ_FEATURES);
	struct reader in = reader_of(data, size);
	SCOPED(buf_free) struct buf text = fuzz_next_part(&in), wire = { 0 };
	struct error err;
	SCOPED(prog_freep)
	struct prog *prog = prog_parse_repairing(sys, text.data, text.len, &(struct prog_repairs){ 0 }, &err);

	if (!prog)
		return 0;
	size_t sent = prog_encode(prog, &wire);

	while (reader_left(&in)) {
		size_t at = reader_varint(&in) % wire.len;

		wire.data[at] = (char)reader_byte(&in);
		if (in.failed)
			break;
	}
	check_wire(sys, &wire, sent);
	return 0;
}
