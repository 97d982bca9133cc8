/* The tokens on one line of a program's text. Only prog/ includes this. */
#ifndef PROG_SCANNER_H
#define PROG_SCANNER_H

#include "base/buf.h"
#include "base/error.h"

/* In a '...' string, a backslash and one of the letters stand for the byte in the same position. */
#define ESCAPE_LETTERS "abfnrtv'\"\\"
#define ESCAPED_BYTES "\a\b\f\n\r\t\v'\"\\"

/* Between tokens, `at` is past any blanks. */
struct scanner {
	const char *start, *at, *end;
	size_t line;
	const char *call; /* the name of the call being read, for errors; or NULL */
	struct error *err;
};

struct word {
	const char *text;
	int len;
};

/* Moves to the first line of text and returns where the next one starts. */
const char *scanner_next_line(struct scanner *scanner, const char *text, const char *text_end);
/* Whether nothing is left of the line but blanks and a comment. */
bool scanner_is_done(const struct scanner *scanner);
/* The next character, or 0 at the end. */
char scanner_peek(const struct scanner *scanner);
bool scanner_accept(struct scanner *scanner, char c);
bool scanner_accept_word(struct scanner *scanner, const char *word);
MUST_CHECK bool scanner_expect(struct scanner *scanner, char c);
/* Letters, digits, _ and $. Its length is 0 where there is none. */
struct word scanner_word(struct scanner *scanner);
MUST_CHECK bool scanner_number(struct scanner *scanner, uint64_t *number);
/* Appends the bytes of a '...', "..." or "$..." string. */
MUST_CHECK bool scanner_string(struct scanner *scanner, struct buf *bytes);
/* Moves to the comma or bracket that ends an item of a list. False, with no error set, where the line ends first. */
bool scanner_skip_item(struct scanner *scanner);

void scanner_format_error(struct scanner *scanner, const char *where, const char *format, ...) PRINTF_LIKE(3, 4);
void scanner_format_expected(struct scanner *scanner, const char *what);
/* Both yield false. The second names what stands at the scanner instead. */
#define scanner_fail(scanner, where, ...) (scanner_format_error(scanner, where, __VA_ARGS__), error_failed())
#define scanner_expected(scanner, what) (scanner_format_expected(scanner, what), error_failed())

#endif
