/* The options of unions, and the fields of structs, that depend on the values of other fields. */
#include "prog/tree.h"

bool type_has_conditions(const struct type *type)
{
	if (type->kind != TYPE_UNION)
		return false;
	for (size_t i = 0; i < type->group.nfields; i++)
		if (type->group.fields[i].condition)
			return true;
	return false;
}

/* A length may depend on the very choice that it decides, so a condition that reads one leaves the choice open. */
static uint64_t evaluate(const struct call *call, const struct walk *walk, const struct condition *condition,
			 bool *open)
{
	if (condition->kind == CONDITION_NUMBER)
		return condition->number;
	if (condition->kind == CONDITION_VALUE) {
		const struct arg *arg = call_arg_at_path(call, walk, condition->path);

		*open |= arg && arg->type->kind == TYPE_LEN;
		return arg && !arg->use ? arg->value : 0;
	}

	uint64_t left = evaluate(call, walk, condition->left, open);
	uint64_t right = evaluate(call, walk, condition->right, open);

	switch (condition->kind) {
	case CONDITION_EQUAL:
		return left == right;
	case CONDITION_NOT_EQUAL:
		return left != right;
	case CONDITION_AND:
		return left & right;
	default:
		return left || right;
	}
}

bool call_option_is_allowed(const struct call *call, const struct walk *walk, size_t option)
{
	const struct type *type = walk->latest->type;
	/* A conditional field is absent only while its condition fails. */
	bool absent = type->group.conditional && option;
	const struct condition *condition = type->group.fields[absent ? 0 : option].condition;
	bool open = false;

	return !condition || (evaluate(call, walk, condition, &open) != 0) != absent || open;
}

bool call_choose_default(struct prog *prog, const struct call *call, const struct walk *walk)
{
	struct arg *arg = walk->latest, fresh = { .type = arg->type, .dir = arg->dir };

	while (fresh.option + 1 < arg->type->group.nfields && !call_option_is_allowed(call, walk, fresh.option))
		fresh.option++;
	if (!arg_make_items(prog, &fresh, 1, walk->depth) || !arg_fill_default(prog, fresh.items, walk->depth + 1))
		return false;
	*arg = fresh;
	return true;
}

bool call_settle(struct prog *prog, struct call *call)
{
	bool changed = false;
	struct walk walk;

	if (!call_update_lengths(call))
		return false;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk))
		if (call_breaks_condition(call, &walk))
			changed |= call_choose_default(prog, call, &walk);
	if (changed) {
		call_unpin_lengths(call);
		call_update_lengths(call);
	}
	return changed;
}
