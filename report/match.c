#include "report/match.h"

#include "base/log.h"
#include "base/map.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct matcher {
	struct map index_by_address; /* counts from 1 */
	pcre2_code **codes;
	size_t code_count;
	pcre2_match_data *data;
};

struct matcher *matcher_new(void)
{
	struct matcher *matcher = xcalloc(1, sizeof(*matcher));
	struct match match;

	matcher->data = pcre2_match_data_create(ARRAY_LEN(match.group), NULL);
	if (!matcher->data)
		abort();
	return matcher;
}

void matcher_free(struct matcher *matcher)
{
	for (size_t i = 0; i < matcher->code_count; i++)
		pcre2_code_free(matcher->codes[i]);
	free(matcher->codes);
	map_free(&matcher->index_by_address);
	pcre2_match_data_free(matcher->data);
	free(matcher);
}

static pcre2_code *compile(const char *pattern)
{
	PCRE2_SIZE offset;
	int error;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE, &error, &offset, NULL);

	if (!code) {
		PCRE2_UCHAR reason[128];

		pcre2_get_error_message(error, reason, sizeof(reason));
		log_error("report pattern: %s at offset %zu of %s", (const char *)reason, offset, pattern);
		abort();
	}
	/* Where the system forbids JIT code, pcre2_match() interprets the pattern instead. */
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
	return code;
}

bool matcher_find(struct matcher *matcher, const char *pattern, struct span text, struct match *match)
{
	const uint64_t *known = map_find(&matcher->index_by_address, (uintptr_t)pattern);
	size_t index = known ? *known : matcher->code_count + 1;

	if (!known) {
		PUSH(matcher->codes, matcher->code_count, compile(pattern));
		*map_put(&matcher->index_by_address, (uintptr_t)pattern) = index;
	}
	const char *subject = text.at ? text.at : "";
	int groups = pcre2_match(matcher->codes[index - 1], (PCRE2_SPTR)subject, text.len, 0, 0, matcher->data, NULL);

	if (groups < 0)
		return false;
	const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(matcher->data);

	for (size_t i = 0; match && i < ARRAY_LEN(match->group); i++) {
		/* A count of 0 means that the pattern has more groups than we keep. */
		bool set = (!groups || i < (size_t)groups) && offsets[2 * i] != PCRE2_UNSET;

		match->group[i] = set ? (struct span){ subject + offsets[2 * i], offsets[2 * i + 1] - offsets[2 * i] }
				      : (struct span){ subject, 0 };
	}
	return true;
}

bool match_once(const char *pattern, struct span text)
{
	PCRE2_SIZE offset;
	int error;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	bool found = code && data && pcre2_match(code, (PCRE2_SPTR)text.at, text.len, 0, 0, data, NULL) >= 0;

	pcre2_match_data_free(data);
	pcre2_code_free(code);
	return found;
}

struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

bool span_equals(struct span span, const char *text)
{
	return strlen(text) == span.len && (!span.len || memcmp(span.at, text, span.len) == 0);
}

bool span_take_line(struct span *text, struct span *line)
{
	if (!text->len)
		return false;
	const char *newline = memchr(text->at, '\n', text->len);

	*line = (struct span){ text->at, newline ? (size_t)(newline - text->at) : text->len };
	*text = span_after(*text, (struct span){ line->at, line->len + (newline != NULL) });
	return true;
}

bool span_contains(struct span text, const char *word)
{
	return text.len && memmem(text.at, text.len, word, strlen(word));
}
