/*
 * Rebuilds a program from the wire form and the host's trailer. Values come from the board's bytes.
 * Whatever those repeat (offsets, formats, call numbers) is checked by encoding the result again.
 */
#include "base/reader.h"
#include "prog/trailer.h"

#include <endian.h>
#include <string.h>

struct decoder {
	struct prog *prog;
	struct reader board, trailer;
	/* The lists of the call being decoded. */
	struct reader writes, values, reads;
	/* What was sent of the pointee being decoded; the rest is zeros. */
	struct bytes block;
};

struct wire_operand {
	uint8_t kind;
	uint64_t number, div, add;
};

static struct wire_operand read_value(struct reader *in)
{
	struct wire_operand value = { .kind = reader_byte(in) };

	value.number = reader_varint(in);
	if (value.kind == WIRE_VALUE_SLOT || value.kind == WIRE_VALUE_PROC)
		reader_varint(in);
	if (value.kind == WIRE_VALUE_SLOT) {
		value.div = reader_varint(in);
		value.add = reader_varint(in);
	}
	return value;
}

/* Gives the bytes or the value, whichever the write has. */
static struct wire_operand read_write(struct reader *in, struct bytes *bytes)
{
	uint8_t kind = reader_byte(in);

	reader_varint(in);
	if (kind == WIRE_WRITE_VALUE) {
		reader_byte(in);
		return read_value(in);
	}
	if (kind == WIRE_WRITE_CHECKSUM) {
		reader_varint(in);
		for (uint64_t count = 2 * reader_varint(in); count && !in->failed; count--)
			reader_varint(in);
		return (struct wire_operand){ 0 };
	}

	uint64_t len = reader_varint(in);

	bytes->data = reader_bytes(in, len);
	bytes->len = bytes->data ? len : 0;
	return (struct wire_operand){ 0 };
}

/* Gives the variable that the read defines. */
static uint16_t read_read(struct reader *in)
{
	uint64_t slot = reader_varint(in);

	reader_varint(in);
	reader_byte(in);
	return slot + 1;
}

static void find_lists(struct decoder *dec)
{
	struct reader *in = &dec->board;
	uint64_t count = reader_varint(in);
	struct bytes ignored;

	for (dec->writes = *in; count && !in->failed; count--)
		read_write(in, &ignored);
	count = reader_varint(in);
	for (dec->values = *in; count && !in->failed; count--)
		read_value(in);
	count = reader_varint(in);
	for (dec->reads = *in; count && !in->failed; count--)
		read_read(in);
}

static void copy_from_block(const struct decoder *dec, void *out, uint64_t offset, uint64_t len)
{
	if (offset < dec->block.len)
		memcpy(out, dec->block.data + offset, MIN(len, dec->block.len - offset));
}

/* Where an argument is: in a register, or at these bits of the block. */
struct place {
	bool in_memory;
	uint64_t offset;
	unsigned bit_offset;
	bool overlaid;
};

static uint64_t read_spelled_number(const struct decoder *dec, const struct type *type, uint64_t offset)
{
	char text[FORMATTED_NUMBER_BYTES] = { 0 };

	copy_from_block(dec, text, offset, type->size);
	return strtoull(text, NULL, type->format == FORMAT_DEC ? 10 : type->format == FORMAT_HEX ? 16 : 8);
}

static bool decode_buffer(struct decoder *dec, struct arg *arg, struct place place)
{
	if (!arg_resize_buffer(dec->prog, arg, reader_varint(&dec->trailer)))
		return false;
	if (arg->data && place.overlaid) {
		const uint8_t *bytes = reader_bytes(&dec->trailer, arg->len);

		if (bytes)
			memcpy(arg->data, bytes, arg->len);
	} else if (arg->data) {
		copy_from_block(dec, arg->data, place.offset, arg->len);
	}
	return true;
}

static uint64_t read_number(struct decoder *dec, const struct type *type, struct place place)
{
	unsigned bits = sent_bits(type, place.in_memory);
	uint64_t number = 0;

	if (place.overlaid)
		return wire_unzigzag(reader_varint(&dec->trailer));
	if (type->format)
		return read_spelled_number(dec, type, place.offset);
	if (place.in_memory) {
		copy_from_block(dec, &number, place.offset, MIN(type->size, sizeof(number)));
		number = le64toh(number);
	} else {
		struct wire_operand value = read_value(&dec->values);

		number = value.kind == WIRE_VALUE_DATA ? WIRE_DATA_BASE + value.number : wire_unzigzag(value.number);
	}
	number = low_bits(in_byte_order(type, number) >> place.bit_offset, bits);
	return bits < 64 ? number | wire_unzigzag(reader_varint(&dec->trailer)) << bits : number;
}

static struct wire_operand read_late_value(struct decoder *dec, struct place place)
{
	struct bytes ignored;

	return place.in_memory ? read_write(&dec->writes, &ignored) : read_value(&dec->values);
}

static void decode_resource(struct decoder *dec, struct arg *arg, struct place place)
{
	uint8_t shape = reader_byte(&dec->trailer);

	if (shape & TRAILER_DEF)
		arg->def = read_read(&dec->reads);
	if (arg->dir == DIR_OUT) {
		arg->value = wire_unzigzag(reader_varint(&dec->trailer));
	} else if (shape & TRAILER_USE) {
		struct wire_operand value = read_late_value(dec, place);

		arg->use = value.number + 1;
		arg->div = value.div;
		arg->add = value.add;
	} else {
		arg->value = read_number(dec, arg->type, place);
	}
}

static void decode_proc(struct decoder *dec, struct arg *arg, struct place place)
{
	bool has_value = reader_byte(&dec->trailer);
	uint64_t number = has_value && proc_is_per_worker(arg->type) ? read_late_value(dec, place).number
								     : read_number(dec, arg->type, place);

	arg->value = has_value ? number - arg->type->proc.start : PROC_NONE;
}

static bool decode_arg(struct decoder *dec, struct arg *arg, struct place place, unsigned depth);

static bool decode_items(struct decoder *dec, struct arg *arg, uint64_t count, struct place whole, unsigned depth)
{
	uint64_t offset = whole.offset;
	const struct field *fields = arg->type->kind == TYPE_STRUCT ? arg->type->group.fields : NULL;

	if (!arg_make_items(dec->prog, arg, count, depth))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (fields && i == arg->type->group.overlay)
			offset = whole.offset;

		struct place place = { true, offset + (fields ? fields[i].offset : 0),
				       fields ? fields[i].bit_offset : 0,
				       whole.overlaid || (fields && field_is_overlaid(arg->type, i)) };

		if (!decode_arg(dec, &arg->items[i], place, depth + 1))
			return false;
		if (!fields || fields[i].type->varlen)
			offset = place.offset + arg_size(&arg->items[i]);
	}
	return true;
}

/* A pointer gets a blank pointee, which decode_call() fills when its walk gets there. */
static bool decode_arg(struct decoder *dec, struct arg *arg, struct place place, unsigned depth)
{
	const struct type *type = arg->type;
	uint64_t count;

	switch (type->kind) {
	case TYPE_RESOURCE:
		decode_resource(dec, arg, place);
		return true;
	case TYPE_PROC:
		decode_proc(dec, arg, place);
		return true;
	case TYPE_PTR:
	case TYPE_VMA:
		count = reader_varint(&dec->trailer);
		arg->value = read_number(dec, type, place) - (count ? WIRE_DATA_BASE : 0);
		if (type->kind == TYPE_VMA)
			arg->pages = count;
		else if (count && !arg_make_items(dec->prog, arg, 1, depth))
			return false;
		else if (count == TRAILER_SQUASHED)
			*arg->items = arg_blank_any();
		return true;
	case TYPE_BUFFER:
		return decode_buffer(dec, arg, place);
	case TYPE_ARRAY:
		return decode_items(dec, arg, reader_varint(&dec->trailer), place, depth);
	case TYPE_STRUCT:
		return decode_items(dec, arg, type->group.nfields, place, depth);
	case TYPE_UNION:
		arg->option = reader_varint(&dec->trailer);
		return arg->option < type->group.nfields && decode_items(dec, arg, 1, place, depth);
	default:
		arg->pinned = type->kind == TYPE_LEN && reader_byte(&dec->trailer);
		arg->value = read_number(dec, type, place);
		return true;
	}
}

static bool decode_call(struct decoder *dec)
{
	const struct sys *sys = dec->prog->sys;
	uint64_t id = reader_varint(&dec->trailer);
	struct walk walk;

	if (id >= sys->ncalls || reader_varint(&dec->board) != sys->calls[id].number)
		return false;

	struct call *call = call_new(dec->prog, &sys->calls[id]);
	uint64_t flags = reader_varint(&dec->board);

	call->props.async = flags & WIRE_CALL_ASYNC;
	if (flags & WIRE_CALL_TIMEOUT)
		reader_varint(&dec->board);
	if (flags & WIRE_CALL_FAULT)
		call->props.fail_nth = reader_varint(&dec->board) & INT32_MAX;
	if (flags & WIRE_CALL_RERUN)
		call->props.rerun = reader_varint(&dec->board) & INT32_MAX;
	call->def = reader_varint(&dec->board);
	find_lists(dec);
	for (size_t i = 0; i < call->desc->nargs; i++)
		if (!decode_arg(dec, &call->args[i], (struct place){ 0 }, 0))
			return false;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		if (!arg_has_pointee(arg))
			continue;
		dec->block = (struct bytes){ 0 };
		if (reader_byte(&dec->trailer))
			read_write(&dec->writes, &dec->block);
		if (!decode_arg(dec, arg->items, (struct place){ .in_memory = true }, walk.depth + 1))
			return false;
	}
	prog_insert_call(dec->prog, dec->prog->ncalls, call);
	return !dec->board.failed && !dec->trailer.failed;
}

static bool decode_program(struct prog *prog, const uint8_t *data, size_t len, struct error *err)
{
	uint32_t footer = 0;

	if (len >= sizeof(footer))
		memcpy(&footer, data + len - sizeof(footer), sizeof(footer));

	size_t board_len = le32toh(footer);

	if (board_len + sizeof(footer) > len)
		return error_set(err, ERROR_INPUT, "it is cut short");

	struct decoder dec = { .prog = prog,
			       .board = reader_of(data, board_len),
			       .trailer = reader_of(data + board_len, len - board_len - sizeof(footer)) };
	uint64_t ncalls = reader_varint(&dec.board);

	prog->nvars = reader_varint(&dec.board);
	reader_varint(&dec.board);
	if (ncalls > WIRE_MAX_CALLS)
		return error_set(err, ERROR_INPUT, "it has more than %d calls", WIRE_MAX_CALLS);
	for (size_t i = 0; i < ncalls; i++)
		if (!decode_call(&dec))
			return error_set(err, ERROR_INPUT, "call %zu does not fit its description", i);
	return true;
}

static bool check_decoded(const struct prog *prog, const void *data, size_t len, struct error *err)
{
	SCOPED(buf_free) struct buf again = { 0 };

	if (!prog_validate(prog, err))
		return false;
	prog_encode(prog, &again);
	if (again.len != len || memcmp(again.data, data, len) != 0)
		return error_set(err, ERROR_INPUT, "its parts disagree");
	return true;
}

struct prog *prog_decode(const struct sys *sys, const void *data, size_t len, struct error *err)
{
	struct prog *prog = prog_new(sys);

	if (decode_program(prog, data, len, err) && check_decoded(prog, data, len, err))
		return prog;
	error_format_prefix(err, "the encoded program is damaged, or made from other descriptions");
	prog_free(prog);
	return NULL;
}

struct prog *prog_decode_own(const struct sys *sys, const void *data, size_t len)
{
	struct prog *prog = prog_new(sys);
	struct error err;

	if (!decode_program(prog, data, len, &err))
		abort();
	return prog;
}
