/* Types, values and attributes, which share one grammar. */
#include "sys/parser.h"

#include <ctype.h>

bool parser_accept(struct parser *parser, const char *text)
{
	if (!token_is(&parser->token, text))
		return false;
	parser_advance(parser);
	return true;
}

bool parser_expect(struct parser *parser, const char *symbol)
{
	return parser_accept(parser, symbol) || parser_reject(parser, arena_printf(parser->arena, "'%s'", symbol));
}

bool parse_name(struct parser *parser, const char *what, const char **name)
{
	if (parser->token.kind != TOKEN_NAME)
		return parser_reject(parser, what);
	*name = arena_strndup(parser->arena, parser->token.text, parser->token.len);
	parser_advance(parser);
	return true;
}

static bool descend(struct parser *parser)
{
	if (++parser->depth <= MAX_NESTING)
		return true;
	diag_add(parser->diag, parser->token.pos, "nested deeper than the limit of %d", MAX_NESTING);
	return false;
}

static int hex_value(unsigned char digit)
{
	return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

static void take_string(struct parser *parser, struct expr *expr)
{
	const struct token *token = &parser->token;
	char *bytes = arena_strndup(parser->arena, token->text, token->len);

	expr->kind = EXPR_STRING;
	expr->text = bytes;
	expr->number = token->kind == TOKEN_HEX ? token->len / 2 : token->len;
	for (size_t i = 0; token->kind == TOKEN_HEX && i < expr->number; i++)
		bytes[i] = (char)(hex_value(token->text[2 * i]) << 4 | hex_value(token->text[2 * i + 1]));
}

/* atom := name | "-"? number | string */
static bool parse_atom(struct parser *parser, struct expr *expr)
{
	*expr = (struct expr){ .pos = parser->token.pos, .text = "" };
	bool negative = parser_accept(parser, "-");

	if (parser->token.kind == TOKEN_NUMBER) {
		expr->kind = EXPR_NUMBER;
		expr->number = negative ? 0 - parser->token.number : parser->token.number;
	} else if (negative) {
		return parser_reject(parser, "a number");
	} else if (parser->token.kind == TOKEN_STRING || parser->token.kind == TOKEN_HEX) {
		take_string(parser, expr);
	} else {
		return parse_name(parser, "a type or a value", &expr->text);
	}
	parser_advance(parser);
	return true;
}

/*
 * term := atom (":" atom)* ("[" list "]")? | number "-" atom | "(" expr ")"
 * The second form is another spelling of a range: vma[2-4].
 */
static bool parse_term(struct parser *parser, struct expr *expr)
{
	struct expr *last = expr;
	size_t nargs = 0;

	if (parser_accept(parser, "("))
		return parse_expr(parser, expr) && parser_expect(parser, ")");
	if (!parse_atom(parser, expr))
		return false;
	while (parser_accept(parser, ":") || (last->kind == EXPR_NUMBER && parser_accept(parser, "-"))) {
		struct expr *next = arena_array(parser->arena, 1, sizeof(*next));

		if (!descend(parser) || !parse_atom(parser, next))
			return false;
		last->colon = next;
		last = next;
	}
	if (expr->kind == EXPR_NAME && !parse_bracketed(parser, "[", "]", &expr->args, &nargs))
		return false;
	expr->nargs = nargs;
	return true;
}

/* The operator at the parser, if it binds at least as tightly as `loosest`. */
static const char *next_operator(const struct parser *parser, unsigned loosest, unsigned *binding)
{
	static const struct {
		const char *symbol;
		unsigned binding;
	} operators[] = { { "||", 0 }, { "==", 1 }, { "!=", 1 }, { "&", 2 } };

	for (size_t i = 0; i < ARRAY_LEN(operators); i++) {
		*binding = operators[i].binding;
		if (*binding >= loosest && token_is(&parser->token, operators[i].symbol))
			return operators[i].symbol;
	}
	return NULL;
}

/*
 * expr       := comparison ("||" comparison)*
 * comparison := masked (("==" | "!=") masked)*
 * masked     := term ("&" term)*
 */
static bool parse_operators(struct parser *parser, unsigned loosest, struct expr *expr)
{
	const char *symbol;
	unsigned binding;

	if (!descend(parser) || !parse_term(parser, expr))
		return false;
	while ((symbol = next_operator(parser, loosest, &binding))) {
		struct expr *sides = arena_array(parser->arena, 2, sizeof(*sides));

		sides[0] = *expr;
		*expr = (struct expr){ EXPR_OPERATOR, 2, parser->token.pos, symbol, .args = sides };
		parser_advance(parser);
		if (!parse_operators(parser, binding + 1, &sides[1]))
			return false;
	}
	return true;
}

bool parse_expr(struct parser *parser, struct expr *expr)
{
	unsigned depth = parser->depth;
	bool parsed = parse_operators(parser, 0, expr);

	parser->depth = depth;
	return parsed;
}

/* list := expr ("," expr)* */
bool parse_list(struct parser *parser, const struct expr **items, size_t *count)
{
	SCOPED(freep) struct expr *list = NULL;
	size_t len = 0;

	do {
		struct expr item;

		if (!parse_expr(parser, &item))
			return false;
		PUSH(list, len, item);
	} while (parser_accept(parser, ","));
	*items = arena_memdup(parser->arena, list, len * sizeof(*list));
	*count = len;
	return true;
}

/* bracketed := (open list close)? */
bool parse_bracketed(struct parser *parser, const char *open, const char *close, const struct expr **items,
		     size_t *count)
{
	return !parser_accept(parser, open) || (parse_list(parser, items, count) && parser_expect(parser, close));
}
