/* The built-in types that are memory or point to it: ptr, vma, array, string and void. */
#include "sys/compiler.h"

#include <inttypes.h>

/* Both architectures are 64-bit, so ptr64 and vma64 are other names for ptr and vma. */
static void set_address(struct node *node, enum type_kind kind)
{
	node->type.kind = kind;
	node->type.size = node->type.align = node->least_bytes = POINTER_BYTES;
}

static void compile_ptr(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	set_address(node, TYPE_PTR);
	node->type.ptr.dir = types_direction(&use->args[0]);
	if (!node->type.ptr.dir)
		types_reject(compiler, node, use->args[0].pos, "expected a direction: in, out or inout");
	PUSH(compiler->pending, compiler->npending,
	     ((struct pending_target){ node, &use->args[1], compiler->nesting }));
}

/* A count, or a range of counts, of at most `limit`. */
static bool count_range(struct compiler *compiler, const struct expr *expr, struct node *node, uint64_t limit,
			uint64_t *min, uint64_t *max)
{
	if (!values_range(compiler, expr, min, max, &node->lacks))
		node->unsure = true;
	else if (MAX(*min, *max) > limit)
		types_reject(compiler, node, expr->pos, "%" PRId64 " is outside the limit of 0 to %" PRIu64,
			     (int64_t)MAX(*min, *max), limit);
	else if (*min > *max)
		types_reject(compiler, node, expr->pos, "the range ends before it starts");
	return !node->unsure;
}

static void compile_vma(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	struct type *type = &node->type;

	set_address(node, TYPE_VMA);
	if (use->nargs &&
	    count_range(compiler, &use->args[0], node, WIRE_DATA_SIZE / WIRE_PAGE_SIZE, &type->vma.min_pages,
			&type->vma.max_pages) &&
	    !type->vma.max_pages)
		types_reject(compiler, node, use->args[0].pos, "a vma needs at least one page");
}

static void fix_buffer_size(struct node *node, uint64_t bytes)
{
	node->type.varlen = false;
	node->type.buffer.ranged = true;
	node->type.size = node->type.buffer.min_len = node->type.buffer.max_len = bytes;
}

static void compile_void(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	node->type.kind = TYPE_BUFFER;
	fix_buffer_size(node, 0);
}

static void compile_array(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	struct type *type = &node->type;
	bool ranged = use->nargs > 1;
	uint64_t min = 0, max = 0;

	if (ranged)
		count_range(compiler, &use->args[1], node, MAX_TYPE_BYTES, &min, &max);
	compiler->open_arrays += !min;
	const struct node *elem = types_compile(compiler, &use->args[0], PLACE_INNER);

	compiler->open_arrays -= !min;
	type->kind = TYPE_ARRAY;
	type->array.elem = &elem->type;
	types_inherit(node, elem);
	if (node->unsure || !types_bound(compiler, node, min * elem->least_bytes))
		return;
	type->align = elem->type.align;
	type->varlen = !ranged || min != max || elem->type.varlen;
	type->size = type->varlen ? 0 : min * elem->type.size;
	if (elem->type.kind == TYPE_INT && elem->type.size == 1 && !elem->type.integer.ranged) {
		type->kind = TYPE_BUFFER;
		type->buffer = (__typeof__(type->buffer)){ .ranged = ranged, .min_len = min, .max_len = max };
	} else {
		type->array = (__typeof__(type->array)){ &elem->type, ranged, min, max };
		layout_note(compiler, node);
	}
}

/* Gives each choice its NUL, and pads it where the string has a size. Choices of one length fix the size. */
static void set_choices(struct compiler *compiler, const struct expr *use, const struct bytes *choices, size_t count,
			struct node *node)
{
	struct type *type = &node->type;
	uint64_t shortest = UINT64_MAX, longest = 0;

	if (!compiler_spend(compiler, use->pos, count * sizeof(*choices)))
		return;
	struct bytes *values = arena_array(&compiler->kept, count, sizeof(*values));

	for (size_t i = 0; i < count; i++) {
		size_t len = choices[i].len + !type->buffer.no_zero;

		if (!type->varlen && len > type->size) {
			types_reject(compiler, node, use->args[1].pos,
				     "a string needs %zu bytes, but the size is %" PRIu64, len, type->size);
			return;
		}
		len = MAX(len, type->size);
		if (!compiler_spend(compiler, use->pos, len))
			return;
		values[i].data = memcpy(arena_array(&compiler->kept, len, 1), choices[i].data, choices[i].len);
		values[i].len = len;
		shortest = MIN(shortest, len);
		longest = MAX(longest, len);
	}
	type->buffer.values = values;
	type->buffer.nvalues = count;
	if (shortest == longest)
		fix_buffer_size(node, longest);
	types_bound(compiler, node, shortest);
}

static void set_string_size(struct compiler *compiler, const struct expr *expr, struct node *node)
{
	uint64_t size = 0;

	if (!values_number(compiler, expr, &size, &node->lacks))
		node->unsure = true;
	else if (!size)
		types_reject(compiler, node, expr->pos, "a string's size cannot be 0");
	else if (types_bound(compiler, node, size))
		fix_buffer_size(node, size);
}

static void compile_string(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	const struct expr *value = use->args;
	const struct symbol *flags;

	node->type.kind = TYPE_BUFFER;
	node->type.varlen = true;
	node->type.buffer.kind = BUFFER_STRING;
	node->type.buffer.no_zero = strcmp(use->text, "stringnoz") == 0;
	if (use->nargs > 1)
		set_string_size(compiler, &use->args[1], node);
	if (!use->nargs)
		return;
	if (expr_is(value, "filename"))
		node->type.buffer.kind = BUFFER_FILENAME;
	else if (value->kind == EXPR_STRING && !value->colon)
		set_choices(compiler, use, &(struct bytes){ (const uint8_t *)value->text, value->number }, 1, node);
	else if (!expr_is_word(value))
		types_reject(compiler, node, value->pos, "expected a string, the name of string flags, or filename");
	else if ((flags = values_find_flags(compiler, value, true, node)))
		set_choices(compiler, use, flags->strings, flags->count, node);
}

const struct builtin memory_builtins[] = {
	{ "ptr", compile_ptr, 2, 2, "ptr[DIRECTION, TYPE]" },
	{ "ptr64", compile_ptr, 2, 2, "ptr64[DIRECTION, TYPE]" },
	{ "vma", compile_vma, 0, 1, "vma or vma[PAGES]" },
	{ "vma64", compile_vma, 0, 1, "vma64 or vma64[PAGES]" },
	{ "array", compile_array, 1, 2, "array[TYPE] or array[TYPE, COUNT]" },
	{ "string", compile_string, 0, 2, "string, string[VALUE] or string[VALUE, SIZE]" },
	{ "stringnoz", compile_string, 0, 2, "stringnoz, stringnoz[VALUE] or stringnoz[VALUE, SIZE]" },
	{ "void", compile_void, 0, 0, "void, with no arguments" },
	{ 0 },
};
