/* Numbers, constants and flags. */
#include "sys/compiler.h"

static void reject_constant(struct compiler *compiler, const struct expr *name)
{
	struct suggestion suggestion = { .word = name->text };

	if (names_find(&compiler->broken, name->text))
		return;
	if (names_find(&compiler->types, name->text) || names_find(&compiler->flags, name->text) ||
	    types_is_builtin(name->text)) {
		diag_add(&compiler->diag, name->pos, "expected a number or a constant, not '%s'", name->text);
		return;
	}
	if (!compiler_spend(compiler, name->pos, SUGGESTION_WORK * (compiler->consts.count + compiler->flags.count)))
		return;
	suggestion_offer_names(&suggestion, &compiler->consts);
	suggestion_offer_names(&suggestion, &compiler->flags);
	diag_add(&compiler->diag, name->pos, "no .const file has '%s' for %s: run `labfuzz sys extract`%s", name->text,
		 arch_names[compiler->arch],
		 suggestion.best ? arena_printf(&compiler->scratch, "; the nearest is '%s'", suggestion.best) : "");
}

static const struct description *file_at(struct compiler *compiler, struct pos pos)
{
	for (size_t i = 1; i < compiler->nfiles && compiler_spend(compiler, pos, 1); i++)
		if (compiler->files[i].path == pos.file)
			return &compiler->files[i];
	return &compiler->files[0];
}

/* Two folders may come from two kernels, so each has its own value where they differ. */
static struct known_const *find_constant(struct compiler *compiler, const struct expr *name)
{
	struct known_const *base = names_find(&compiler->consts, name->text);
	struct known_const *extra = names_find(&compiler->extra_consts, name->text);

	if (!base && !extra)
		return names_find(&compiler->call_numbers, name->text);
	if (!base || !extra)
		return base ? base : extra;
	if (base->value.state != extra->value.state)
		return base->value.state > extra->value.state ? base : extra;
	return file_at(compiler, name->pos)->extra ? extra : base;
}

bool values_knows(struct compiler *compiler, const struct expr *name)
{
	return find_constant(compiler, name) != NULL;
}

const char *values_constant_name(struct compiler *compiler, const struct expr *expr)
{
	struct known_const *known = expr->kind == EXPR_NAME ? find_constant(compiler, expr) : NULL;

	if (known && !known->kept_name)
		known->kept_name = arena_strdup(&compiler->kept, expr->text);
	return known ? known->kept_name : NULL;
}

/* Ignores what follows a colon. */
static bool evaluate(struct compiler *compiler, const struct expr *expr, uint64_t *number, const char **lacks)
{
	if (expr->kind == EXPR_NUMBER && !expr->nargs) {
		*number = expr->number;
		return true;
	}
	if (expr->kind != EXPR_NAME || expr->nargs) {
		diag_add(&compiler->diag, expr->pos, "expected a number or a constant");
		return false;
	}
	if (strcmp(expr->text, "PTR_SIZE") == 0) {
		*number = POINTER_BYTES;
		return true;
	}
	const struct known_const *known = find_constant(compiler, expr);

	if (known && known->value.state == CONST_PRESENT) {
		*number = known->value.number;
		return true;
	}
	/* Nothing fills the gaps in the constants of a noextract file, so they count as absent. */
	if (compiler->extracting)
		PUSH(compiler->wanted, compiler->nwanted, *expr);
	else if (!known && !file_at(compiler, expr->pos)->noextract)
		reject_constant(compiler, expr);
	*lacks = expr->text;
	return false;
}

bool values_number(struct compiler *compiler, const struct expr *expr, uint64_t *number, const char **lacks)
{
	if (!expr->colon)
		return evaluate(compiler, expr, number, lacks);
	diag_add(&compiler->diag, expr->pos, "expected one value, not a range");
	return false;
}

bool values_range(struct compiler *compiler, const struct expr *expr, uint64_t *min, uint64_t *max, const char **lacks)
{
	bool has_min = evaluate(compiler, expr, min, lacks);

	if (expr->colon)
		return values_number(compiler, expr->colon, max, lacks) && has_min;
	*max = *min;
	return has_min;
}

/* Flags on their way to a symbol, without repeated numbers. */
struct gathered {
	uint64_t *numbers;
	const char **names;
	size_t nnumbers, nnames;
	struct map seen;
	struct bytes *strings;
	size_t nstrings;
	bool numeric;
};

static void gathered_free(struct gathered *gathered)
{
	free(gathered->numbers);
	free(gathered->names);
	free(gathered->strings);
	map_free(&gathered->seen);
}

static void gather_number(struct gathered *gathered, uint64_t number, const char *name)
{
	if ((*map_put(&gathered->seen, number))++)
		return;
	PUSH(gathered->numbers, gathered->nnumbers, number);
	PUSH(gathered->names, gathered->nnames, name);
}

static bool gather_nested(struct compiler *compiler, struct gathered *gathered, const struct expr *value,
			  struct symbol *nested)
{
	if (nested->progress == IN_PROGRESS) {
		diag_add(&compiler->diag, value->pos, "flags '%s' include themselves", value->text);
		return false;
	}
	values_compile_flags(compiler, nested);
	if (!nested->sound)
		return nested->foreign;
	if (!compiler_spend(compiler, value->pos, nested->count * 64))
		return false;
	gathered->numeric |= !nested->strings;
	for (size_t i = 0; i < nested->count; i++) {
		if (nested->strings)
			PUSH(gathered->strings, gathered->nstrings, nested->strings[i]);
		else
			gather_number(gathered, nested->numbers[i], nested->names[i]);
	}
	return true;
}

static bool gather(struct compiler *compiler, struct gathered *gathered, const struct expr *value)
{
	struct symbol *nested = expr_is_word(value) ? names_find(&compiler->flags, value->text) : NULL;
	const char *lacks = NULL;
	uint64_t number;

	if (nested)
		return gather_nested(compiler, gathered, value, nested);
	if (expr_is_word(value) && names_find(&compiler->broken, value->text))
		return false;
	if (value->kind == EXPR_STRING && !value->colon) {
		PUSH(gathered->strings, gathered->nstrings,
		     ((struct bytes){ (const uint8_t *)value->text, value->number }));
		return true;
	}
	gathered->numeric = true;
	if (!values_number(compiler, value, &number, &lacks))
		return lacks != NULL;
	gather_number(gathered, number, values_constant_name(compiler, value));
	return true;
}

static bool share_no_bits(const uint64_t *numbers, size_t count)
{
	uint64_t all = 0;

	for (size_t i = 0; i < count; i++) {
		if (all & numbers[i])
			return false;
		all |= numbers[i];
	}
	return all != 0;
}

static void keep_flags(struct compiler *compiler, struct symbol *symbol, const struct gathered *gathered)
{
	if (gathered->nstrings) {
		symbol->count = gathered->nstrings;
		symbol->strings =
			arena_memdup(&compiler->scratch, gathered->strings, symbol->count * sizeof(struct bytes));
		return;
	}
	/* Where this architecture has none of the values, the spare element offers 0. */
	uint64_t *numbers = arena_array(&compiler->kept, gathered->nnumbers + 1, sizeof(*numbers));
	const char **names = arena_array(&compiler->kept, gathered->nnumbers + 1, sizeof(*names));

	for (size_t i = 0; i < gathered->nnumbers; i++) {
		numbers[i] = gathered->numbers[i];
		names[i] = gathered->names[i];
	}
	symbol->names = names;
	symbol->numbers = numbers;
	symbol->count = gathered->nnumbers;
	symbol->bitmask = share_no_bits(numbers, symbol->count);
}

void values_compile_flags(struct compiler *compiler, struct symbol *symbol)
{
	SCOPED(gathered_free) struct gathered gathered = { 0 };
	const struct decl *decl = symbol->decl;
	bool sound = true;

	if (symbol->foreign || symbol->progress != NOT_STARTED || !compiler_enter(compiler, decl->pos))
		return;
	symbol->progress = IN_PROGRESS;
	for (size_t i = 0; i < decl->nvalues; i++)
		sound &= gather(compiler, &gathered, &decl->values[i]);
	if (gathered.numeric && gathered.nstrings) {
		diag_add(&compiler->diag, decl->pos, "flags '%s' mix strings and numbers", decl->name);
		sound = false;
	}
	keep_flags(compiler, symbol, &gathered);
	symbol->sound = sound;
	symbol->progress = FINISHED;
	compiler_leave(compiler);
}

const struct symbol *values_find_flags(struct compiler *compiler, const struct expr *expr, bool strings,
				       struct node *node)
{
	if (!expr_is_word(expr)) {
		types_reject(compiler, node, expr->pos, "expected the name of flags");
		return NULL;
	}
	const struct symbol *symbol = symbols_find(compiler, &compiler->flags, expr);

	if (!symbol || !symbol->sound) {
		node->unsure = true;
		node->lacks = symbol ? symbol->lacks : NULL;
		return NULL;
	}
	if (strings == (symbol->strings != NULL))
		return symbol;
	types_reject(compiler, node, expr->pos, "flags '%s' are %s", expr->text,
		     strings ? "numbers, not strings" : "strings, not numbers");
	return NULL;
}
