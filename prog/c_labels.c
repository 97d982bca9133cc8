#include "prog/c_labels.h"

#include "prog/c_text.h"

#include <inttypes.h>
#include <string.h>

/* A longer path keeps its end. */
#define MAX_PATH_BYTES 72

struct collector {
	struct c_labels *labels;
	struct buf path;
};

static const char *keep_path(struct collector *col)
{
	const char *path = buf_str(&col->path);
	size_t len = MIN(col->path.len, MAX_PATH_BYTES);
	char *kept = arena_strndup(&col->labels->arena, path + col->path.len - len, len);

	if (len < col->path.len)
		memset(kept, '.', 3);
	return kept;
}

static void add_step(struct buf *path, const struct arg *parent, size_t index)
{
	const struct type *type = parent->type;

	if (type->kind == TYPE_ARRAY) {
		buf_printf(path, "[%zu]", index);
	} else if (type->kind == TYPE_STRUCT || !type->group.conditional) {
		buf_putc(path, '.');
		c_put_name(path, type->group.fields[type->kind == TYPE_UNION ? parent->option : index].name);
	}
}

/* Bitfields that share a byte become one label, which spells out their values. */
static void add_bitfield(struct collector *col, struct c_pointee *pointee, const struct arg *arg, uint64_t offset,
			 unsigned bit_offset)
{
	struct c_label *last = pointee->nlabels ? &pointee->labels[pointee->nlabels - 1] : NULL;
	uint64_t first = bit_offset / 8, end = (bit_offset + arg->type->bit_len + 7) / 8;
	uint64_t start = offset + (arg->type->big_endian ? arg->type->size - end : first), stop = start + end - first;
	bool shares = last && !last->arg && start < last->offset + last->size && stop > last->offset;
	SCOPED(buf_free) struct buf text = { 0 };
	const char *path = keep_path(col), *name = strrchr(path, '.');

	if (shares)
		buf_printf(&text, "%s, %s = ", last->path, name ? name + 1 : path);
	else
		buf_printf(&text, "%s = ", path);
	c_put_number(&text, low_bits(arg->value, arg->type->bit_len));
	if (shares) {
		start = MIN(start, last->offset);
		stop = MAX(stop, last->offset + last->size);
		pointee->nlabels--;
	}
	PUSH(pointee->labels, pointee->nlabels,
	     ((struct c_label){ start, stop - start, NULL, arena_strndup(&col->labels->arena, text.data, text.len) }));
}

static void label(struct collector *col, size_t owner, const struct arg *arg, uint64_t offset, unsigned bit_offset)
{
	struct c_labels *labels = col->labels;
	struct c_pointee *pointee = &labels->pointees[owner];
	enum type_kind kind = arg->type->kind;
	size_t path_len = col->path.len;
	uint64_t base = 0;

	if (kind == TYPE_STRUCT || kind == TYPE_ARRAY || kind == TYPE_UNION) {
		for (size_t i = 0; i < arg->nitems; i++, col->path.len = path_len) {
			const struct arg *item = &arg->items[i];

			add_step(&col->path, arg, i);
			if (kind == TYPE_STRUCT) {
				label(col, owner, item, offset + arg_field_offset(arg, i, &base),
				      arg->type->group.fields[i].bit_offset);
			} else {
				label(col, owner, item, offset, 0);
				offset += arg_size(item);
			}
		}
	} else if (arg->type->bit_len) {
		add_bitfield(col, pointee, arg, offset, bit_offset);
	} else if (arg_size(arg)) {
		PUSH(pointee->labels, pointee->nlabels,
		     ((struct c_label){ offset, arg_size(arg), arg, keep_path(col) }));
	}
}

static void follow(struct collector *col, const struct arg *pointer, const char *path)
{
	struct c_labels *labels = col->labels;
	size_t owner = labels->npointees;

	col->path.len = 0;
	buf_puts(&col->path, path);
	PUSH(labels->pointees, labels->npointees,
	     ((struct c_pointee){ .offset = pointer->address, .arg = pointer->items, .path = path }));
	label(col, owner, pointer->items, pointer->address, 0);
	for (size_t i = 0; i < labels->pointees[owner].nlabels; i++) {
		const struct c_label *inner = &labels->pointees[owner].labels[i];

		if (inner->arg && arg_has_pointee(inner->arg))
			follow(col, inner->arg, inner->path);
	}
}

void c_labels_collect(struct c_labels *labels, const struct call *call)
{
	struct collector col = { .labels = labels };

	for (size_t i = 0; i < call->desc->nargs; i++) {
		if (!arg_has_pointee(&call->args[i]))
			continue;
		col.path.len = 0;
		c_put_name(&col.path, call->desc->args[i].name);
		follow(&col, &call->args[i], keep_path(&col));
	}
	buf_free(&col.path);
}

void c_labels_free(struct c_labels *labels)
{
	for (size_t i = 0; i < labels->npointees; i++)
		free(labels->pointees[i].labels);
	free(labels->pointees);
	arena_free(&labels->arena);
}

const struct c_label *c_labels_find(const struct c_labels *labels, uint64_t offset, enum dir dir)
{
	for (size_t i = labels->npointees; i--;) {
		const struct c_pointee *pointee = &labels->pointees[i];

		if (offset < pointee->offset || offset - pointee->offset >= arg_size(pointee->arg))
			continue;
		for (size_t k = pointee->nlabels; k--;) {
			const struct c_label *field = &pointee->labels[k];

			if (field->offset == offset && field->arg && field->arg->dir & dir)
				return field;
		}
	}
	return NULL;
}

static void add_name(struct buf *out, size_t start, const char *name)
{
	buf_puts(out, out->len == start ? " = " : " | ");
	c_put_name(out, name);
}

static bool is_bit(uint64_t value)
{
	return __builtin_popcountll(value) == 1;
}

/* A set such as the flags of open() is mostly single bits. A list of commands is not. */
static bool combines(const struct type *type)
{
	size_t bits = 0;

	for (size_t i = 0; i < type->flags.nvalues; i++)
		bits += is_bit(type->flags.values[i]);
	return type->flags.bitmask || (bits >= 5 && 3 * bits >= 2 * type->flags.nvalues);
}

static void put_flag_names(struct buf *out, const struct type *type, uint64_t value)
{
	unsigned bits = type->format ? 64 : type_bits(type);
	uint64_t left = low_bits(value, bits);
	size_t start = out->len;

	for (size_t i = 0; i < type->flags.nvalues; i++) {
		if (type->flags.names[i] && low_bits(type->flags.values[i], bits) == left) {
			add_name(out, start, type->flags.names[i]);
			return;
		}
	}
	for (size_t i = 0; combines(type) && i < type->flags.nvalues; i++) {
		uint64_t flag = low_bits(type->flags.values[i], bits);

		if (!type->flags.names[i] || !flag || (left & flag) != flag || !(type->flags.bitmask || is_bit(flag)))
			continue;
		add_name(out, start, type->flags.names[i]);
		left &= ~flag;
	}
	if (left && out->len > start)
		buf_printf(out, " | %#" PRIx64, left);
}

void c_put_value_names(struct buf *out, const struct arg *arg)
{
	const struct type *type = arg->type;

	if (type->kind == TYPE_CONST && type->constant_name && arg->value == type->constant)
		add_name(out, out->len, type->constant_name);
	else if (type->kind == TYPE_FLAGS)
		put_flag_names(out, type, arg->value);
}
