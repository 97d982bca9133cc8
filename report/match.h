/* PCRE2 patterns, compiled when first used. One thread uses a matcher at a time. */
#ifndef REPORT_MATCH_H
#define REPORT_MATCH_H

#include "base/util.h"

/* Borrowed text, with no NUL at its end. */
struct span {
	const char *at;
	size_t len;
};

/* Group 0 is the whole match. A group that took no part is empty. */
struct match {
	struct span group[5];
};

struct matcher;

struct matcher *matcher_new(void);
void matcher_free(struct matcher *matcher);

/*
 * Finds the first match in text. ^ and $ match at every line. A pattern is known by its address,
 * so it must be a constant; one that does not compile aborts. match may be NULL.
 */
bool matcher_find(struct matcher *matcher, const char *pattern, struct span text, struct match *match);

/* For a pattern that comes from outside and is used once. One that does not compile matches nothing. */
bool match_once(const char *pattern, struct span text);

struct span span_of(const char *text);
bool span_equals(struct span span, const char *text);

/* What follows part, which lies inside whole. */
static inline struct span span_after(struct span whole, struct span part)
{
	const char *at = part.at + part.len;

	return (struct span){ at, (size_t)(whole.at + whole.len - at) };
}

/* Moves the first line of text to line, dropping the newline. False once text is empty. */
bool span_take_line(struct span *text, struct span *line);
bool span_contains(struct span text, const char *word);

#endif
