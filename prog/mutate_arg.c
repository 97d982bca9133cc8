/* Mutations of one argument of a call. */
#include "prog/gen.h"

#include <string.h>

/* Arrays stop growing here, unless their type asks for more. */
#define ENOUGH_ELEMENTS 32
#define MAX_ATTEMPTS 4

static unsigned buffer_weight(const struct arg *arg)
{
	const struct type *type = arg->type;

	if (arg->dir == DIR_OUT)
		return type->varlen ? 6 : 0;
	if (type->buffer.nvalues)
		return type->buffer.nvalues > 1 ? 16 : 0;
	if (!type_max_len(type))
		return 0;
	return type->buffer.kind == BUFFER_BLOB ? 24 : 10;
}

/* How likely an argument is to be the one that changes. */
static unsigned weight_of(const struct arg *arg)
{
	const struct type *type = arg->type;

	if (type->kind == TYPE_BUFFER)
		return buffer_weight(arg);
	if (type->kind == TYPE_ARRAY)
		return type_has_fixed_count(type) ? 0 : arg->dir == DIR_OUT ? 4 : 12;
	if (arg->dir == DIR_OUT)
		return 0;
	switch (type->kind) {
	case TYPE_INT:
		return !type->integer.ranged || type->integer.max - type->integer.min > 4 ? 20 : 8;
	case TYPE_FLAGS:
		return type->flags.nvalues > 2 ? 20 : 8;
	case TYPE_LEN:
		return arg->pinned ? 10 : 1;
	case TYPE_PROC:
	case TYPE_RESOURCE:
		return 6;
	case TYPE_VMA:
		return 12;
	case TYPE_PTR:
		return !arg->nitems ? 12 : type->optional ? 4 : 1;
	case TYPE_UNION:
		return type->group.nfields > 1 && !type->group.conditional ? 16 : 0;
	default:
		return 0;
	}
}

/* Replaces the argument only once the new one is whole. */
static bool regenerate(struct gen *gen, struct arg *arg, unsigned depth)
{
	struct arg fresh = { .type = arg->type, .dir = arg->dir, .def = arg->def };

	if (!gen_arg(gen, &fresh, depth))
		return false;
	*arg = fresh;
	return true;
}

static uint64_t small_change(struct rng *rng)
{
	uint64_t distance = 1 + gen_skewed(rng, 16);

	return rng_one_in(rng, 2) ? distance : 0 - distance;
}

static uint64_t changed_integer(struct gen *gen, const struct arg *arg)
{
	const struct type *type = arg->type;
	uint64_t roll = rng_below(gen->rng, 100), value;

	if (roll < 55)
		return gen_integer(gen, type);
	if (type->integer.ranged) {
		value = arg->value + small_change(gen->rng) * MAX(type->integer.step, 1);
		return value - type->integer.min <= type->integer.max - type->integer.min ? value
											  : gen_integer(gen, type);
	}
	if (roll < 80)
		value = arg->value + small_change(gen->rng);
	else if (roll < 95)
		value = arg->value ^ 1ULL << gen_skewed(gen->rng, type_bits(type));
	else
		value = roll % 2 ? arg->value << 1 : arg->value >> 1;
	return low_bits(value, type_bits(type));
}

static uint64_t changed_flags(struct gen *gen, const struct arg *arg)
{
	const struct type *type = arg->type;
	uint64_t flag = type->flags.values[rng_below(gen->rng, type->flags.nvalues)];

	if (gen_percent(gen, 3))
		return arg->value ^ 1ULL << rng_below(gen->rng, type_bits(type));
	if (!gen_flags_combine(type) || gen_percent(gen, 25))
		return gen_flags(gen, type);
	return (arg->value & flag) == flag ? arg->value & ~flag : arg->value | flag;
}

static void change_length(struct gen *gen, struct arg *arg)
{
	uint64_t roll = rng_below(gen->rng, 100);

	if (arg->pinned && gen_percent(gen, 70)) {
		arg->pinned = false;
		return;
	}
	arg->pinned = true;
	if (roll < 45)
		arg->value += small_change(gen->rng);
	else if (roll < 75)
		arg->value = rng_below(gen->rng, arg->value);
	else
		arg->value = gen_number(gen->rng, type_bits(arg->type));
	arg->value = low_bits(arg->value, type_bits(arg->type));
}

static void forget_definitions(struct arg *arg)
{
	arg->def = 0;
	for (size_t i = 0; i < arg->nitems; i++)
		forget_definitions(&arg->items[i]);
}

/* Inserts a new element, or a copy of one that is there. */
static bool grow_array(struct gen *gen, struct arg *array, unsigned depth)
{
	size_t at = rng_below(gen->rng, array->nitems + 1ULL);
	struct arg grown = *array, element = arg_blank_item(array, 0);

	if (!arg_make_items(gen->prog, &grown, array->nitems + 1ULL, depth))
		return false;
	if (array->nitems && gen_percent(gen, 30)) {
		element = array->items[rng_below(gen->rng, array->nitems)];
		arg_unshare(gen->prog, &element);
		forget_definitions(&element);
	} else if (!gen_arg(gen, &element, depth + 1)) {
		return false;
	}
	for (size_t i = 0; i < grown.nitems; i++)
		grown.items[i] = i == at ? element : array->items[i - (i > at)];
	*array = grown;
	return true;
}

static bool change_array(struct gen *gen, struct arg *array, unsigned depth)
{
	bool may_grow = array->nitems < MIN(type_max_len(array->type), type_min_len(array->type) + ENOUGH_ELEMENTS);
	bool may_shrink = array->nitems > type_min_len(array->type);

	if (may_grow && (!may_shrink || gen_percent(gen, 60)))
		return grow_array(gen, array, depth);
	if (may_shrink)
		arg_remove_items(array, rng_below(gen->rng, array->nitems), 1);
	return may_shrink;
}

static bool change_option(struct gen *gen, struct arg *arg, unsigned depth)
{
	size_t noptions = arg->type->group.nfields;
	struct arg fresh = *arg;

	fresh.option = (arg->option + 1 + rng_below(gen->rng, noptions - 1)) % noptions;
	if (!gen_items(gen, &fresh, 1, depth))
		return false;
	*arg = fresh;
	return true;
}

static bool change_pointer(struct gen *gen, struct arg *arg, unsigned depth)
{
	if (!arg->nitems || gen_percent(gen, arg->type->optional ? 40 : 70))
		return regenerate(gen, arg, depth) && (arg->nitems || arg->type->optional);
	arg->nitems = 0;
	arg->items = NULL;
	arg->value = arg->type->optional ? 0 : gen_special_pointer(gen);
	return true;
}

/* File names and strings with listed values are never edited, so paths stay where the descriptions put them. */
static bool change_buffer(struct gen *gen, struct arg *arg, unsigned depth)
{
	struct arg old = *arg;

	if (arg->data && arg->type->buffer.compressed)
		return gen_mutate_image(gen, arg);
	if (arg->data && arg->type->buffer.code && gen_percent(gen, 70))
		return gen_code(gen, arg);
	if (arg->data && arg->type->buffer.kind == BUFFER_BLOB && gen_percent(gen, 85))
		return gen_mutate_bytes(gen, arg);
	if (!regenerate(gen, arg, depth))
		return false;
	return arg->len != old.len || (old.data && arg->data && memcmp(arg->data, old.data, old.len) != 0);
}

static bool change_scalar(struct gen *gen, struct arg *arg, unsigned depth)
{
	struct arg old = *arg;

	if (arg->type->kind == TYPE_INT)
		arg->value = changed_integer(gen, arg);
	else if (arg->type->kind == TYPE_FLAGS)
		arg->value = changed_flags(gen, arg);
	else if (arg->type->kind == TYPE_LEN)
		change_length(gen, arg);
	else if (!regenerate(gen, arg, depth))
		return false;
	return arg->value != old.value || arg->pages != old.pages || arg->use != old.use || arg->pinned < old.pinned;
}

static bool change(struct gen *gen, struct arg *arg, unsigned depth)
{
	switch (arg->type->kind) {
	case TYPE_PTR:
		return change_pointer(gen, arg, depth);
	case TYPE_BUFFER:
		return change_buffer(gen, arg, depth);
	case TYPE_ARRAY:
		return change_array(gen, arg, depth);
	case TYPE_UNION:
		return change_option(gen, arg, depth);
	default:
		return change_scalar(gen, arg, depth);
	}
}

/* Also tells gen how large the call is and how deep the argument lies, so that recursive types stay bounded. */
static struct arg *pick_argument(struct gen *gen, const struct call *call, unsigned *depth)
{
	struct arg *chosen = NULL;
	uint64_t total = 0;
	struct walk walk;

	gen->nargs = 0;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		unsigned weight = weight_of(arg);

		gen->nargs++;
		total += weight;
		if (!weight || rng_below(gen->rng, total) >= weight)
			continue;
		chosen = arg;
		*depth = walk.depth;
		gen->pointers = 0;
		for (unsigned level = 1; level <= walk.depth; level++)
			gen->pointers += walk.levels[level].parent->type->kind == TYPE_PTR;
	}
	/* Where a length is all there is to change, a wrong one should still be rare. */
	return chosen && (total > 4 || rng_one_in(gen->rng, 4)) ? chosen : NULL;
}

bool gen_mutate_call(struct gen *gen, struct call *call)
{
	unsigned depth = 0;
	struct arg *arg = pick_argument(gen, call, &depth);
	bool changed = false;

	if (!arg)
		return false;
	for (unsigned attempt = 0; attempt < MAX_ATTEMPTS && !changed; attempt++)
		changed = change(gen, arg, depth);

	/* A wrong length outlives changes to plain values, but not a change of shape. */
	enum type_kind kind = arg->type->kind;

	if (kind == TYPE_VMA || kind == TYPE_PTR || kind == TYPE_BUFFER || kind == TYPE_ARRAY || kind == TYPE_UNION)
		call_unpin_lengths(call);
	gen_settle_call(gen, call);
	return changed;
}

/* Only a struct, or a list of them, holds constants and lengths that nothing else would edit. */
static bool is_worth_squashing(const struct arg *arg)
{
	const struct type *type = arg_has_pointee(arg) && !arg_is_squashed(arg) ? arg->items->type : NULL;

	while (type && type->kind == TYPE_ARRAY)
		type = type->array.elem;
	return type && (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) && type->varlen &&
	       arg->items->dir == DIR_IN;
}

bool gen_squash_call(struct gen *gen, struct call *call)
{
	struct arg *pointer = NULL;
	size_t count = 0;
	unsigned depth = 0;
	struct walk walk;

	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		if (is_worth_squashing(arg) && rng_one_in(gen->rng, ++count)) {
			pointer = arg;
			depth = walk.depth;
		}
	}
	if (!pointer || !arg_squash(gen->prog, pointer, depth))
		return false;

	struct arg *piece = pointer->items->items[rng_below(gen->rng, pointer->items->nitems)].items;

	if (piece->type->kind == TYPE_BUFFER)
		gen_overwrite(gen->rng, piece->data, piece->len);
	/* The size is the same, and lengths that reach inside can no longer be worked out. */
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk))
		arg->pinned = arg->type->kind == TYPE_LEN;
	gen_settle_call(gen, call);
	return true;
}
