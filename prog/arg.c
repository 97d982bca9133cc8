/* One argument tree: its shape, its size and its default. */
#include "prog/tree.h"

#include <string.h>

/* Far past the data area, yet small enough that no sum over a program overflows. */
#define LARGEST_SIZE (1ULL << 40)

uint64_t arg_field_offset(const struct arg *group, size_t index, uint64_t *base)
{
	if (index == group->type->group.overlay)
		*base = 0;

	uint64_t offset = *base + group->type->group.fields[index].offset;

	if (group->items[index].type->varlen)
		*base = offset + arg_size(&group->items[index]);
	return offset;
}

uint64_t arg_size(const struct arg *arg)
{
	const struct type *type = arg->type;
	uint64_t size = 0;

	if (!type->varlen)
		return MIN(type->size, LARGEST_SIZE);
	if (type->kind == TYPE_BUFFER)
		return arg->len;
	if (type->kind == TYPE_ARRAY && !type->array.elem->varlen)
		return MIN(arg->nitems * MIN(type->array.elem->size, LARGEST_SIZE), LARGEST_SIZE);
	if (type->kind == TYPE_STRUCT) {
		uint64_t inputs = 0;

		for (size_t i = 0; i < arg->nitems; i++) {
			if (i == type->group.overlay)
				inputs = size + type->group.input_tail_size;
			arg_field_offset(arg, i, &size);
		}
		return MIN(round_up(MAX(inputs, size + type->group.tail_size), type->group.tail_align), LARGEST_SIZE);
	}
	for (size_t i = 0; i < arg->nitems; i++)
		size += arg_size(&arg->items[i]);
	return MIN(size, LARGEST_SIZE);
}

uint64_t type_min_len(const struct type *type)
{
	if (type->kind == TYPE_ARRAY)
		return type->array.ranged ? type->array.min_len : 0;
	return !type->varlen ? type->size : type->buffer.ranged ? type->buffer.min_len : 0;
}

uint64_t type_max_len(const struct type *type)
{
	if (type->kind == TYPE_ARRAY)
		return type->array.ranged ? type->array.max_len : UINT64_MAX;
	return !type->varlen ? type->size : type->buffer.ranged ? type->buffer.max_len : UINT64_MAX;
}

struct arg arg_blank_item(const struct arg *parent, size_t index)
{
	const struct type *type = parent->type;

	if (type->kind == TYPE_PTR)
		return (struct arg){ .type = type->ptr.elem, .dir = type->ptr.dir };
	if (type->kind == TYPE_ARRAY)
		return (struct arg){ .type = type->array.elem, .dir = parent->dir };

	const struct field *field = &type->group.fields[type->kind == TYPE_UNION ? parent->option : index];

	return (struct arg){ .type = field->type, .dir = field->dir ? field->dir : parent->dir };
}

bool arg_make_items(struct prog *prog, struct arg *arg, uint64_t count, unsigned depth)
{
	struct arg *items = count && depth + 1 >= PROG_MAX_DEPTH ? NULL : prog_alloc(prog, count, sizeof(*items));

	if (!items)
		return false;
	for (size_t i = 0; i < count; i++)
		items[i] = arg_blank_item(arg, i);
	arg->items = items;
	arg->nitems = count;
	return true;
}

bool arg_resize_buffer(struct prog *prog, struct arg *arg, uint64_t len)
{
	if (len > WIRE_DATA_SIZE)
		return false;
	if (arg->dir != DIR_OUT && (len > arg->len || !arg->data)) {
		uint8_t *data = prog_alloc(prog, len, 1);

		if (!data)
			return false;
		if (arg->data)
			memcpy(data, arg->data, arg->len);
		arg->data = data;
	}
	arg->len = len;
	return true;
}

/* The contents of an input string that has no choice, or NULL. */
static const struct bytes *only_value(const struct arg *buffer)
{
	return buffer->dir != DIR_OUT && buffer->type->buffer.nvalues == 1 ? buffer->type->buffer.values : NULL;
}

static uint64_t default_len(const struct arg *buffer)
{
	return buffer->type->varlen && only_value(buffer) ? only_value(buffer)->len : buffer->type->size;
}

static uint64_t default_value(const struct arg *arg)
{
	switch (arg->type->kind) {
	case TYPE_CONST:
		return arg->type->constant;
	case TYPE_PROC:
		return PROC_NONE;
	case TYPE_RESOURCE:
		return arg->type->resource->values[0];
	case TYPE_BUFFER:
		return default_len(arg);
	case TYPE_UNION:
		/* Of options with conditions, only the last is sure to be allowed. */
		return type_has_conditions(arg->type) ? arg->type->group.nfields - 1 : 0;
	default:
		return 0;
	}
}

static uint64_t default_nitems(const struct type *type)
{
	switch (type->kind) {
	case TYPE_PTR:
		return !type->optional;
	case TYPE_ARRAY:
		return type_has_fixed_count(type) ? type->array.min_len : 0;
	case TYPE_STRUCT:
		return type->group.nfields;
	default:
		return type->kind == TYPE_UNION;
	}
}

bool arg_fill_default(struct prog *prog, struct arg *arg, unsigned depth)
{
	uint64_t nitems = default_nitems(arg->type);

	if (arg->type->kind == TYPE_BUFFER) {
		const struct bytes *value = only_value(arg);

		if (!arg_resize_buffer(prog, arg, default_len(arg)))
			return false;
		if (value && value->len)
			memcpy(arg->data, value->data, MIN(value->len, arg->len));
		return true;
	}
	arg->value = default_value(arg);
	arg->pinned = arg->type->kind == TYPE_LEN;
	if (nitems && !arg_make_items(prog, arg, nitems, depth))
		return false;
	for (size_t i = 0; i < nitems; i++)
		if (!arg_fill_default(prog, &arg->items[i], depth + 1))
			return false;
	return true;
}

static bool has_default_contents(const struct arg *buffer)
{
	const struct bytes *value = only_value(buffer);

	for (size_t i = 0; buffer->data && i < buffer->len; i++)
		if (buffer->data[i] != (value && i < value->len ? value->data[i] : 0))
			return false;
	return true;
}

bool arg_is_default(const struct arg *arg)
{
	if (arg->def || arg->use || arg->value != default_value(arg) || arg->nitems != default_nitems(arg->type))
		return false;
	if (arg->type->kind == TYPE_BUFFER)
		return has_default_contents(arg);
	if (arg->type->kind == TYPE_VMA)
		return !arg->pages;
	/* What a choice with conditions defaults to depends on other fields, so it is always spelled out. */
	if (arg_is_squashed(arg) || type_has_conditions(arg->type))
		return false;
	for (size_t i = 0; i < arg->nitems; i++)
		if (!arg_is_default(&arg->items[i]))
			return false;
	return true;
}

void arg_drop_use(struct arg *arg)
{
	arg->use = 0;
	arg->div = 0;
	arg->value = default_value(arg);
}

void arg_unshare(struct prog *prog, struct arg *arg)
{
	if (arg->nitems) {
		arg->items = arena_memdup(&prog->arena, arg->items, arg->nitems * sizeof(*arg->items));
		for (size_t i = 0; i < arg->nitems; i++)
			if (arg->items[i].items)
				arg_unshare(prog, &arg->items[i]);
	} else if (arg->type->kind == TYPE_BUFFER && arg->data) {
		arg->data = arena_memdup(&prog->arena, arg->data, arg->len);
	}
}

void arg_remove_items(struct arg *array, size_t index, size_t count)
{
	array->nitems -= count;
	memmove(array->items + index, array->items + index + count, (array->nitems - index) * sizeof(*array->items));
}
