/* if[] on a field. Where its paths lead is checked once every struct is known: see paths.c. */
#include "sys/compiler.h"

struct context {
	struct compiler *compiler;
	struct group *group;
};

static struct condition *new_condition(struct compiler *compiler, enum condition_kind kind)
{
	struct condition *condition = arena_array(&compiler->kept, 1, sizeof(*condition));

	condition->kind = kind;
	return condition;
}

/* In a union's option the first "parent" is the union, whereas a condition's path starts in the union's place. */
static const struct condition *compile_value(const struct context *context, const struct expr *use)
{
	struct compiler *compiler = context->compiler;
	struct condition *value = new_condition(compiler, CONDITION_VALUE);
	const struct expr *first = use->args;
	bool in_union = context->group->decl->kind == DECL_UNION;

	if (use->nargs != 1 || use->colon) {
		types_reject(compiler, context->group->node, use->pos, "expected value[FIELD]");
		return value;
	}
	if (in_union && strcmp(first->text, "parent") == 0) {
		first = first->colon;
		if (!first || strcmp(first->text, "parent") != 0) {
			types_reject(compiler, context->group->node, use->args->pos,
				     "an option cannot depend on its own union: start with parent:parent");
			return value;
		}
	}
	if (paths_compile(compiler, first, context->group->node, &value->path))
		PUSH(compiler->references, compiler->nreferences,
		     ((struct reference){ REFERENCE_VALUE, value->path, use->args->pos, context->group,
					  .from_above = in_union }));
	return value;
}

static const struct condition *compile_expr(const struct context *context, const struct expr *expr, unsigned depth)
{
	static const char *const symbols[] = {
		[CONDITION_EQUAL] = "==", [CONDITION_NOT_EQUAL] = "!=", [CONDITION_AND] = "&", [CONDITION_OR] = "||"
	};
	struct compiler *compiler = context->compiler;

	if (expr->kind == EXPR_NAME && expr->nargs && strcmp(expr->text, "value") == 0)
		return compile_value(context, expr);
	struct condition *condition = new_condition(compiler, CONDITION_NUMBER);

	if (!compiler_spend(compiler, expr->pos, sizeof(*condition))) {
		context->group->node->unsure = true;
	} else if (expr->kind != EXPR_OPERATOR) {
		context->group->node->unsure |=
			!values_number(compiler, expr, &condition->number, &context->group->node->lacks);
	} else if (depth == MAX_NESTING - 2) {
		types_reject(compiler, context->group->node, expr->pos, "nested deeper than the limit of %d",
			     MAX_NESTING);
	} else {
		condition->kind = CONDITION_EQUAL;
		while (strcmp(symbols[condition->kind], expr->text) != 0)
			condition->kind++;
		condition->left = compile_expr(context, &expr->args[0], depth + 1);
		condition->right = compile_expr(context, &expr->args[1], depth + 1);
	}
	return condition;
}

/* Makes the field a union of its value, while the condition holds, and of nothing otherwise. */
static void wrap(struct compiler *compiler, const struct expr *attr, const struct condition *condition,
		 struct field *field)
{
	struct node *wrapper = types_new_node(compiler, attr->pos);
	struct field *options = arena_array(&compiler->kept, 2, sizeof(*options));
	struct condition *unmet = new_condition(compiler, CONDITION_EQUAL);
	const struct expr nothing = { .kind = EXPR_NAME, .pos = attr->pos, .text = "void" };

	unmet->left = condition;
	unmet->right = new_condition(compiler, CONDITION_NUMBER);
	options[0] = (struct field){ "value", field->type, .condition = condition };
	options[1] =
		(struct field){ "void", &types_compile(compiler, &nothing, PLACE_INNER)->type, .condition = unmet };
	wrapper->type.kind = TYPE_UNION;
	wrapper->type.name = "if";
	wrapper->type.varlen = true;
	wrapper->type.align = field->type->align;
	wrapper->type.group = (__typeof__(wrapper->type.group)){ options, 2, .conditional = true };
	types_inherit(wrapper, node_of(field->type));
	layout_note(compiler, wrapper);
	field->type = &wrapper->type;
}

void conditions_compile(struct compiler *compiler, struct group *group, const struct expr *attr, struct field *field)
{
	struct context context = { compiler, group };

	if (attr->nargs != 1 || attr->colon) {
		diag_add(&compiler->diag, attr->pos, "expected if[CONDITION]");
		return;
	}
	const struct condition *condition = compile_expr(&context, attr->args, 0);

	if (field->condition || type_is_conditional(field->type))
		diag_add(&compiler->diag, attr->pos, "the field already has a condition");
	else if (field->type->bit_len)
		diag_add(&compiler->diag, attr->pos, "a bitfield cannot have a condition");
	else if (group->decl->kind == DECL_STRUCT)
		wrap(compiler, attr, condition, field);
	else if (field == &group->fields[group->nfields - 1])
		diag_add(&compiler->diag, attr->pos,
			 "a union's last option has no condition, so that one can be chosen");
	else
		field->condition = condition;
}
