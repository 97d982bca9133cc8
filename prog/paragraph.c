#include "prog/paragraph.h"

#include <ctype.h>
#include <string.h>

/* Variables that share a bit only make a blank line look less like an end. */
#define VARIABLE_BITS 4096

struct variables {
	uint64_t words[VARIABLE_BITS / 64];
};

struct paragraph {
	struct variables defined, borrowed; /* the second were used before any definition here */
	bool has_calls;
	bool unfinished; /* its last line of calls */
};

static bool is_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '$';
}

static void note_word(struct paragraph *paragraph, const char *word, size_t len, bool defines)
{
	unsigned number = 0;

	if (len < 2 || word[0] != 'r')
		return;
	for (size_t i = 1; i < len; i++) {
		if (!isdigit((unsigned char)word[i]))
			return;
		number = (10 * number + (word[i] - '0')) % VARIABLE_BITS;
	}
	uint64_t bit = 1ULL << number % 64;

	if (defines)
		paragraph->defined.words[number / 64] |= bit;
	else if (!(paragraph->defined.words[number / 64] & bit))
		paragraph->borrowed.words[number / 64] |= bit;
}

/* Returns the closing quote, or end. */
static const char *skip_string(const char *at, const char *end)
{
	for (char quote = *at++; at < end && *at != quote; at++)
		at += *at == '\\' && at + 1 < end;
	return at;
}

/* A variable is defined at the start of a line, and after a '<'. */
static void read_calls(struct paragraph *paragraph, const char *line, const char *end)
{
	char last = '\0';
	long depth = 0;

	for (const char *at = line; at < end && *at != '#'; at++) {
		if (*at == '"' || *at == '\'') {
			at = MIN(skip_string(at, end), end - 1);
			last = '"';
		} else if (is_word(*at)) {
			const char *word = at;

			while (at + 1 < end && is_word(at[1]))
				at++;
			note_word(paragraph, word, at + 1 - word, !last || last == '<');
			last = *at;
		} else if (!isspace((unsigned char)*at)) {
			depth += (*at == '(') - (*at == ')');
			last = *at;
		}
	}
	paragraph->has_calls |= last != '\0';
	paragraph->unfinished = last && (depth > 0 || last != ')');
}

static bool is_blank(const char *line, const char *end)
{
	while (line < end && isspace((unsigned char)*line))
		line++;
	return line == end;
}

/* Reads up to and including the first blank line after a call, and returns where that ends. */
static const char *read_paragraph(struct paragraph *paragraph, const char *text, const char *end)
{
	for (bool ended = false; text < end && !ended;) {
		const char *newline = memchr(text, '\n', end - text), *next = newline ? newline + 1 : end;

		ended = paragraph->has_calls && is_blank(text, next);
		read_calls(paragraph, text, next);
		text = next;
	}
	return text;
}

size_t prog_paragraph_len(const char *text, size_t len)
{
	struct paragraph whole = { 0 };
	const char *end = text + len, *at = read_paragraph(&whole, text, end);

	while (at < end) {
		struct paragraph next = { 0 };
		const char *next_end = read_paragraph(&next, at, end);
		bool goes_on = false;

		for (size_t i = 0; i < ARRAY_LEN(whole.defined.words); i++) {
			goes_on |= (next.borrowed.words[i] & whole.defined.words[i]) != 0;
			whole.defined.words[i] |= next.defined.words[i];
		}
		if (!goes_on)
			break;
		at = next_end;
	}
	return at - text;
}

bool prog_text_is_cut(const char *text, size_t len)
{
	const char *newline = memrchr(text, '\n', len);
	struct paragraph last_line = { 0 };

	read_calls(&last_line, newline ? newline + 1 : text, text + len);
	return last_line.unfinished;
}
