/* The names that descriptions declare. All files share them, in any order. Types and flags have a table each. */
#include "sys/compiler.h"

static void check_params(struct compiler *compiler, const struct decl *decl)
{
	for (size_t i = 0; i < decl->nparams; i++) {
		const struct expr *param = &decl->params[i];

		if (i == MAX_TEMPLATE_PARAMS) {
			diag_add(&compiler->diag, param->pos, "over the limit of %d parameters", MAX_TEMPLATE_PARAMS);
			return;
		}
		if (!expr_is_word(param))
			diag_add(&compiler->diag, param->pos, "expected a parameter's name");
		for (size_t j = 0; j < i; j++)
			if (expr_is(&decl->params[j], param->text))
				diag_add(&compiler->diag, param->pos, "there are two parameters named '%s'",
					 param->text);
	}
}

static void declare(struct compiler *compiler, struct names *table, const struct decl *decl, bool foreign)
{
	struct symbol *symbol = arena_array(&compiler->scratch, 1, sizeof(*symbol));

	*symbol = (struct symbol){ .decl = decl, .foreign = foreign, .lacks = foreign ? decl->name : NULL };
	const struct symbol *first = names_add(table, decl->name, symbol);

	if (foreign || table == &compiler->broken)
		return;
	if (first->decl == decl && (table != &compiler->types || !types_is_builtin(decl->name)))
		check_params(compiler, decl);
	else if (first->decl == decl || strcmp(first->decl->pos.file, PRELUDE_PATH) == 0)
		diag_add(&compiler->diag, decl->pos, "'%s' is a built-in type", decl->name);
	else
		diag_add(&compiler->diag, decl->pos, "'%s' is already declared at %s:%u", decl->name,
			 first->decl->pos.file, first->decl->pos.line);
}

static struct names *table_for(struct compiler *compiler, const struct decl *decl)
{
	switch (decl->kind) {
	case DECL_RESOURCE:
	case DECL_ALIAS:
	case DECL_STRUCT:
	case DECL_UNION:
		return &compiler->types;
	case DECL_FLAGS:
		return &compiler->flags;
	case DECL_BROKEN:
		return &compiler->broken;
	default:
		return NULL;
	}
}

static void declare_files(struct compiler *compiler, bool foreign)
{
	for (size_t i = 0; i < compiler->nfiles; i++) {
		const struct description *file = &compiler->files[i];

		for (size_t j = 0; file->excluded[compiler->arch] == foreign && j < file->ndecls; j++) {
			const struct decl *decl = &file->decls[j];
			struct names *table = table_for(compiler, decl);

			/* Flags named _ only list constants to extract, and may repeat. */
			if (table == &compiler->flags && strcmp(decl->name, "_") == 0 && !foreign)
				values_compile_flags(compiler, &(struct symbol){ .decl = decl });
			else if (table)
				declare(compiler, table, decl, foreign);
		}
	}
}

static bool is_own_resource(const struct symbol *symbol)
{
	return symbol->decl->kind == DECL_RESOURCE && !symbol->foreign;
}

static void number_resources(struct compiler *compiler)
{
	size_t count = 0;

	for (size_t i = 0; i < compiler->types.count; i++)
		count += is_own_resource(compiler->types.entries[i].value);
	compiler->resources = arena_array(&compiler->kept, count, sizeof(*compiler->resources));
	for (size_t i = 0; i < compiler->types.count; i++) {
		struct symbol *symbol = compiler->types.entries[i].value;

		if (!is_own_resource(symbol))
			continue;
		if (compiler->nresources == MAX_RESOURCES)
			diag_add(&compiler->diag, symbol->decl->pos, "over the limit of %d resources", MAX_RESOURCES);
		symbol->resource = &compiler->resources[compiler->nresources];
		symbol->resource->id = compiler->nresources++;
		symbol->resource->name = arena_strdup(&compiler->kept, symbol->decl->name);
	}
}

/* A driver's description may derive its resource from fd, and still load without the others. */
static void supply_fd(struct compiler *compiler)
{
	static const struct expr base = { EXPR_NAME, .pos = { PRELUDE_PATH, 1, 1 }, "int32" };
	static const struct expr none = { EXPR_NUMBER, .pos = { PRELUDE_PATH, 1, 1 }, "", UINT64_MAX };
	static const struct decl fd = { DECL_RESOURCE, { PRELUDE_PATH, 1, 1 }, "fd", .type = &base, &none, 1 };

	if (names_find(&compiler->types, fd.name) || names_find(&compiler->broken, fd.name))
		return;
	for (size_t i = 0; i < compiler->types.count; i++) {
		const struct decl *decl = ((const struct symbol *)compiler->types.entries[i].value)->decl;

		if (decl->kind == DECL_RESOURCE && expr_is(decl->type, fd.name)) {
			declare(compiler, &compiler->types, &fd, false);
			return;
		}
	}
}

/* Another architecture's files fill in only the names that are still free. Whatever uses those is left out. */
void symbols_declare(struct compiler *compiler)
{
	declare_files(compiler, false);
	declare_files(compiler, true);
	supply_fd(compiler);
	number_resources(compiler);
}

struct symbol *symbols_find(struct compiler *compiler, const struct names *table, const struct expr *name)
{
	bool wants_type = table == &compiler->types;
	struct symbol *symbol = names_find(table, name->text);
	struct suggestion suggestion = { .word = name->text };

	if (symbol || names_find(&compiler->broken, name->text))
		return symbol;
	if (wants_type && names_find(&compiler->flags, name->text)) {
		diag_add(&compiler->diag, name->pos, "'%s' names flags, not a type: use flags[] or string[]",
			 name->text);
		return NULL;
	}
	if (!compiler_spend(compiler, name->pos, SUGGESTION_WORK * table->count))
		return NULL;
	if (wants_type)
		types_offer_builtins(&suggestion);
	suggestion_offer_names(&suggestion, table);
	diag_unknown(&compiler->diag, name->pos, wants_type ? "type" : "flags", &suggestion);
	return NULL;
}

static void set_special_values(struct compiler *compiler, const struct decl *decl, struct resource *resource)
{
	const struct resource *parent = resource->parent;
	size_t count = parent ? parent->nvalues : 0, room = count + decl->nvalues + 1;

	if (!compiler_spend(compiler, decl->pos, room * sizeof(uint64_t)))
		return;
	uint64_t *values = arena_array(&compiler->kept, room, sizeof(*values));

	if (count)
		memcpy(values, parent->values, count * sizeof(*values));
	for (size_t i = 0; i < decl->nvalues; i++) {
		const char *lacks = NULL;

		count += values_number(compiler, &decl->values[i], &values[count], &lacks);
	}
	resource->values = values;
	resource->nvalues = MAX(count, 1);
}

static bool is_plain_integer(const struct type *type)
{
	return type->kind == TYPE_INT && !type->integer.ranged && !type->format;
}

void symbols_compile_resource(struct compiler *compiler, struct symbol *symbol)
{
	const struct decl *decl = symbol->decl;

	if (symbol->progress == IN_PROGRESS)
		diag_add(&compiler->diag, decl->pos, "resource '%s' is based on itself", decl->name);
	if (symbol->progress != NOT_STARTED)
		return;
	symbol->progress = IN_PROGRESS;
	const struct node *base = types_compile(compiler, decl->type, PLACE_INNER);
	unsigned ancestors = 0;

	symbol->progress = FINISHED;
	symbol->base = &base->type;
	symbol->lacks = base->lacks;
	if (!base->unsure && base->type.kind == TYPE_RESOURCE && !base->type.format)
		symbol->resource->parent = base->type.resource;
	set_special_values(compiler, decl, symbol->resource);
	for (const struct resource *above = symbol->resource->parent; above; above = above->parent)
		ancestors++;
	if (ancestors >= MAX_NESTING)
		diag_add(&compiler->diag, decl->pos, "nested deeper than the limit of %d", MAX_NESTING);
	else if (!base->unsure && !ancestors && !is_plain_integer(&base->type))
		diag_add(&compiler->diag, decl->type->pos,
			 "a resource is based on a plain integer or another resource");
	else
		symbol->sound = !base->unsure;
}

void symbols_compile(struct compiler *compiler)
{
	for (size_t i = 0; i < compiler->flags.count; i++)
		values_compile_flags(compiler, compiler->flags.entries[i].value);
	for (size_t i = 0; i < compiler->types.count; i++) {
		struct symbol *symbol = compiler->types.entries[i].value;
		struct expr use = { .kind = EXPR_NAME, .pos = symbol->decl->pos, .text = symbol->decl->name };

		/* A template means nothing until it has arguments. */
		if (symbol->decl->nparams || types_is_builtin(use.text))
			continue;
		const struct node *node = types_compile(compiler, &use, PLACE_FIELD);

		if (symbol->decl->kind == DECL_ALIAS)
			symbol->base = &node->type;
	}
}
