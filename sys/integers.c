/* The built-in types that are integers: intN, const, flags, the lengths and proc. */
#include "base/text.h"
#include "sys/compiler.h"

#include <inttypes.h>

static unsigned bits_of(const struct type *type)
{
	return type->bit_len ? type->bit_len : 8 * type->size;
}

static uint64_t largest(const struct type *type)
{
	return bits_of(type) == 64 ? UINT64_MAX : (1ULL << bits_of(type)) - 1;
}

/* A number fits if it does as either unsigned or signed. */
static bool fits(const struct type *type, uint64_t number)
{
	return number <= largest(type) || ~number <= largest(type) >> 1;
}

static bool check_fit(struct compiler *compiler, struct node *node, struct pos pos, uint64_t number)
{
	if (!node->unsure && !fits(&node->type, number))
		types_reject(compiler, node, pos, "%" PRId64 " does not fit in %u bits", (int64_t)number,
			     bits_of(&node->type));
	return !node->unsure;
}

/* Returns whether the node is still sure. Callers evaluate every argument anyway, for `sys extract` to see. */
static bool number_for(struct compiler *compiler, const struct expr *expr, struct node *node, uint64_t *number)
{
	node->unsure |= !values_number(compiler, expr, number, &node->lacks);
	return !node->unsure;
}

/* A constant that the architecture lacks does not change the shape of an integer, so that can still be laid out. */
static void keep_shape(struct node *node, bool was_unsure)
{
	if (node->lacks)
		node->unsure = was_unsure;
}

static void set_constant(struct compiler *compiler, const struct expr *value, struct node *node)
{
	bool was_unsure = node->unsure;
	uint64_t number = 0;

	node->type.kind = TYPE_CONST;
	if (value->kind == EXPR_NAME)
		node->type.constant_name = values_constant_name(compiler, value);
	if (number_for(compiler, value, node, &number) && check_fit(compiler, node, value->pos, number))
		node->type.constant = number & largest(&node->type);
	keep_shape(node, was_unsure);
}

static void set_flags(struct compiler *compiler, const struct expr *name, struct node *node)
{
	const struct symbol *flags = values_find_flags(compiler, name, false, node);

	node->type.kind = TYPE_FLAGS;
	if (!flags || !compiler_spend(compiler, name->pos, flags->count))
		return;
	node->type.flags.values = flags->numbers;
	node->type.flags.names = flags->names;
	node->type.flags.nvalues = MAX(flags->count, 1);
	node->type.flags.bitmask = flags->bitmask;
	for (size_t i = 0; i < flags->count; i++)
		check_fit(compiler, node, name->pos, flags->numbers[i]);
}

static void set_range(struct compiler *compiler, const struct expr *use, struct node *node)
{
	const struct expr *range = &use->args[0];
	uint64_t min = 0, max = 0, step = 1;

	node->unsure |= !values_range(compiler, range, &min, &max, &node->lacks);
	if (use->nargs > 1)
		number_for(compiler, &use->args[1], node, &step);
	if (!check_fit(compiler, node, range->pos, min) || !check_fit(compiler, node, range->colon->pos, max))
		return;
	/* In 0:-1 the upper end is the type's largest value. */
	if (min <= largest(&node->type))
		max &= largest(&node->type);
	if (min > max && (int64_t)min > (int64_t)max)
		types_reject(compiler, node, range->pos, "the range ends before it starts");
	else if (max - min > largest(&node->type))
		types_reject(compiler, node, range->pos, "the range does not fit in %u bits", bits_of(&node->type));
	else if (!step)
		types_reject(compiler, node, use->args[1].pos, "the step cannot be 0");
	node->type.integer.ranged = true;
	node->type.integer.min = min;
	node->type.integer.max = max;
	node->type.integer.step = step;
}

static void set_width(struct compiler *compiler, const struct expr *width, struct node *node)
{
	uint64_t bits = 0;

	if (!number_for(compiler, width, node, &bits))
		return;
	if (bits < 1 || bits > 8 * node->type.size)
		types_reject(compiler, node, width->pos, "a bitfield of %s has 1 to %" PRIu64 " bits", node->type.name,
			     8 * node->type.size);
	else
		node->type.bit_len = bits;
}

static void set_size(struct node *node, uint64_t bytes)
{
	node->type.size = node->type.align = node->least_bytes = bytes;
}

static void compile_int(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	const struct expr *first = use->args;

	set_size(node,
		 strcmp(use->text, "intptr") == 0 ? POINTER_BYTES : strtoul(use->text + strlen("int"), NULL, 10) / 8);
	node->type.big_endian = text_ends_with(use->text, "be");
	node->type.integer.step = 1;
	if (use->colon)
		set_width(compiler, use->colon, node);
	if (!use->nargs)
		return;
	bool was_unsure = node->unsure;

	if (first->colon) {
		set_range(compiler, use, node);
		keep_shape(node, was_unsure);
	} else if (use->nargs > 1) {
		types_reject(compiler, node, use->args[1].pos, "only a range takes a step");
	} else if (expr_is_word(first) && names_find(&compiler->flags, first->text)) {
		set_flags(compiler, first, node);
	} else {
		set_constant(compiler, first, node);
	}
}

/* Takes the size, byte order and width from the integer type at args[at], which a call's argument may leave out. */
static void set_base(struct compiler *compiler, const struct expr *use, size_t at, enum place place, struct node *node)
{
	set_size(node, POINTER_BYTES);
	if (use->nargs <= at) {
		if (place != PLACE_ARGUMENT && place != PLACE_FORMATTED)
			types_reject(compiler, node, use->pos,
				     "in memory, '%s' needs an integer type as its last argument", use->text);
		return;
	}
	const struct node *base = types_compile(compiler, &use->args[at], PLACE_FIELD);

	if (!types_inherit(node, base))
		return;
	if (base->type.kind != TYPE_INT || base->type.format) {
		types_reject(compiler, node, use->args[at].pos, "expected an integer type, such as int32");
		return;
	}
	set_size(node, base->type.size);
	node->type.big_endian = base->type.big_endian;
	node->type.bit_len = base->type.bit_len;
}

static void compile_const(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	set_base(compiler, use, 1, place, node);
	set_constant(compiler, &use->args[0], node);
}

static void compile_flags(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	set_base(compiler, use, 1, place, node);
	set_flags(compiler, &use->args[0], node);
}

static void compile_len(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	struct type *type = &node->type;
	struct path path = { 0 };

	set_base(compiler, use, 1, place, node);
	type->kind = TYPE_LEN;
	type->len.divisor = 1;
	if (text_starts_with(use->text, "bytesize")) {
		type->len.unit = LEN_BYTES;
		type->len.divisor = MAX(strtoul(use->text + strlen("bytesize"), NULL, 10), 1);
	} else if (strcmp(use->text, "bitsize") == 0) {
		type->len.unit = LEN_BITS;
	} else if (strcmp(use->text, "offsetof") == 0) {
		type->len.unit = LEN_OFFSET;
	}
	node->pos = use->args[0].pos;
	paths_compile(compiler, &use->args[0], node, &path);
	type->len.path = path.steps;
	type->len.npath = path.nsteps;
}

static void compile_proc(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	struct type *type = &node->type;

	set_base(compiler, use, 2, place, node);
	type->kind = TYPE_PROC;
	number_for(compiler, &use->args[0], node, &type->proc.start);
	if (!number_for(compiler, &use->args[1], node, &type->proc.per_worker))
		return;
	if (!type->proc.per_worker)
		types_reject(compiler, node, use->args[1].pos, "each worker needs at least one value");
	else if (type->proc.start + (unsigned __int128)type->proc.per_worker * WIRE_MAX_WORKERS - 1 > largest(type))
		types_reject(compiler, node, use->args[0].pos, "the values of %d workers do not fit in %u bits",
			     WIRE_MAX_WORKERS, bits_of(type));
}

#define INT(name) name, compile_int, 0, 2, name ", " name "[MIN:MAX, STEP], " name "[VALUE] or " name "[FLAGS]"
#define LEN(name) name, compile_len, 1, 2, name "[FIELD, INT]"

const struct builtin integer_builtins[] = {
	{ INT("int8") },
	{ INT("int16") },
	{ INT("int32") },
	{ INT("int64") },
	{ INT("intptr") },
	{ INT("int16be") },
	{ INT("int32be") },
	{ INT("int64be") },
	{ "const", compile_const, 1, 2, "const[VALUE, INT]" },
	{ "flags", compile_flags, 1, 2, "flags[FLAGS, INT]" },
	{ "proc", compile_proc, 2, 3, "proc[START, PER_WORKER, INT]" },
	{ LEN("len") },
	{ LEN("bytesize") },
	{ LEN("bytesize1") },
	{ LEN("bytesize2") },
	{ LEN("bytesize4") },
	{ LEN("bytesize8") },
	{ LEN("bitsize") },
	{ LEN("offsetof") },
	{ 0 },
};
