#include "prog/c_wire.h"

#include "base/reader.h"

#include <assert.h>

static void read_slot_use(struct reader *in, struct c_program *program, struct c_value *value)
{
	value->slot = reader_varint(in);
	value->number = wire_unzigzag(reader_varint(in));
	value->div = reader_varint(in);
	value->add = reader_varint(in);
	assert(value->slot < program->nslots);

	struct c_slot *slot = &program->slots[value->slot];

	if (!slot->used)
		slot->fallback = value->number;
	slot->used = true;
	slot->needs_flag |= value->div > 1 || value->add || value->number != slot->fallback;
}

static void read_value(struct reader *in, struct c_program *program, struct c_value *value)
{
	value->kind = reader_byte(in);
	switch (value->kind) {
	case WIRE_VALUE_CONST:
		value->number = wire_unzigzag(reader_varint(in));
		break;
	case WIRE_VALUE_DATA:
		value->number = reader_varint(in);
		break;
	case WIRE_VALUE_SLOT:
		read_slot_use(in, program, value);
		break;
	case WIRE_VALUE_PROC:
		value->number = reader_varint(in);
		value->per_worker = reader_varint(in);
		break;
	}
}

static void read_write(struct reader *in, struct c_program *program, struct c_write *write)
{
	write->kind = reader_byte(in);
	write->offset = reader_varint(in);
	switch (write->kind) {
	case WIRE_WRITE_BYTES:
		write->bytes.len = reader_varint(in);
		write->bytes.data = reader_bytes(in, write->bytes.len);
		break;
	case WIRE_WRITE_VALUE:
		write->format = reader_byte(in);
		read_value(in, program, &write->value);
		break;
	case WIRE_WRITE_CHECKSUM:
		write->addend = reader_varint(in);
		write->nranges = reader_varint(in);
		assert(write->nranges <= WIRE_MAX_CHECKSUM_RANGES);
		for (size_t i = 0; i < write->nranges; i++) {
			write->ranges[i].offset = reader_varint(in);
			write->ranges[i].len = reader_varint(in);
		}
		break;
	}
}

static void *read_list(struct reader *in, struct c_program *program, size_t *count, size_t size)
{
	*count = reader_varint(in);
	return arena_array(&program->arena, *count, size);
}

static void read_call(struct reader *in, struct c_program *program, struct c_call *call)
{
	reader_varint(in); /* the number, which the tree has too */
	call->flags = reader_varint(in);
	call->timeout_ms = call->flags & WIRE_CALL_TIMEOUT ? reader_varint(in) : 0;
	call->fail_nth = call->flags & WIRE_CALL_FAULT ? reader_varint(in) : 0;
	call->reruns = call->flags & WIRE_CALL_RERUN ? reader_varint(in) : 0;
	call->reruns = MIN(call->reruns, WIRE_MAX_RERUNS);
	call->result_slot = reader_varint(in);
	call->writes = read_list(in, program, &call->nwrites, sizeof(*call->writes));
	for (size_t i = 0; i < call->nwrites; i++)
		read_write(in, program, &call->writes[i]);
	call->args = read_list(in, program, &call->nargs, sizeof(*call->args));
	for (size_t i = 0; i < call->nargs; i++)
		read_value(in, program, &call->args[i]);
	call->reads = read_list(in, program, &call->nreads, sizeof(*call->reads));
	for (size_t i = 0; i < call->nreads; i++) {
		call->reads[i].slot = reader_varint(in);
		call->reads[i].offset = reader_varint(in);
		call->reads[i].format = reader_byte(in);
	}
}

void c_program_read(struct c_program *program, const struct prog *prog)
{
	size_t len = prog_encode(prog, &program->wire);
	struct reader in = reader_of(program->wire.data, len);

	program->prog = prog;
	program->calls = read_list(&in, program, &program->ncalls, sizeof(*program->calls));
	program->slots = read_list(&in, program, &program->nslots, sizeof(*program->slots));
	program->extent = reader_varint(&in);
	for (size_t i = 0; i < program->ncalls; i++) {
		program->calls[i].tree = prog->calls[i];
		read_call(&in, program, &program->calls[i]);
	}
	assert(!in.failed && !reader_left(&in));
}

void c_program_free(struct c_program *program)
{
	arena_free(&program->arena);
	buf_free(&program->wire);
}
