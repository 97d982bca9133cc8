/* Splits syzlang into tokens. A declaration or a field is one line, so the end of a line is a token too. */
#ifndef SYS_LEXER_H
#define SYS_LEXER_H

#include "sys/diag.h"

#define LEXER_MAX_NAME_BYTES 200
#define LEXER_MAX_STRING_BYTES 65536

enum token_kind {
	TOKEN_END,
	TOKEN_NEWLINE,
	TOKEN_NAME,
	TOKEN_NUMBER, /* also 'c' */
	TOKEN_STRING, /* text is what stands between the quotes */
	TOKEN_HEX,    /* text is the digits between the backquotes */
	TOKEN_SYMBOL,
	TOKEN_BAD, /* problem says why */
};

struct token {
	enum token_kind kind;
	struct pos pos;
	const char *text; /* points into the source, with no NUL */
	size_t len;
	uint64_t number;
	const char *problem;
};

/* Plain data: a copy looks ahead without moving the original. */
struct lexer {
	const char *file;
	const char *at, *end, *line_start;
	unsigned line;
};

struct lexer lexer_of(const char *file, const char *text, size_t len);
struct token lexer_next(struct lexer *lexer);
/* What is left of the line, without its comment and outer blanks, as a TOKEN_STRING: C text, or a path. */
struct token lexer_rest_of_line(struct lexer *lexer);

/* Whether the token is this name or symbol. */
bool token_is(const struct token *token, const char *text);
/* Records that `expected` should have stood where the token does. */
void token_reject(const struct token *token, const char *expected, struct diag *diag);

#endif
