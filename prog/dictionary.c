#include "prog/dictionary.h"

#include <ctype.h>
#include <string.h>

bool dictionary_add(struct dictionary *dictionary, const void *word, size_t len, struct error *err)
{
	if (len > DICTIONARY_MAX_WORD_BYTES)
		return error_set(err, ERROR_INPUT, "a word of %zu bytes is longer than %d", len,
				 DICTIONARY_MAX_WORD_BYTES);
	if (dictionary->count == DICTIONARY_MAX_WORDS)
		return error_set(err, ERROR_INPUT, "there are more than %d words", DICTIONARY_MAX_WORDS);
	if (len)
		PUSH(dictionary->words, dictionary->count,
		     ((struct bytes){ arena_memdup(&dictionary->arena, word, len), len }));
	return true;
}

/* escape := "\\" ( "\\" | '"' | "x" hex hex ) */
static bool unescape(const char *at, const char *end, struct buf *word, struct error *err)
{
	while (at < end) {
		if (*at != '\\') {
			buf_putc(word, *at++);
		} else if (end - at >= 2 && (at[1] == '\\' || at[1] == '"')) {
			buf_putc(word, at[1]);
			at += 2;
		} else if (end - at >= 4 && at[1] == 'x' && isxdigit((uint8_t)at[2]) && isxdigit((uint8_t)at[3])) {
			buf_putc(word, (int)strtoul((const char[]){ at[2], at[3], '\0' }, NULL, 16));
			at += 4;
		} else {
			return error_set(err, ERROR_INPUT,
					 "a backslash must be followed by \\, \" or x and two hexadecimal digits");
		}
	}
	return true;
}

/* line := "#" anything | [ name [ "@" level ] "=" ] '"' bytes '"' */
static bool parse_line(struct dictionary *dictionary, const char *at, const char *end, struct error *err)
{
	SCOPED(buf_free) struct buf word = { 0 };

	while (at < end && isspace((uint8_t)*at))
		at++;
	while (at < end && isspace((uint8_t)end[-1]))
		end--;
	if (at == end || *at == '#')
		return true;
	const char *quote = memchr(at, '"', end - at);

	if (!quote || quote == end - 1 || end[-1] != '"')
		return error_set(err, ERROR_INPUT, "expected \"word\" or name=\"word\"");
	return unescape(quote + 1, end - 1, &word, err) && dictionary_add(dictionary, word.data, word.len, err);
}

bool dictionary_parse(struct dictionary *dictionary, const char *text, size_t len, struct error *err)
{
	for (size_t at = 0, number = 1; at < len; number++) {
		const char *end = memchr(text + at, '\n', len - at);
		size_t next = end ? (size_t)(end - text) : len;

		if (!parse_line(dictionary, text + at, text + next, err))
			return error_prefix(err, "%zu", number);
		at = next + 1;
	}
	return true;
}

void dictionary_free(struct dictionary *dictionary)
{
	free(dictionary->words);
	arena_free(&dictionary->arena);
	*dictionary = (struct dictionary){ 0 };
}
