#include "prog/vary.h"

#include "prog/tree.h"

#include <stdio.h>

static bool is_variable(const struct arg *arg)
{
	if (arg->dir == DIR_OUT)
		return false;
	switch (arg->type->kind) {
	case TYPE_INT:
	case TYPE_FLAGS:
		return true;
	case TYPE_LEN:
		return arg->pinned;
	case TYPE_RESOURCE:
		return arg->use;
	case TYPE_BUFFER:
		return arg->data && arg->len && !arg->type->buffer.compressed;
	default:
		return false;
	}
}

static void name_latest(const struct call *call, const struct walk *walk, struct buf *name)
{
	for (unsigned depth = 0; depth <= walk->depth; depth++) {
		const struct arg *parent = walk->levels[depth].parent;
		size_t index = walk->levels[depth].next - 1 - (parent ? parent->items : call->args);

		if (!parent)
			buf_puts(name, call->desc->args[index].name);
		else if (parent->type->kind == TYPE_ARRAY)
			buf_printf(name, "[%zu]", index);
		else if (parent->type->kind != TYPE_PTR)
			buf_printf(name, ".%s",
				   parent->type->group.fields[parent->type->kind == TYPE_UNION ? parent->option : index]
					   .name);
	}
}

struct variable *prog_variables(const struct prog *prog, size_t call, size_t *count)
{
	struct variable *variables = NULL;
	size_t position = 0;
	struct walk walk;

	*count = 0;
	for (struct arg *arg = walk_first(&walk, prog->calls[call]); arg; arg = walk_next(&walk), position++) {
		if (!is_variable(arg))
			continue;
		bool is_buffer = arg->type->kind == TYPE_BUFFER;
		struct variable variable = { call, position, .nbytes = is_buffer ? arg->len : 0, .value = arg->value,
					     .is_resource = arg->type->kind == TYPE_RESOURCE };
		SCOPED(buf_free) struct buf name = { 0 };

		name_latest(prog->calls[call], &walk, &name);
		snprintf(variable.name, sizeof(variable.name), "%s", buf_str(&name));
		PUSH(variables, *count, variable);
	}
	return variables;
}

static bool vary(struct arg *arg, size_t offset, size_t len, bool invert)
{
	bool changed = invert;

	if (arg->type->kind == TYPE_RESOURCE) {
		arg_drop_use(arg);
	} else if (arg->type->kind == TYPE_BUFFER) {
		for (size_t i = offset; i < offset + len; i++) {
			changed |= arg->data[i] != 0;
			arg->data[i] = invert ? ~arg->data[i] : 0;
		}
	} else {
		changed |= arg->value != 0;
		arg->value = invert ? ~arg->value & UINT64_MAX >> (64 - type_bits(arg->type)) : 0;
	}
	return changed;
}

struct prog *prog_vary(const struct prog *prog, const struct variable *variable, size_t offset, size_t len, bool invert)
{
	struct prog *copy = prog_clone(prog);
	struct call *call = copy->calls[variable->call];
	struct walk walk;
	struct arg *arg = walk_first(&walk, call);
	struct error too_large;

	for (size_t i = 0; i < variable->arg; i++)
		arg = walk_next(&walk);
	if (vary(arg, offset, len, invert)) {
		call->harmless = false;
		call_settle(copy, call);
		prog_settle_vars(copy);
		prog_place_rest(copy);
		if (!call_is_harmful(call) && prog_calls_within_limits(copy, &too_large) == copy->ncalls)
			return copy;
	}
	prog_free(copy);
	return NULL;
}
