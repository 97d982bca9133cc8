/* The invariants of a settled program. */
#include "prog/tree.h"

#include <inttypes.h>

struct checker {
	unsigned nvars;	   /* defined so far */
	unsigned nearlier; /* defined by earlier calls */
	bool used[WIRE_MAX_SLOTS + 1];
	struct error *err;
};

#define broken(checker, ...) error_set((checker)->err, ERROR_INPUT, __VA_ARGS__)

static bool check_def(struct checker *checker, unsigned def)
{
	if (def && (def != ++checker->nvars || def > WIRE_MAX_SLOTS))
		return broken(checker, "variable %u is out of order", def);
	return true;
}

static bool check_resource(struct checker *checker, const struct arg *arg)
{
	if (arg->def && !(arg->dir & DIR_OUT))
		return broken(checker, "an input defines a variable");
	if (arg->def && arg->type->format)
		return broken(checker, "a number in text defines a variable");
	if (arg->use && !(arg->dir & DIR_IN))
		return broken(checker, "an output uses a variable");
	if (arg->use > checker->nearlier)
		return broken(checker, "no earlier call defines variable %u", arg->use);
	if (!arg->use && arg->div)
		return broken(checker, "a literal resource has a divisor");
	checker->used[arg->use] = true;
	return check_def(checker, arg->def);
}

static bool check_vma(struct checker *checker, const struct arg *arg)
{
	if (!arg->pages)
		return is_special_pointer(arg->value) || broken(checker, "a vma has an address but no pages");
	if (arg->address % WIRE_PAGE_SIZE || arg->address >= WIRE_DATA_SIZE ||
	    arg->pages > (WIRE_DATA_SIZE - arg->address) / WIRE_PAGE_SIZE)
		return broken(checker, "a vma is not whole pages of the data area");
	return true;
}

static bool check_buffer(struct checker *checker, const struct arg *arg)
{
	if (!arg->type->varlen && arg->len != arg->type->size)
		return broken(checker, "a buffer of %" PRIu64 " bytes has %" PRIu64, arg->type->size, arg->len);
	if (!arg->data != (arg->dir == DIR_OUT))
		return broken(checker, "a buffer's contents do not match its direction");
	return true;
}

static bool has_right_count(const struct arg *arg)
{
	const struct type *type = arg->type;

	switch (type->kind) {
	case TYPE_PTR:
		return arg->nitems <= 1;
	case TYPE_ARRAY:
		return !type_has_fixed_count(type) || arg->nitems == type->array.min_len;
	case TYPE_STRUCT:
		return arg->nitems == type->group.nfields;
	case TYPE_UNION:
		return arg->nitems == 1 && arg->option < type->group.nfields;
	default:
		return !arg->nitems;
	}
}

static bool check_value(struct checker *checker, const struct arg *arg)
{
	const struct type *type = arg->type;

	if ((type->kind != TYPE_RESOURCE && (arg->def || arg->use)) || (type->kind != TYPE_LEN && arg->pinned))
		return broken(checker, "an argument has a mark that belongs to another kind");
	switch (type->kind) {
	case TYPE_RESOURCE:
		return check_resource(checker, arg);
	case TYPE_VMA:
		return check_vma(checker, arg);
	case TYPE_BUFFER:
		return check_buffer(checker, arg);
	case TYPE_PTR:
		return arg->nitems || is_special_pointer(arg->value) || broken(checker, "a pointer has no pointee");
	case TYPE_PROC:
		return arg->value == PROC_NONE || arg->value < type->proc.per_worker ||
		       broken(checker, "a proc value is out of range");
	default:
		return true;
	}
}

static bool check_arg(struct checker *checker, const struct arg *arg, struct arg blank, unsigned depth)
{
	if (depth >= PROG_MAX_DEPTH)
		return broken(checker, "arguments nest too deeply");
	if (arg->type != blank.type || arg->dir != blank.dir)
		return broken(checker, "an argument has the wrong type or direction");
	if (!has_right_count(arg))
		return broken(checker, "an argument has the wrong number of items");
	if (!check_value(checker, arg))
		return false;
	for (size_t i = 0; i < arg->nitems; i++)
		if (!check_arg(checker, &arg->items[i], arg_is_squashed(arg) ? arg_blank_any() : arg_blank_item(arg, i),
			       depth + 1))
			return false;
	return true;
}

static bool check_call(struct checker *checker, const struct call *call)
{
	struct walk walk;

	checker->nearlier = checker->nvars;
	if (call->def && !call->desc->result)
		return broken(checker, "it has no result to define a variable");
	if (!check_def(checker, call->def))
		return false;
	for (size_t i = 0; i < call->desc->nargs; i++)
		if (!check_arg(checker, &call->args[i], (struct arg){ .type = call->desc->args[i].type, .dir = DIR_IN },
			       0))
			return false;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		if (arg->type->kind == TYPE_LEN && arg->pinned != (arg->value != call_length_at(call, &walk)))
			return broken(checker, "a length is out of date");
		if (call_breaks_condition(call, &walk))
			return broken(checker, "an option does not meet its condition");
	}
	return true;
}

bool prog_validate(const struct prog *prog, struct error *err)
{
	struct checker checker = { .err = err };

	for (size_t i = 0; i < prog->ncalls; i++)
		if (!check_call(&checker, prog->calls[i]))
			return error_prefix(err, "call %zu, %s", i, prog->calls[i]->desc->name);
	if (checker.nvars != prog->nvars)
		return broken(&checker, "%u variables are defined, not %u", checker.nvars, prog->nvars);
	for (unsigned var = 1; var <= checker.nvars; var++)
		if (!checker.used[var])
			return broken(&checker, "variable %u has no use", var);
	return prog_calls_within_limits(prog, err) == prog->ncalls;
}
