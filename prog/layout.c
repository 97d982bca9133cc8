#include "prog/layout.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void visit_leaves(struct leaf at, void (*visit)(void *, const struct leaf *), void *ctx)
{
	const struct arg *arg = at.arg;
	const struct type *type = arg->type;
	uint64_t base = 0;

	if (type->kind == TYPE_STRUCT) {
		for (size_t i = 0; i < arg->nitems; i++)
			visit_leaves((struct leaf){ &arg->items[i], at.offset + arg_field_offset(arg, i, &base),
						    type->group.fields[i].bit_offset,
						    at.overlaid || field_is_overlaid(type, i) },
				     visit, ctx);
	} else if (type->kind == TYPE_ARRAY || type->kind == TYPE_UNION) {
		for (size_t i = 0; i < arg->nitems; base += arg_size(&arg->items[i++]))
			visit_leaves((struct leaf){ &arg->items[i], at.offset + base, 0, at.overlaid }, visit, ctx);
	} else {
		visit(ctx, &at);
	}
}

void arg_visit_leaves(const struct arg *pointee, void (*visit)(void *ctx, const struct leaf *leaf), void *ctx)
{
	visit_leaves((struct leaf){ .arg = pointee }, visit, ctx);
}

void format_number(const struct type *type, uint64_t value, char text[FORMATTED_NUMBER_BYTES])
{
	if (type->format == FORMAT_DEC)
		snprintf(text, FORMATTED_NUMBER_BYTES, "%020" PRIu64, value);
	else if (type->format == FORMAT_HEX)
		snprintf(text, FORMATTED_NUMBER_BYTES, "0x%016" PRIx64, value);
	else
		snprintf(text, FORMATTED_NUMBER_BYTES, "%023" PRIo64, value);
}

void leaf_store(const struct leaf *leaf, uint8_t *block)
{
	const struct arg *arg = leaf->arg;
	const struct type *type = arg->type;
	char text[FORMATTED_NUMBER_BYTES];
	uint64_t word;

	if (leaf->overlaid || arg->use || (type->kind == TYPE_RESOURCE && arg->dir == DIR_OUT))
		return;
	block += leaf->offset;
	if (type->kind == TYPE_BUFFER) {
		if (arg->data)
			memcpy(block, arg->data, arg->len);
	} else if (type->format) {
		format_number(type, arg_number(arg), text);
		memcpy(block, text, type->size);
	} else {
		memcpy(&word, block, sizeof(word));
		word |= htole64(in_byte_order(type, low_bits(arg_number(arg), type_bits(type)) << leaf->bit_offset));
		memcpy(block, &word, sizeof(word));
	}
}

static void store_leaf(void *block, const struct leaf *leaf)
{
	leaf_store(leaf, block);
}

void arg_store(const struct arg *pointee, uint8_t *block)
{
	arg_visit_leaves(pointee, store_leaf, block);
}
