/* Where fields lie. GCC follows the same rules on x86_64 and arm64: each integer is aligned to its size. */
#include "sys/compiler.h"

#include <inttypes.h>

/* The next free bit, counted from the struct's start or from the end of its last variable-length field. */
struct cursor {
	uint64_t bit;
	uint64_t unit; /* the byte where the latest bitfield's storage unit starts */
};

static uint64_t free_byte(const struct cursor *cursor)
{
	return roundup(cursor->bit, 8) / 8;
}

/* A bitfield never crosses a boundary of its own type. */
static void place_bitfield(struct cursor *cursor, const struct type *type)
{
	uint64_t unit_bits = 8 * type->size;

	if (cursor->bit % unit_bits + type->bit_len > unit_bits)
		cursor->bit = roundup(cursor->bit, unit_bits);
	cursor->unit = cursor->bit / unit_bits * type->size;
}

/* In a packed struct it starts at the very next bit, so it may need a wider unit than its type. */
static bool place_packed_bitfield(struct cursor *cursor, struct type *type)
{
	uint64_t end = cursor->bit + type->bit_len;

	if (end > 8 * (cursor->unit + type->size))
		cursor->unit = cursor->bit / 8;
	if (end <= 8 * (cursor->unit + type->size))
		return true;
	if (type->size == 8 || type->big_endian)
		return false;
	type->size *= 2;
	return true;
}

static void place_field(struct compiler *compiler, struct group *group, size_t index, bool packed,
			struct cursor *cursor)
{
	struct field *field = &group->fields[index];
	struct type *type = &node_of(field->type)->type;
	struct pos pos = group->decl->members[index].pos;

	if (!type->bit_len) {
		field->offset = roundup(free_byte(cursor), packed ? 1 : type->align);
		cursor->unit = type->varlen ? 0 : field->offset + type->size;
		cursor->bit = 8 * cursor->unit;
		if (type->varlen && !packed && index + 1 < group->nfields &&
		    index + 1 != group->node->type.group.overlay)
			types_reject(compiler, group->node, pos,
				     "'%s' varies in length, so it must come last or the struct must be packed",
				     field->name);
		return;
	}
	if (!packed)
		place_bitfield(cursor, type);
	else if (!place_packed_bitfield(cursor, type))
		types_reject(compiler, group->node, pos, "'%s' spans more bytes than its type has: not supported",
			     field->name);
	field->offset = cursor->unit;
	field->bit_offset = cursor->bit - 8 * cursor->unit;
	cursor->bit += type->bit_len;
}

static bool share_a_unit(const struct field *a, const struct field *b)
{
	return a->type->bit_len && b->type->bit_len && a->offset == b->offset && a->type->size == b->type->size &&
	       a->type->big_endian == b->type->big_endian;
}

/*
 * A big-endian unit fills from its last byte, where GCC's rules would put the next field or the struct's end.
 * So it must start with a bitfield of its own, and be whole.
 */
static void check_big_endian_unit(struct compiler *compiler, struct group *group, size_t index, uint64_t end)
{
	const struct field *field = &group->fields[index], *next = index + 1 < group->nfields ? field + 1 : NULL;
	uint64_t unit_end = field->offset + field->type->size;
	bool starts_well = !field->bit_offset || (index && share_a_unit(field - 1, field));
	bool ends_well = next ? share_a_unit(field, next) || next->offset >= unit_end : end >= unit_end;

	if (!starts_well || !ends_well)
		types_reject(compiler, group->node, group->decl->members[index].pos,
			     "'%s' is big-endian, so bitfields of its type must fill its %" PRIu64 " bytes",
			     field->name, field->type->size);
}

/* Returns the bytes that the fields of its smallest value take. */
static uint64_t layout_struct(struct compiler *compiler, struct group *group, const struct layout_rules *rules)
{
	struct type *type = &group->node->type;
	struct cursor cursor = { 0 };
	uint64_t least_bytes = 0;

	for (size_t i = 0; i < group->nfields; i++) {
		const struct type *field = group->fields[i].type;

		if (i && i == type->group.overlay) {
			type->group.input_tail_size = free_byte(&cursor);
			cursor = (struct cursor){ 0 };
		}
		place_field(compiler, group, i, rules->packed, &cursor);
		type->varlen |= field->varlen;
		type->align = MAX(type->align, rules->packed ? 1 : field->align);
		least_bytes += field->bit_len ? 1 : node_of(field)->least_bytes;
	}
	if (rules->align)
		type->align = rules->align;
	for (size_t i = 0; i < group->nfields; i++)
		if (group->fields[i].type->bit_len && group->fields[i].type->big_endian)
			check_big_endian_unit(compiler, group, i, roundup(free_byte(&cursor), type->align));
	if (type->varlen)
		type->group.tail_size = free_byte(&cursor);
	else
		type->size = MAX(type->group.input_tail_size, free_byte(&cursor));
	return least_bytes;
}

static uint64_t layout_union(struct compiler *compiler, struct group *group, const struct layout_rules *rules)
{
	struct type *type = &group->node->type;
	uint64_t least_bytes = UINT64_MAX;

	type->varlen = rules->varlen;
	for (size_t i = 0; i < group->nfields; i++) {
		const struct type *option = group->fields[i].type;

		if (option->varlen && !rules->varlen)
			types_reject(compiler, group->node, group->decl->members[i].pos,
				     "'%s' varies in length, so the union must be varlen", group->fields[i].name);
		type->align = MAX(type->align, option->align);
		type->size = rules->varlen ? 0 : MAX(type->size, option->size);
		least_bytes = MIN(least_bytes, node_of(option)->least_bytes);
	}
	return least_bytes;
}

void layout_group(struct compiler *compiler, struct group *group)
{
	const struct layout_rules *rules = &group->rules;
	struct node *node = group->node;
	struct type *type = &node->type;
	uint64_t least_bytes = type->kind == TYPE_STRUCT ? layout_struct(compiler, group, rules)
							 : layout_union(compiler, group, rules);

	type->group.tail_align = MAX(rules->align, 1);
	if (!rules->size)
		type->size = roundup(type->size, type->kind == TYPE_STRUCT ? type->align : 1);
	else if (type->varlen)
		types_reject(compiler, node, node->pos, "'%s' varies in length, so it cannot have a size", type->name);
	else if (type->size > rules->size)
		types_reject(compiler, node, node->pos, "'%s' needs %" PRIu64 " bytes, but its size is %" PRIu64,
			     type->name, type->size, rules->size);
	else
		type->size = rules->size;
	types_bound(compiler, node, MAX(least_bytes, type->size));
}

void layout_note(struct compiler *compiler, struct node *node)
{
	if (compiler->open_cycles && node->type.varlen)
		PUSH(compiler->unsettled, compiler->nunsettled, node);
}

/* Returns whether its alignment changed. */
static bool realign(struct compiler *compiler, struct node *node)
{
	struct type *type = &node->type;
	uint64_t before = type->align;

	if (node->unsure || !compiler_spend(compiler, node->pos, node->group ? 16 * node->group->nfields : 1))
		return false;
	if (node->group)
		layout_group(compiler, node->group);
	else
		type->align = (type->kind == TYPE_ARRAY ? type->array.elem : type->group.fields[0].type)->align;
	return type->align != before;
}

/* Alignments only grow, so this ends. */
void layout_settle(struct compiler *compiler)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < compiler->nunsettled; i++)
			changed |= realign(compiler, compiler->unsettled[i]);
	}
	compiler->nunsettled = 0;
}
