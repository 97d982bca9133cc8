#include "sys/lexer.h"

#include <ctype.h>
#include <string.h>

#define SPELL_(number) #number
#define SPELL(number) SPELL_(number)

struct lexer lexer_of(const char *file, const char *text, size_t len)
{
	return (struct lexer){ .file = file, .at = text, .end = text + len, .line_start = text, .line = 1 };
}

/* The end of the text reads as the end of a line. */
static unsigned char peek(const struct lexer *lexer, size_t ahead)
{
	return ahead < (size_t)(lexer->end - lexer->at) ? lexer->at[ahead] : '\n';
}

static bool is_name_char(unsigned char byte)
{
	return isalnum(byte) || byte == '_' || byte == '$';
}

/* Text pasted from a web page or a chat brings no-break spaces with it. */
static void skip_blanks(struct lexer *lexer)
{
	for (;;) {
		if (isblank(peek(lexer, 0)))
			lexer->at++;
		else if (peek(lexer, 0) == 0xc2 && peek(lexer, 1) == 0xa0)
			lexer->at += 2;
		else
			return;
	}
}

static void skip_to_line_end(struct lexer *lexer)
{
	while (peek(lexer, 0) != '\n')
		lexer->at++;
}

static struct token start_token(const struct lexer *lexer)
{
	return (struct token){ .pos = { lexer->file, lexer->line, lexer->at - lexer->line_start + 1 },
			       .text = lexer->at };
}

static void spoil(struct token *token, const char *problem)
{
	token->kind = TOKEN_BAD;
	token->problem = problem;
}

static void take_word(struct lexer *lexer, struct token *token, enum token_kind kind)
{
	while (is_name_char(peek(lexer, 0)))
		lexer->at++;
	token->kind = kind;
	token->len = lexer->at - token->text;
}

/* number := digit+ | "0x" hex_digit+ */
static void lex_number(struct lexer *lexer, struct token *token)
{
	take_word(lexer, token, TOKEN_NUMBER);
	bool hex = token->len > 2 && token->text[0] == '0' && tolower((unsigned char)token->text[1]) == 'x';

	for (size_t i = hex ? 2 : 0; i < token->len && !token->problem; i++) {
		int digit = tolower((unsigned char)token->text[i]);

		if (!(hex ? isxdigit(digit) : isdigit(digit)))
			spoil(token, "a number is decimal, or hexadecimal after 0x");
		else if (__builtin_mul_overflow(token->number, hex ? 16 : 10, &token->number) ||
			 __builtin_add_overflow(token->number, isdigit(digit) ? digit - '0' : digit - 'a' + 10,
						&token->number))
			spoil(token, "the number does not fit in 64 bits");
	}
}

/* character := "'" byte "'" */
static void lex_character(struct lexer *lexer, struct token *token)
{
	if (peek(lexer, 1) == '\n' || peek(lexer, 2) != '\'') {
		lexer->at++;
		spoil(token, "a character is one byte between single quotes");
		return;
	}
	token->kind = TOKEN_NUMBER;
	token->number = peek(lexer, 1);
	token->len = 3;
	lexer->at += 3;
}

static bool is_hex_bytes(const struct token *token)
{
	for (size_t i = 0; i < token->len; i++)
		if (!isxdigit((unsigned char)token->text[i]))
			return false;
	return token->len % 2 == 0;
}

/* string := '"' byte* '"' | "`" (hex_digit hex_digit)* "`"        there are no escapes */
static void lex_string(struct lexer *lexer, struct token *token)
{
	unsigned char quote = *lexer->at++;

	token->kind = quote == '"' ? TOKEN_STRING : TOKEN_HEX;
	token->text = lexer->at;
	while (peek(lexer, 0) != quote && peek(lexer, 0) != '\n')
		lexer->at++;
	token->len = lexer->at - token->text;
	if (peek(lexer, 0) != quote) {
		spoil(token, "the string has no closing quote");
		return;
	}
	lexer->at++;
	if (token->len > LEXER_MAX_STRING_BYTES)
		spoil(token, "the string is over the limit of " SPELL(LEXER_MAX_STRING_BYTES) " bytes");
	else if (token->kind == TOKEN_HEX && !is_hex_bytes(token))
		spoil(token, "backquotes hold pairs of hexadecimal digits");
}

/* Any other character is a symbol; the parser rejects those that it has no use for. */
static void lex_symbol(struct lexer *lexer, struct token *token)
{
	static const char *const long_symbols[] = { "==", "!=", "||", "???" };

	token->kind = TOKEN_SYMBOL;
	token->len = 1;
	for (size_t i = 0; i < ARRAY_LEN(long_symbols); i++) {
		size_t len = strlen(long_symbols[i]);

		if (len <= (size_t)(lexer->end - lexer->at) && memcmp(lexer->at, long_symbols[i], len) == 0)
			token->len = len;
	}
	while (peek(lexer, 0) >= 0xc0 && token->len < 4 && (peek(lexer, token->len) & 0xc0) == 0x80)
		token->len++;
	if (!peek(lexer, 0))
		spoil(token, "a NUL byte: this is not a text file");
	lexer->at += token->len;
}

struct token lexer_next(struct lexer *lexer)
{
	skip_blanks(lexer);
	struct token token = start_token(lexer);

	if (peek(lexer, 0) == '#')
		skip_to_line_end(lexer);
	if (lexer->at == lexer->end)
		return token;
	unsigned char first = peek(lexer, 0);

	if (first == '\n') {
		token.kind = TOKEN_NEWLINE;
		lexer->line_start = ++lexer->at;
		lexer->line++;
	} else if (isdigit(first)) {
		lex_number(lexer, &token);
	} else if (isalpha(first) || first == '_') {
		take_word(lexer, &token, TOKEN_NAME);
		if (token.len > LEXER_MAX_NAME_BYTES)
			spoil(&token, "the name is over the limit of " SPELL(LEXER_MAX_NAME_BYTES) " bytes");
	} else if (first == '\'') {
		lex_character(lexer, &token);
	} else if (first == '"' || first == '`') {
		lex_string(lexer, &token);
	} else {
		lex_symbol(lexer, &token);
	}
	return token;
}

struct token lexer_rest_of_line(struct lexer *lexer)
{
	skip_blanks(lexer);
	struct token token = start_token(lexer);

	token.kind = TOKEN_STRING;
	while (peek(lexer, 0) != '\n' && peek(lexer, 0) != '#') {
		bool character = peek(lexer, 0) == '\'' && peek(lexer, 1) != '\n' && peek(lexer, 2) == '\'';

		lexer->at += character ? 3 : 1;
		token.len = lexer->at - token.text;
		skip_blanks(lexer);
	}
	return token;
}

bool token_is(const struct token *token, const char *text)
{
	return (token->kind == TOKEN_NAME || token->kind == TOKEN_SYMBOL) && token->len == strlen(text) &&
	       memcmp(token->text, text, token->len) == 0;
}

void token_reject(const struct token *token, const char *expected, struct diag *diag)
{
	if (token->kind == TOKEN_BAD)
		diag_add(diag, token->pos, "%s", token->problem);
	else if (token->kind == TOKEN_END || token->kind == TOKEN_NEWLINE)
		diag_add(diag, token->pos, "expected %s, but the line ends", expected);
	else if (token->kind == TOKEN_STRING || token->kind == TOKEN_HEX)
		diag_add(diag, token->pos, "expected %s, not a string", expected);
	else
		diag_add(diag, token->pos, "expected %s, not '%.*s'", expected, (int)MIN(token->len, 64), token->text);
}
