/* Paths from one argument to another, and the values of len, bytesize, bitsize and offsetof arguments. */
#include "prog/tree.h"

#include <string.h>

/* Where a path has led so far. */
struct target {
	const struct arg *arg;	  /* NULL behind a null pointer, or in an option that was not chosen */
	const struct arg *holder; /* the struct that has arg as a field, or NULL */
};

/* Through pointers, and into a conditional field that is present. `pointer` gets the last pointer passed. */
static const struct arg *content_of(const struct arg *arg, const struct arg **pointer)
{
	while (arg && (arg->type->kind == TYPE_PTR || type_is_conditional(arg->type))) {
		if (pointer && arg->type->kind == TYPE_PTR)
			*pointer = arg;
		arg = arg->nitems ? arg->items : NULL;
	}
	return arg;
}

static bool is_group(const struct arg *arg)
{
	return arg->type->kind == TYPE_STRUCT || (arg->type->kind == TYPE_UNION && !arg->type->group.conditional);
}

static struct target find_argument(const struct call *call, const char *name)
{
	for (size_t i = 0; i < call->desc->nargs; i++)
		if (strcmp(call->desc->args[i].name, name) == 0)
			return (struct target){ &call->args[i], NULL };
	return (struct target){ 0 };
}

static struct target find_field(const struct arg *group, const char *name)
{
	if (!group || !is_group(group))
		return (struct target){ 0 };

	const struct field *fields = group->type->group.fields;

	if (group->type->kind == TYPE_UNION)
		return (struct target){ strcmp(fields[group->option].name, name) == 0 ? group->items : NULL, NULL };
	for (size_t i = 0; i < group->nitems; i++)
		if (strcmp(fields[i].name, name) == 0)
			return (struct target){ &group->items[i], group };
	return (struct target){ 0 };
}

/* The nearest level at or above this one whose parent is a struct or union, or 0 for the call itself. */
static unsigned group_level(const struct walk *walk, unsigned level)
{
	while (level && !is_group(walk->levels[level].parent))
		level--;
	return level;
}

/* A sibling comes first, then an enclosing struct of that name. */
static struct target find_start(const struct call *call, const struct walk *walk, const char *name)
{
	unsigned level = group_level(walk, walk->depth);
	struct target target = level ? find_field(walk->levels[level].parent, name) : find_argument(call, name);

	for (; level && !target.arg; level = group_level(walk, level - 1))
		if (strcmp(walk->levels[level].parent->type->name, name) == 0)
			target.arg = walk->levels[level].parent;
	return target;
}

static struct target follow_path(const struct call *call, const struct walk *walk, const char *const *path,
				 size_t npath)
{
	struct target target = { 0 };
	size_t step = 0;

	if (npath > 1 && strcmp(path[0], "syscall") == 0) {
		target = find_argument(call, path[1]);
		step = 2;
	} else if (strcmp(path[0], "parent") == 0) {
		unsigned level = walk->depth + 1;

		for (; level && step < npath && strcmp(path[step], "parent") == 0; step++) {
			level = group_level(walk, level - 1);
			target.arg = walk->levels[level].parent;
		}
	} else {
		target = find_start(call, walk, path[step++]);
	}
	for (; step < npath; step++)
		target = find_field(content_of(target.arg, NULL), path[step]);
	return target;
}

const struct arg *call_arg_at_path(const struct call *call, const struct walk *walk, struct path path)
{
	return content_of(follow_path(call, walk, path.steps, path.nsteps).arg, NULL);
}

/* Untyped bytes count as the elements that they stand for, where those are all of one size. */
static uint64_t count_elements(const struct arg *array, const struct arg *pointer)
{
	if (array->type != &any_type || !pointer)
		return array->nitems;

	const struct type *type = pointer->type->ptr.elem;

	return arg_size(array) / (type->kind == TYPE_ARRAY ? MAX(type->array.elem->size, 1) : 1);
}

static uint64_t offset_in_holder(struct target target)
{
	uint64_t base = 0, offset = 0;

	for (size_t i = 0; target.holder && &target.holder->items[i] <= target.arg; i++)
		offset = arg_field_offset(target.holder, i, &base);
	return offset;
}

uint64_t call_length_at(const struct call *call, const struct walk *walk)
{
	const struct type *type = walk->latest->type;
	struct target target = follow_path(call, walk, type->len.path, type->len.npath);
	const struct arg *pointer = NULL, *arg = content_of(target.arg, &pointer);

	if (type->len.unit == LEN_OFFSET)
		return offset_in_holder(target);
	if (!arg)
		return 0;
	if (type->len.unit == LEN_ELEMENTS && arg->type->kind == TYPE_ARRAY)
		return count_elements(arg, pointer);

	uint64_t bytes = arg->type->kind == TYPE_VMA ? arg->pages * WIRE_PAGE_SIZE : arg_size(arg);

	if (type->len.unit == LEN_BITS)
		return 8 * bytes;
	return type->len.unit == LEN_BYTES && type->len.divisor ? bytes / type->len.divisor : bytes;
}

bool call_update_lengths(struct call *call)
{
	bool broken = false;
	struct walk walk;

	call->harmless = false;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		broken = broken || call_breaks_condition(call, &walk);
		if (arg->type->kind != TYPE_LEN)
			continue;
		uint64_t right = call_length_at(call, &walk);

		if (!arg->pinned)
			arg->value = right;
		arg->pinned = arg->value != right;
	}
	return broken;
}

void call_unpin_lengths(struct call *call)
{
	struct walk walk;

	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk))
		arg->pinned = false;
}
