/* Templates expand by substitution. An argument keeps its position, so a mistake in it is reported at the use. */
#include "sys/compiler.h"

#include <inttypes.h>

/* A template that doubles its argument at each level reaches this within a few. */
#define MAX_EXPANDED_PARTS 1024

struct expansion {
	struct compiler *compiler;
	const struct decl *template;
	const struct expr *args;
	size_t parts;
};

static bool count_parts(struct expansion *expansion, const struct expr *expr)
{
	for (; expr; expr = expr->colon) {
		if (++expansion->parts > MAX_EXPANDED_PARTS)
			return false;
		for (size_t i = 0; i < expr->nargs; i++)
			if (!count_parts(expansion, &expr->args[i]))
				return false;
	}
	return true;
}

static const struct expr *argument_for(const struct expansion *expansion, const struct expr *expr)
{
	for (size_t i = 0; expr->kind == EXPR_NAME && i < MIN(expansion->template->nparams, MAX_TEMPLATE_PARAMS); i++)
		if (strcmp(expansion->template->params[i].text, expr->text) == 0)
			return &expansion->args[i];
	return NULL;
}

/* `first` followed by `rest`, as in PATH:field where PATH is a:b. */
static const struct expr *join_colons(struct arena *arena, const struct expr *first, const struct expr *rest)
{
	if (!first || !rest)
		return first ? first : rest;
	struct expr *copy = arena_memdup(arena, first, sizeof(*first));

	copy->colon = join_colons(arena, first->colon, rest);
	return copy;
}

/* What is written after a parameter follows what its argument brings: BASE:4, T[opt]. */
static bool substitute(struct expansion *expansion, const struct expr *body, struct expr *out)
{
	struct arena *arena = &expansion->compiler->scratch;
	const struct expr *argument = argument_for(expansion, body);

	*out = argument ? *argument : *body;
	if (!argument) {
		out->nargs = 0;
		out->colon = NULL;
	}
	if (!count_parts(expansion, out) || body->nargs > MAX_EXPANDED_PARTS)
		return false;
	if (body->nargs) {
		struct expr *args = arena_array(arena, out->nargs + body->nargs, sizeof(*args));

		for (size_t i = 0; i < out->nargs; i++)
			args[i] = out->args[i];
		out->args = args;
		for (size_t i = 0; i < body->nargs; i++)
			if (!substitute(expansion, &body->args[i], &args[out->nargs++]))
				return false;
	}
	if (body->colon) {
		struct expr *colon = arena_array(arena, 1, sizeof(*colon));

		if (!substitute(expansion, body->colon, colon))
			return false;
		out->colon = join_colons(arena, out->colon, colon);
	}
	return true;
}

const struct expr *templates_expand(struct compiler *compiler, const struct decl *template, const struct expr *args,
				    const struct expr *body)
{
	struct expansion expansion = { compiler, template, args, 0 };

	if (!template->nparams)
		return body;
	if (!compiler_spend(compiler, body->pos, 1))
		return NULL;
	struct expr *expanded = arena_array(&compiler->scratch, 1, sizeof(*expanded));
	bool fits = substitute(&expansion, body, expanded);

	if (!fits)
		diag_add(&compiler->diag, body->pos,
			 "template '%s' is recursive, or expands past the limit of %d parts", template->name,
			 MAX_EXPANDED_PARTS);
	return compiler_spend(compiler, body->pos, expansion.parts * sizeof(*expanded)) && fits ? expanded : NULL;
}

void templates_spell(const struct compiler *compiler, const struct expr *expr, struct buf *out)
{
	if (expr->kind == EXPR_NUMBER) {
		buf_printf(out, "%" PRIu64, expr->number);
	} else if (expr->kind == EXPR_STRING) {
		buf_putc(out, '`');
		for (size_t i = 0; i < expr->number; i++) {
			buf_putc(out, 'a' + ((uint8_t)expr->text[i] >> 4));
			buf_putc(out, 'a' + (expr->text[i] & 15));
		}
	} else {
		buf_puts(out, expr->text);
	}
	/* Each file gets the constants that it mentions, even if another has used the same instance. */
	if (compiler->extracting)
		buf_printf(out, "@%p", (const void *)expr->pos.file);
	for (size_t i = 0; i < expr->nargs; i++) {
		buf_putc(out, i ? ',' : '[');
		templates_spell(compiler, &expr->args[i], out);
	}
	if (expr->nargs)
		buf_putc(out, ']');
	if (expr->colon) {
		buf_putc(out, ':');
		templates_spell(compiler, expr->colon, out);
	}
}
