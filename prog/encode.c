/* Writes the wire form (executor/wire.h) and the host's trailer. */
#include "prog/trailer.h"

#include <endian.h>
#include <string.h>

/* Numbers are stored eight bytes at a time, and a bitfield's unit may reach past a packed struct. */
#define BLOCK_SLACK 8
/* Room to start with, so that most programs never make a buffer grow. */
#define USUAL_BYTES 1000

/* A counted list of the wire form. */
struct section {
	struct buf bytes;
	size_t count;
};

struct encoder {
	struct buf calls, trailer;
	uint64_t extent;
	/* Between these, the data area is still zero as far as the descriptions tell. */
	uint64_t clean_from, mapped_from;
	bool has_wrong_length;
	const struct arg **pointers; /* those met so far that have a pointee */
	size_t npointers;
	/* The call being encoded. */
	struct section writes, values, reads;
	bool has_checksum;
	/* The pointee being laid out. */
	struct buf block;
	struct section late_writes;
	uint64_t block_address;
	bool block_has_input, overlaid;
};

/* Nearly every number takes one byte. */
static inline void put_varint(struct buf *out, uint64_t value)
{
	if (value < 0x80)
		buf_putc(out, (int)value);
	else
		buf_put_varint(out, value);
}

static void put_byte_and_varint(struct buf *out, uint8_t byte, uint64_t value)
{
	buf_putc(out, byte);
	put_varint(out, value);
}

static uint8_t format_of(const struct type *type)
{
	static const uint8_t spellings[] = {
		[FORMAT_DEC] = WIRE_FORMAT_DEC, [FORMAT_HEX] = WIRE_FORMAT_HEX, [FORMAT_OCT] = WIRE_FORMAT_OCT
	};

	if (type->format)
		return spellings[type->format];
	return type->size | (type->big_endian ? WIRE_FORMAT_BIG_ENDIAN : 0);
}

/* Whether only the board can know the value. */
static bool is_late(const struct arg *arg)
{
	return arg->use || (arg->type->kind == TYPE_PROC && arg->value != PROC_NONE && proc_is_per_worker(arg->type));
}

static void put_late_value(struct buf *out, const struct arg *arg)
{
	if (arg->use) {
		put_byte_and_varint(out, WIRE_VALUE_SLOT, arg->use - 1);
		put_varint(out, wire_zigzag(arg->type->resource->values[0]));
		put_varint(out, arg->div);
		put_varint(out, arg->add);
	} else {
		put_byte_and_varint(out, WIRE_VALUE_PROC, arg->type->proc.start + arg->value);
		put_varint(out, arg->type->proc.per_worker);
	}
}

/* The bits of a value that the host knows. Those that the board will not get go to the trailer. */
static uint64_t known_bits(struct encoder *enc, const struct arg *arg, bool in_memory)
{
	unsigned bits = sent_bits(arg->type, in_memory);
	uint64_t value = arg_number(arg);

	if (bits < 64)
		put_varint(&enc->trailer, wire_zigzag((int64_t)value >> bits));
	return low_bits(value, bits);
}

static void put_shape(struct buf *trailer, const struct arg *arg)
{
	switch (arg->type->kind) {
	case TYPE_RESOURCE:
		buf_putc(trailer, (arg->use ? TRAILER_USE : 0) | (arg->def ? TRAILER_DEF : 0));
		if (arg->dir == DIR_OUT)
			put_varint(trailer, wire_zigzag(arg->value));
		break;
	case TYPE_LEN:
		buf_putc(trailer, arg->pinned);
		break;
	case TYPE_PROC:
		buf_putc(trailer, arg->value != PROC_NONE);
		break;
	case TYPE_PTR:
		buf_putc(trailer, arg_is_squashed(arg) ? TRAILER_SQUASHED
				  : arg->nitems	       ? TRAILER_TYPED
						       : TRAILER_NO_POINTEE);
		break;
	case TYPE_ARRAY:
		put_varint(trailer, arg->nitems);
		break;
	case TYPE_VMA:
		put_varint(trailer, arg->pages);
		break;
	case TYPE_BUFFER:
	case TYPE_UNION:
		put_varint(trailer, arg->value);
		break;
	default:
		break;
	}
}

static void note_memory(struct encoder *enc, const struct arg *arg)
{
	enc->has_wrong_length |= arg->pinned;
	if (arg_has_pointee(arg))
		PUSH(enc->pointers, enc->npointers, arg);
	else if (arg_points_into_data(arg))
		enc->mapped_from = MIN(enc->mapped_from, arg->address);
}

static void put_argument(struct encoder *enc, const struct arg *arg)
{
	struct buf *out = &enc->values.bytes;

	enc->values.count++;
	note_memory(enc, arg);
	put_shape(&enc->trailer, arg);
	if (is_late(arg))
		put_late_value(out, arg);
	else if (arg_points_into_data(arg))
		put_byte_and_varint(out, WIRE_VALUE_DATA, arg->address);
	else
		put_byte_and_varint(out, WIRE_VALUE_CONST,
				    wire_zigzag(in_byte_order(arg->type, known_bits(enc, arg, false))));
}

static void lay_out_number(struct encoder *enc, const struct arg *arg, uint64_t offset, unsigned bit_offset)
{
	char text[FORMATTED_NUMBER_BYTES];
	uint64_t word;

	enc->has_checksum |= arg->type->checksum != NULL;
	if (enc->overlaid) {
		put_varint(&enc->trailer, wire_zigzag(arg_number(arg)));
	} else if (arg->type->format) {
		format_number(arg->type, arg_number(arg), text);
		memcpy(enc->block.data + offset, text, arg->type->size);
	} else {
		memcpy(&word, enc->block.data + offset, sizeof(word));
		word |= htole64(in_byte_order(arg->type, known_bits(enc, arg, true) << bit_offset));
		memcpy(enc->block.data + offset, &word, sizeof(word));
	}
}

static void lay_out_scalar(struct encoder *enc, const struct arg *arg, uint64_t offset, unsigned bit_offset)
{
	note_memory(enc, arg);
	if (arg->def) {
		enc->reads.count++;
		put_varint(&enc->reads.bytes, arg->def - 1);
		put_varint(&enc->reads.bytes, enc->block_address + offset);
		buf_putc(&enc->reads.bytes, format_of(arg->type));
	}
	if (is_late(arg)) {
		enc->late_writes.count++;
		put_byte_and_varint(&enc->late_writes.bytes, WIRE_WRITE_VALUE, enc->block_address + offset);
		buf_putc(&enc->late_writes.bytes, format_of(arg->type));
		put_late_value(&enc->late_writes.bytes, arg);
	} else if (arg->type->kind != TYPE_RESOURCE || arg->dir != DIR_OUT) {
		lay_out_number(enc, arg, offset, bit_offset);
	}
}

static void lay_out(struct encoder *enc, const struct arg *arg, uint64_t offset, unsigned bit_offset)
{
	const struct type *type = arg->type;
	bool overlaid = enc->overlaid;
	uint64_t base = 0;

	enc->block_has_input |= arg->dir & DIR_IN;
	put_shape(&enc->trailer, arg);
	switch (type->kind) {
	case TYPE_BUFFER:
		if (arg->data && overlaid)
			buf_add(&enc->trailer, arg->data, arg->len);
		else if (arg->data)
			memcpy(enc->block.data + offset, arg->data, arg->len);
		break;
	case TYPE_STRUCT:
		for (size_t i = 0; i < arg->nitems; i++) {
			enc->overlaid = overlaid || field_is_overlaid(type, i);
			lay_out(enc, &arg->items[i], offset + arg_field_offset(arg, i, &base),
				type->group.fields[i].bit_offset);
		}
		enc->overlaid = overlaid;
		break;
	case TYPE_ARRAY:
	case TYPE_UNION:
		for (size_t i = 0; i < arg->nitems; offset += arg_size(&arg->items[i++]))
			lay_out(enc, &arg->items[i], offset, 0);
		break;
	default:
		lay_out_scalar(enc, arg, offset, bit_offset);
	}
}

/* Zeros at the end need no sending where memory is still zero, or where the call only writes. */
static size_t bytes_to_send(const struct encoder *enc, size_t size)
{
	size_t dirty = 0;

	if (enc->block_has_input && enc->block_address + size > enc->mapped_from)
		dirty = size;
	else if (enc->block_has_input && enc->clean_from > enc->block_address)
		dirty = MIN(enc->clean_from - enc->block_address, size);
	for (uint64_t word; size >= dirty + sizeof(word); size -= sizeof(word)) {
		memcpy(&word, enc->block.data + size - sizeof(word), sizeof(word));
		if (word)
			break;
	}
	while (size > dirty && !enc->block.data[size - 1])
		size--;
	return size;
}

static void move_section(struct buf *out, struct section *section)
{
	if (section->count)
		buf_add(out, section->bytes.data, section->bytes.len);
	section->bytes.len = section->count = 0;
}

static void put_block(struct encoder *enc, const struct arg *pointee, size_t size, size_t mark_at)
{
	memset(buf_reserve(&enc->block, size + BLOCK_SLACK), 0, size + BLOCK_SLACK);
	enc->block_has_input = false;
	lay_out(enc, pointee, 0, 0);
	size = bytes_to_send(enc, size);
	if (size) {
		enc->trailer.data[mark_at] = true;
		enc->writes.count++;
		put_byte_and_varint(&enc->writes.bytes, WIRE_WRITE_BYTES, enc->block_address);
		put_varint(&enc->writes.bytes, size);
		buf_add(&enc->writes.bytes, enc->block.data, size);
	}
	enc->writes.count += enc->late_writes.count;
	move_section(&enc->writes.bytes, &enc->late_writes);
}

static void put_pointee(struct encoder *enc, const struct arg *pointer)
{
	const struct arg *pointee = pointer->items;
	uint64_t size = arg_size(pointee);

	enc->block_address = pointer->address;
	buf_putc(&enc->trailer, false);
	if (pointee->type->kind == TYPE_BUFFER && !pointee->data)
		put_shape(&enc->trailer, pointee);
	else
		put_block(enc, pointee, size, enc->trailer.len - 1);
	enc->extent = MAX(enc->extent, pointer->address + size);
	enc->clean_from = MAX(enc->clean_from, enc->extent);
}

/* Follows the pointers met since `first`, each all the way down before the next: the order of struct walk. */
static void put_pointees(struct encoder *enc, size_t first)
{
	for (size_t i = first, end = enc->npointers; i < end; i++) {
		size_t nested = enc->npointers;

		put_pointee(enc, enc->pointers[i]);
		put_pointees(enc, nested);
	}
}

static void put_section(struct buf *out, struct section *section)
{
	put_varint(out, section->count);
	move_section(out, section);
}

static void put_range(struct buf *out, uint64_t address, uint64_t len)
{
	put_varint(out, address);
	put_varint(out, len);
}

static void put_checksums(struct encoder *enc, const struct call *call)
{
	size_t count;
	SCOPED(freep) struct checksum_plan *plans = call_checksums(call, &count);
	struct buf *out = &enc->writes.bytes;

	for (size_t i = 0; i < count; i++) {
		const struct checksum_plan *plan = &plans[i];

		put_byte_and_varint(out, WIRE_WRITE_CHECKSUM, plan->address);
		put_varint(out, plan->pseudo ? plan->protocol + plan->len : 0);
		put_varint(out, plan->pseudo ? 3 : 1);
		put_range(out, plan->start, plan->len);
		if (plan->pseudo) {
			put_range(out, plan->src, plan->address_bytes);
			put_range(out, plan->dst, plan->address_bytes);
		}
	}
	enc->writes.count += count;
	enc->has_checksum = false;
}

/* The wire has one allowance of time, so a call that slows its whole program gets that much itself. */
static void put_call_start(struct buf *out, const struct call *call)
{
	const struct syscall *desc = call->desc;
	const struct call_props *props = &call->props;
	unsigned timeout_ms = MAX(desc->timeout_ms, desc->prog_timeout_ms);

	put_varint(out, desc->number);
	put_varint(out, (props->async ? WIRE_CALL_ASYNC : 0) | (timeout_ms ? WIRE_CALL_TIMEOUT : 0) |
				(props->fail_nth ? WIRE_CALL_FAULT : 0) | (props->rerun ? WIRE_CALL_RERUN : 0) |
				(desc->remote_cover ? WIRE_CALL_REMOTE : 0));
	if (timeout_ms)
		put_varint(out, timeout_ms);
	if (props->fail_nth)
		put_varint(out, props->fail_nth);
	if (props->rerun)
		put_varint(out, props->rerun);
	put_varint(out, call->def);
}

static void put_call(struct encoder *enc, const struct call *call)
{
	const struct syscall *desc = call->desc;
	size_t first_pointer = enc->npointers;

	put_varint(&enc->trailer, desc->id);
	for (size_t i = 0; i < desc->nargs; i++)
		put_argument(enc, &call->args[i]);
	put_pointees(enc, first_pointer);
	if (enc->has_checksum)
		put_checksums(enc, call);
	/* The kernel may write past a buffer whose length is wrong. */
	if (enc->has_wrong_length)
		enc->clean_from = UINT64_MAX;

	put_call_start(&enc->calls, call);
	put_section(&enc->calls, &enc->writes);
	put_section(&enc->calls, &enc->values);
	put_section(&enc->calls, &enc->reads);
}

static void encoder_free(struct encoder *enc)
{
	buf_free(&enc->calls);
	buf_free(&enc->trailer);
	buf_free(&enc->writes.bytes);
	buf_free(&enc->values.bytes);
	buf_free(&enc->reads.bytes);
	buf_free(&enc->late_writes.bytes);
	buf_free(&enc->block);
	free(enc->pointers);
}

size_t prog_encode(const struct prog *prog, struct buf *out)
{
	SCOPED(encoder_free) struct encoder enc = { .mapped_from = UINT64_MAX };
	size_t start = out->len;

	buf_reserve(&enc.calls, USUAL_BYTES);
	buf_reserve(&enc.trailer, USUAL_BYTES);
	buf_reserve(&enc.writes.bytes, USUAL_BYTES);
	for (size_t i = 0; i < prog->ncalls; i++)
		put_call(&enc, prog->calls[i]);
	put_varint(out, prog->ncalls);
	put_varint(out, prog->nvars);
	put_varint(out, enc.extent);
	buf_add(out, enc.calls.data, enc.calls.len);

	size_t board_len = out->len - start;
	uint32_t footer = htole32(board_len);

	buf_add(out, enc.trailer.data, enc.trailer.len);
	buf_add(out, &footer, sizeof(footer));
	return board_len;
}
