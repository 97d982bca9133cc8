#include "prog/scanner.h"

#include "base/text.h"
#include "prog/image.h"

#include <ctype.h>
#include <string.h>

/* No name is nearly this long; the bound keeps a word's length in an int. */
#define MAX_WORD_BYTES 1024
#define MAX_QUOTED_BYTES 20

static bool starts_with(const struct scanner *scanner, const char *text)
{
	return (size_t)(scanner->end - scanner->at) >= strlen(text) && memcmp(scanner->at, text, strlen(text)) == 0;
}

/* Text pasted from a page brings no-break spaces, and files joined with cat bring byte-order marks. */
static void skip_blanks(struct scanner *scanner)
{
	while (scanner->at < scanner->end) {
		if (isspace((unsigned char)*scanner->at))
			scanner->at++;
		else if (starts_with(scanner, "\xc2\xa0"))
			scanner->at += 2;
		else if (starts_with(scanner, "\xef\xbb\xbf"))
			scanner->at += 3;
		else
			return;
	}
}

const char *scanner_next_line(struct scanner *scanner, const char *text, const char *text_end)
{
	const char *newline = memchr(text, '\n', text_end - text);

	scanner->start = scanner->at = text;
	scanner->end = newline ? newline : text_end;
	scanner->line++;
	scanner->call = NULL;
	skip_blanks(scanner);
	return newline ? newline + 1 : text_end;
}

static bool at_line_end(const struct scanner *scanner)
{
	return scanner->at == scanner->end;
}

bool scanner_is_done(const struct scanner *scanner)
{
	return at_line_end(scanner) || *scanner->at == '#';
}

char scanner_peek(const struct scanner *scanner)
{
	return scanner->at < scanner->end ? *scanner->at : 0;
}

bool scanner_accept(struct scanner *scanner, char c)
{
	if (scanner_peek(scanner) != c)
		return false;
	scanner->at++;
	skip_blanks(scanner);
	return true;
}

bool scanner_expect(struct scanner *scanner, char c)
{
	const char quoted[] = { '\'', c, '\'', 0 };

	return scanner_accept(scanner, c) || scanner_expected(scanner, quoted);
}

struct word scanner_word(struct scanner *scanner)
{
	struct word word = { scanner->at, 0 };

	for (char c; (c = scanner_peek(scanner)) && word.len < MAX_WORD_BYTES; scanner->at++, word.len++)
		if (!isalnum((unsigned char)c) && c != '_' && c != '$')
			break;
	skip_blanks(scanner);
	return word;
}

bool scanner_accept_word(struct scanner *scanner, const char *word)
{
	const char *before = scanner->at;

	if (starts_with(scanner, word) && (size_t)scanner_word(scanner).len == strlen(word))
		return true;
	scanner->at = before;
	return false;
}

/* 16 for anything but a hexadecimal digit. */
static unsigned digit_value(char c)
{
	if (!isxdigit((unsigned char)c))
		return 16;
	return c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10;
}

/* number := "0x" hex | "0" octal | decimal */
bool scanner_number(struct scanner *scanner, uint64_t *number)
{
	if (!isdigit((unsigned char)scanner_peek(scanner)))
		return scanner_expected(scanner, "a number");

	struct word word = scanner_word(scanner);
	unsigned base = word.text[0] != '0' ? 10 : word.len > 2 && (word.text[1] | 0x20) == 'x' ? 16 : 8;

	*number = 0;
	for (int i = base == 16 ? 2 : 0; i < word.len; i++) {
		unsigned digit = digit_value(word.text[i]);

		if (digit >= base)
			return scanner_fail(scanner, word.text, "'%.*s' is not a number", word.len, word.text);
		if (__builtin_mul_overflow(*number, base, number) || __builtin_add_overflow(*number, digit, number))
			return scanner_fail(scanner, word.text, "%.*s does not fit in 64 bits", word.len, word.text);
	}
	return true;
}

static bool scan_hex_byte(struct scanner *scanner, struct buf *bytes)
{
	if (scanner->end - scanner->at < 2 || digit_value(scanner->at[0]) > 15 || digit_value(scanner->at[1]) > 15)
		return false;
	buf_putc(bytes, (int)(digit_value(scanner->at[0]) << 4 | digit_value(scanner->at[1])));
	scanner->at += 2;
	return true;
}

static bool scan_character(struct scanner *scanner, struct buf *bytes)
{
	static const char letters[] = ESCAPE_LETTERS;
	const char *start = scanner->at++;

	if (*start != '\\') {
		buf_putc(bytes, *start);
		return true;
	}

	char letter = scanner_peek(scanner);
	const char *escape = letter ? strchr(letters, letter) : NULL;

	if (!escape && letter != 'x')
		return scanner_fail(scanner, start, "unknown escape; write a byte as \\xNN");
	scanner->at++;
	if (escape)
		buf_putc(bytes, ESCAPED_BYTES[escape - letters]);
	return escape || scan_hex_byte(scanner, bytes) ||
	       scanner_fail(scanner, start, "\\x needs two hexadecimal digits");
}

static bool scan_base64(struct scanner *scanner, struct buf *bytes)
{
	const char *start = scanner->at, *digits = start + 2, *quote = memchr(digits, '"', scanner->end - digits);

	if (!quote)
		return scanner_fail(scanner, start, "the string has no closing quote");
	if (!image_from_base64(digits, quote - digits, bytes))
		return scanner_fail(scanner, start, "\"$...\" holds base64, and this is not");
	scanner->at = quote;
	return scanner_accept(scanner, '"');
}

/* string := "'" character* "'" | '"' (hex hex)* '"' | '"$' base64 '"' */
bool scanner_string(struct scanner *scanner, struct buf *bytes)
{
	const char *start = scanner->at;
	char quote = scanner_peek(scanner);

	if (quote != '\'' && quote != '"')
		return scanner_expected(scanner, "a string in quotes");
	if (starts_with(scanner, "\"$"))
		return scan_base64(scanner, bytes);
	scanner->at++;
	while (!scanner_accept(scanner, quote)) {
		if (scanner->at == scanner->end)
			return scanner_fail(scanner, start, "the string has no closing quote");
		if (quote == '\'' && !scan_character(scanner, bytes))
			return false;
		if (quote == '"' && !scan_hex_byte(scanner, bytes))
			return scanner_fail(scanner, scanner->at,
					    "\"...\" holds pairs of hexadecimal digits; text goes in '...'");
	}
	return true;
}

bool scanner_skip_item(struct scanner *scanner)
{
	size_t open = 0;
	char quote = 0;

	for (; scanner->at < scanner->end; scanner->at++) {
		char c = *scanner->at;

		if (quote && c == '\\' && scanner->at + 1 < scanner->end)
			scanner->at++;
		else if (quote)
			quote = c == quote ? 0 : quote;
		else if (c == '\'' || c == '"')
			quote = c;
		else if (c == '(' || c == '[' || c == '{')
			open++;
		else if (!open && (c == ',' || c == ')' || c == ']' || c == '}'))
			return true;
		else if (c == ')' || c == ']' || c == '}')
			open--;
	}
	return false;
}

void scanner_format_error(struct scanner *scanner, const char *where, const char *format, ...)
{
	SCOPED(buf_free) struct buf text = { 0 };
	va_list args;

	if (scanner->call)
		buf_printf(&text, "%s: ", scanner->call);
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	error_format(scanner->err, ERROR_INPUT, "%zu:%td: %s", scanner->line, where - scanner->start + 1,
		     buf_str(&text));
}

void scanner_format_expected(struct scanner *scanner, const char *what)
{
	SCOPED(buf_free) struct buf found = { 0 };

	if (at_line_end(scanner)) {
		scanner_format_error(scanner, scanner->at, "expected %s, but the line ends", what);
		return;
	}
	text_add_printable(&found, scanner->at, MIN(scanner->end - scanner->at, MAX_QUOTED_BYTES), false);
	scanner_format_error(scanner, scanner->at, "expected %s at: %s", what, buf_str(&found));
}
