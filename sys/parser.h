/* What the two halves of the parser share. Each function reports its own mistake and returns false. */
#ifndef SYS_PARSER_H
#define SYS_PARSER_H

#include "sys/ast.h"
#include "sys/lexer.h"

struct parser {
	struct lexer lexer;
	struct token token; /* the next one to use */
	struct arena *arena;
	struct diag *diag;
	unsigned depth;
};

static inline void parser_advance(struct parser *parser)
{
	parser->token = lexer_next(&parser->lexer);
}

static inline bool parser_reject(struct parser *parser, const char *expected)
{
	token_reject(&parser->token, expected, parser->diag);
	return false;
}

bool parser_accept(struct parser *parser, const char *text);
bool parser_expect(struct parser *parser, const char *symbol);
/* `what` describes the name for the mistake: "a field's name". */
bool parse_name(struct parser *parser, const char *what, const char **name);
bool parse_expr(struct parser *parser, struct expr *expr);
bool parse_list(struct parser *parser, const struct expr **items, size_t *count);
/* Parses nothing, and succeeds, unless the next token is `open`. */
bool parse_bracketed(struct parser *parser, const char *open, const char *close, const struct expr **items,
		     size_t *count);

#endif
