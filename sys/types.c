/* From a type as it is written to a struct type: finds what the name stands for, and checks that it suits its place. */
#include "sys/compiler.h"

static const struct builtin *const builtin_tables[] = { integer_builtins, memory_builtins, encoding_builtins };

static const struct builtin *find_builtin(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(builtin_tables); i++)
		for (const struct builtin *builtin = builtin_tables[i]; builtin->name; builtin++)
			if (builtin->name[0] == name[0] && strcmp(builtin->name, name) == 0)
				return builtin;
	return NULL;
}

bool types_is_builtin(const char *name)
{
	return find_builtin(name) != NULL;
}

void types_offer_builtins(struct suggestion *suggestion)
{
	for (size_t i = 0; i < ARRAY_LEN(builtin_tables); i++)
		for (const struct builtin *builtin = builtin_tables[i]; builtin->name; builtin++)
			suggestion_offer(suggestion, builtin->name);
}

struct node *types_new_node(struct compiler *compiler, struct pos pos)
{
	struct node *node = arena_array(&compiler->kept, 1, sizeof(*node));

	*node = (struct node){ .type = { .name = "", .align = 1 }, .pos = pos, .least_bytes = 1 };
	node->unsure = !compiler_spend(compiler, pos, sizeof(*node));
	return node;
}

static struct node *stand_in(struct compiler *compiler, struct pos pos, const char *lacks)
{
	struct node *node = types_new_node(compiler, pos);

	node->unsure = true;
	node->lacks = lacks;
	return node;
}

void types_reject(struct compiler *compiler, struct node *node, struct pos pos, const char *format, ...)
{
	SCOPED(buf_free) struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	diag_add(&compiler->diag, pos, "%s", buf_str(&text));
	node->unsure = true;
}

bool types_inherit(struct node *whole, const struct node *part)
{
	whole->unsure |= part->unsure;
	if (!whole->lacks)
		whole->lacks = part->lacks;
	return !whole->unsure;
}

bool types_bound(struct compiler *compiler, struct node *node, uint64_t least_bytes)
{
	if (least_bytes > MAX_TYPE_BYTES) {
		types_reject(compiler, node, node->pos, "the type is over the limit of %llu MB", MAX_TYPE_BYTES >> 20);
		return false;
	}
	node->least_bytes = MAX(least_bytes, 1);
	return true;
}

enum dir types_direction(const struct expr *expr)
{
	return expr_is(expr, "in") ? DIR_IN : expr_is(expr, "out") ? DIR_OUT : expr_is(expr, "inout") ? DIR_INOUT : 0;
}

/* Any type may end with the argument `opt`. A required argument is never that: len[opt] measures a field. */
static bool take_opt(struct expr *use, size_t required)
{
	if (use->nargs <= required || !expr_is(&use->args[use->nargs - 1], "opt"))
		return false;
	use->nargs--;
	return true;
}

static struct node *compile_builtin(struct compiler *compiler, const struct builtin *builtin, struct expr use,
				    enum place place)
{
	struct node *node = types_new_node(compiler, use.pos);

	node->type.name = builtin->name;
	node->type.optional = take_opt(&use, builtin->min_args);
	if (use.nargs < builtin->min_args || use.nargs > builtin->max_args)
		types_reject(compiler, node, use.pos, "expected %s", builtin->usage);
	else if (use.colon && strncmp(use.text, "int", 3) != 0)
		types_reject(compiler, node, use.colon->pos, "only an integer type takes a width in bits");
	else
		builtin->compile(compiler, &use, place, node);
	return node;
}

static struct node *compile_resource(struct compiler *compiler, struct symbol *symbol, struct pos pos)
{
	symbols_compile_resource(compiler, symbol);
	if (!symbol->sound)
		return stand_in(compiler, pos, symbol->lacks);
	struct node *node = types_new_node(compiler, pos);

	node->type = *symbol->base;
	node->type.kind = TYPE_RESOURCE;
	node->type.name = symbol->resource->name;
	node->type.optional = false;
	node->type.resource = symbol->resource;
	node->least_bytes = node->type.size;
	return node;
}

static struct node *compile_alias(struct compiler *compiler, const struct decl *decl, const struct expr *use,
				  enum place place)
{
	const struct expr *body = templates_expand(compiler, decl, use->args, decl->type);

	if (!body)
		return stand_in(compiler, use->pos, NULL);
	struct expr meant = *body;

	if (use->colon && meant.colon) {
		diag_add(&compiler->diag, use->colon->pos, "'%s' already has a width in bits", decl->name);
		return stand_in(compiler, use->pos, NULL);
	}
	if (use->colon)
		meant.colon = use->colon;
	/* A mistake is blamed on the line that can be changed. */
	if (strcmp(meant.pos.file, PRELUDE_PATH) == 0)
		meant.pos = use->pos;
	return types_compile(compiler, &meant, place);
}

/* As with the built-in types, a call's argument may leave out an integer type that comes last: `offset fileoff`. */
static void supply_base(struct compiler *compiler, const struct decl *decl, struct expr *use)
{
	if (use->nargs + 1 != decl->nparams || !expr_is(&decl->params[use->nargs], "BASE"))
		return;
	struct expr *args = arena_array(&compiler->scratch, decl->nparams, sizeof(*args));

	for (size_t i = 0; i < use->nargs; i++)
		args[i] = use->args[i];
	args[use->nargs++] = (struct expr){ .kind = EXPR_NAME, .pos = use->pos, .text = "intptr" };
	use->args = args;
}

static struct node *compile_declared(struct compiler *compiler, struct expr use, enum place place)
{
	struct symbol *symbol = symbols_find(compiler, &compiler->types, &use);

	if (!symbol || symbol->foreign)
		return stand_in(compiler, use.pos, symbol ? symbol->lacks : NULL);
	const struct decl *decl = symbol->decl;
	bool optional = take_opt(&use, decl->nparams);
	struct node *node;

	if (place == PLACE_ARGUMENT || place == PLACE_FORMATTED)
		supply_base(compiler, decl, &use);
	if (use.nargs != decl->nparams) {
		diag_add(&compiler->diag, use.pos, "'%s' takes %zu argument%s, not %u", decl->name, decl->nparams,
			 decl->nparams == 1 ? "" : "s", use.nargs);
		return stand_in(compiler, use.pos, NULL);
	}
	if (use.colon && decl->kind != DECL_ALIAS) {
		diag_add(&compiler->diag, use.colon->pos, "only an integer type takes a width in bits");
		return stand_in(compiler, use.pos, NULL);
	}
	if (decl->kind == DECL_RESOURCE)
		node = compile_resource(compiler, symbol, use.pos);
	else if (decl->kind == DECL_ALIAS)
		node = compile_alias(compiler, decl, &use, place);
	else if (!(node = groups_compile(compiler, decl, &use)))
		node = stand_in(compiler, use.pos, NULL);
	/* Its uses share a struct or a union, and only a pointer to one can be left out. */
	if (!node->group)
		node->type.optional |= optional;
	return node;
}

static bool suits_place(struct compiler *compiler, const struct type *type, const struct expr *expr, enum place place)
{
	bool in_memory = type->kind == TYPE_BUFFER || type->kind == TYPE_ARRAY || type->kind == TYPE_STRUCT ||
			 type->kind == TYPE_UNION || type->format || type->checksum;

	if (type->bit_len && place != PLACE_FIELD)
		diag_add(&compiler->diag, expr->pos, "only a struct's field can be a bitfield");
	else if (in_memory && place == PLACE_ARGUMENT)
		diag_add(&compiler->diag, expr->pos, "'%s' cannot be a call's argument: pass a pointer to it",
			 expr->text);
	else
		return true;
	return false;
}

struct node *types_compile(struct compiler *compiler, const struct expr *expr, enum place place)
{
	if (expr->kind != EXPR_NAME) {
		diag_add(&compiler->diag, expr->pos, "expected a type");
		return stand_in(compiler, expr->pos, NULL);
	}
	if (!compiler_enter(compiler, expr->pos))
		return stand_in(compiler, expr->pos, NULL);
	const struct builtin *builtin = find_builtin(expr->text);
	struct node *node =
		builtin ? compile_builtin(compiler, builtin, *expr, place) : compile_declared(compiler, *expr, place);

	compiler_leave(compiler);
	return suits_place(compiler, &node->type, expr, place) ? node : stand_in(compiler, expr->pos, NULL);
}

void types_compile_targets(struct compiler *compiler)
{
	while (compiler->npending) {
		struct pending_target pending = compiler->pending[--compiler->npending];

		compiler->nesting = pending.nesting;
		pending.pointer->type.ptr.elem = &types_compile(compiler, pending.target, PLACE_INNER)->type;
	}
	compiler->nesting = 0;
}
