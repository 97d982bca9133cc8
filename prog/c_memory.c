#include "prog/c_memory.h"

#include "prog/c_text.h"

#include <inttypes.h>
#include <stdio.h>

struct writer {
	struct buf *out;
	const char *indent;
	const struct c_program *program;
	const struct c_labels *labels;
	size_t next_pointee;
};

static void put_address(struct buf *out, uint64_t offset)
{
	buf_printf(out, "DATA + 0x%" PRIx64, offset);
}

static void put_slot(struct buf *out, const struct c_program *program, const struct c_value *value)
{
	if (!program->slots[value->slot].needs_flag) {
		buf_printf(out, "r%u", value->slot);
		return;
	}
	buf_printf(out, "r%u_made ? (unsigned long)r%u", value->slot, value->slot);
	if (value->div > 1)
		buf_printf(out, " / %" PRIu64 "U", value->div);
	if (value->add)
		buf_printf(out, " + %" PRIu64 "U", value->add);
	buf_printf(out, " : 0x%" PRIx64 "UL", value->number);
}

void c_put_value(struct buf *out, const struct c_program *program, const struct c_value *value)
{
	switch (value->kind) {
	case WIRE_VALUE_CONST:
		c_put_number(out, value->number);
		break;
	case WIRE_VALUE_DATA:
		put_address(out, value->number);
		break;
	case WIRE_VALUE_SLOT:
		put_slot(out, program, value);
		break;
	case WIRE_VALUE_PROC:
		buf_printf(out, "%" PRIu64 "U + %" PRIu64 "U * worker", value->number, value->per_worker);
		break;
	}
}

static void start_statement(const struct writer *w, const char *function, uint64_t offset)
{
	buf_printf(w->out, "%s%s(", w->indent, function);
	put_address(w->out, offset);
	buf_puts(w->out, ", ");
}

static void end_statement(struct buf *out, const struct c_label *label)
{
	buf_puts(out, ");");
	if (label) {
		buf_printf(out, " // %s", label->path);
		if (label->arg)
			c_put_value_names(out, label->arg);
	}
	buf_putc(out, '\n');
}

static const char *format_suffix(unsigned format, char suffix[static 16])
{
	unsigned size = format & ~WIRE_FORMAT_BIG_ENDIAN;

	snprintf(suffix, 16, "%s%u", format & WIRE_FORMAT_BIG_ENDIAN && size > 1 ? "_be" : "", 8 * (size & 0xf));
	return suffix;
}

static void put_number(const struct writer *w, uint64_t offset, unsigned format, const struct c_value *value,
		       const struct c_label *label)
{
	char suffix[16], function[24];

	snprintf(function, sizeof(function), "put%s",
		 format == WIRE_FORMAT_DEC   ? "_decimal"
		 : format == WIRE_FORMAT_HEX ? "_hex"
		 : format == WIRE_FORMAT_OCT ? "_octal"
					     : format_suffix(format, suffix));
	start_statement(w, function, offset);
	c_put_value(w->out, w->program, value);
	end_statement(w->out, label);
}

/* With the string's own terminator where `terminated` is set. */
static void put_bytes(const struct writer *w, uint64_t offset, struct bytes bytes, bool terminated,
		      const struct c_label *label)
{
	char indent[16];

	snprintf(indent, sizeof(indent), "%s\t", w->indent);
	start_statement(w, "put_bytes", offset);
	c_put_string(w->out, indent, bytes.data, bytes.len);
	buf_printf(w->out, ", %zu", bytes.len + terminated);
	end_statement(w->out, label);
}

static struct bytes without_trailing_zeros(struct bytes bytes)
{
	while (bytes.len && !bytes.data[bytes.len - 1])
		bytes.len--;
	return bytes;
}

static bool is_number(const struct c_label *label)
{
	const struct type *type = label->arg ? label->arg->type : NULL;

	if (type && (type->kind == TYPE_BUFFER || type->format))
		return false;
	return label->size <= sizeof(uint64_t) && __builtin_popcountll(label->size) == 1;
}

static bool is_string(const struct c_label *label)
{
	return label->arg && label->arg->type->kind == TYPE_BUFFER && label->arg->type->buffer.kind != BUFFER_BLOB;
}

/* bytes may stop short of the field's end, where the rest is zero. */
static void put_field(const struct writer *w, const struct c_label *label, struct bytes bytes)
{
	bool big_endian = label->arg && label->arg->type->big_endian;
	struct c_value value = { .kind = WIRE_VALUE_CONST };

	if (!is_number(label)) {
		put_bytes(w, label->offset, bytes, is_string(label) && bytes.len < label->size, label);
		return;
	}
	for (size_t i = 0; i < bytes.len; i++)
		value.number |= (uint64_t)bytes.data[i] << 8 * (big_endian ? label->size - 1 - i : i);
	if (label->arg && (label->arg->type->kind == TYPE_PTR || label->arg->type->kind == TYPE_VMA) &&
	    value.number - WIRE_DATA_BASE < WIRE_DATA_SIZE)
		value = (struct c_value){ .kind = WIRE_VALUE_DATA, .number = value.number - WIRE_DATA_BASE };
	put_number(w, label->offset, label->size | (big_endian ? WIRE_FORMAT_BIG_ENDIAN : 0), &value, label);
}

/* The part of a block from offset `from` up to `to`, without its zeros at the end. */
static struct bytes part_of(const struct c_write *block, uint64_t from, uint64_t to)
{
	uint64_t end = MIN(to - block->offset, block->bytes.len), start = MIN(from - block->offset, end);

	return without_trailing_zeros((struct bytes){ block->bytes.data + start, end - start });
}

static void put_unlabelled(const struct writer *w, const struct c_write *block, uint64_t from, uint64_t to)
{
	struct bytes bytes = part_of(block, from, to);

	if (bytes.len)
		put_bytes(w, from, bytes, false, NULL);
}

static const struct c_pointee *take_pointee(struct writer *w, const struct c_write *block)
{
	for (size_t i = w->next_pointee; i < w->labels->npointees; i++) {
		const struct c_pointee *pointee = &w->labels->pointees[i];

		if (pointee->offset == block->offset && arg_size(pointee->arg) >= block->bytes.len) {
			w->next_pointee = i + 1;
			return pointee;
		}
	}
	return NULL;
}

/* Whether the fields that are not zero write every byte of the block. */
static bool fields_fill(const struct c_pointee *pointee, const struct c_write *block)
{
	uint64_t at = block->offset, end = at + block->bytes.len;

	for (size_t i = 0; i < pointee->nlabels && at < end; i++) {
		const struct c_label *label = &pointee->labels[i];
		size_t len = label->offset == at ? part_of(block, at, at + label->size).len : 0;

		if (!len)
			return false;
		at += is_number(label) ? label->size : MIN(len + is_string(label), label->size);
	}
	return at >= end;
}

static void put_block(struct writer *w, const struct c_write *block)
{
	const struct c_pointee *pointee = take_pointee(w, block);
	uint64_t at = block->offset;

	if (!pointee) {
		put_bytes(w, at, block->bytes, false, NULL);
		return;
	}
	if (!fields_fill(pointee, block)) {
		start_statement(w, "clear", at);
		buf_printf(w->out, "%zu", block->bytes.len);
		end_statement(w->out, &(struct c_label){ .path = pointee->path });
	}
	for (size_t i = 0; i < pointee->nlabels; i++) {
		const struct c_label *label = &pointee->labels[i];

		if (label->offset < at)
			continue;
		put_unlabelled(w, block, at, label->offset);
		at = label->offset + label->size;

		struct bytes bytes = part_of(block, label->offset, at);
		if (bytes.len)
			put_field(w, label, bytes);
	}
	put_unlabelled(w, block, at, UINT64_MAX);
}

static void put_checksum(const struct writer *w, const struct c_write *write)
{
	start_statement(w, "put_checksum", write->offset);
	c_put_number(w->out, write->addend);
	for (size_t i = 0; i < write->nranges; i++) {
		buf_puts(w->out, ", OVER(");
		put_address(w->out, write->ranges[i].offset);
		buf_printf(w->out, ", %" PRIu64 ")", write->ranges[i].len);
	}
	if (!write->nranges)
		buf_puts(w->out, ", OVER(DATA, 0)");
	end_statement(w->out, c_labels_find(w->labels, write->offset, DIR_IN));
}

void c_put_writes(struct buf *out, const char *indent, const struct c_program *program, const struct c_call *call,
		  const struct c_labels *labels)
{
	struct writer w = { out, indent, program, labels, 0 };

	for (const struct c_write *write = call->writes; write < call->writes + call->nwrites; write++) {
		switch (write->kind) {
		case WIRE_WRITE_BYTES:
			put_block(&w, write);
			break;
		case WIRE_WRITE_VALUE:
			put_number(&w, write->offset, write->format, &write->value,
				   c_labels_find(labels, write->offset, DIR_IN));
			break;
		case WIRE_WRITE_CHECKSUM:
			put_checksum(&w, write);
			break;
		}
	}
}

void c_put_read(struct buf *out, const struct c_read *read, const struct c_labels *labels)
{
	char suffix[16];

	buf_printf(out, "r%u = get%s(", read->slot, format_suffix(read->format, suffix));
	put_address(out, read->offset);
	end_statement(out, c_labels_find(labels, read->offset, DIR_OUT));
}
