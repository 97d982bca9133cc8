/*
 * Typed access to one section of lab.conf. Whoever reads keys lists them in a table.
 * conf_declare() checks the section against it and fills in defaults, touching no hardware,
 * so the getters cannot fail. Once declared, a section is read-only and any thread may read it.
 *
 * One mistake makes one problem. A key with a bad value counts as unset, and further problems about
 * it are dropped. While "power" is bad or missing, so are those about every "power.*" key.
 */
#ifndef BASE_CONF_H
#define BASE_CONF_H

#include "base/buf.h"
#include "base/error.h"

enum conf_type {
	CONF_TEXT,
	CONF_BOOL,     /* yes or no; also true, false, on, off, 1, 0 */
	CONF_NUMBER,   /* decimal or 0x, within min and max */
	CONF_DURATION, /* 500ms, 2s, 1h30m, 1d; min and max are in ms */
	CONF_SIZE,     /* 512K, 64M, 1G; min and max are in bytes */
	CONF_CHOICE,   /* one of choices */
	CONF_PATH,     /* made absolute from the file's folder; it need not exist */
	CONF_LIST,     /* words apart by blanks or commas */
	CONF_PATHS,    /* a list of paths */
	CONF_COMMAND,  /* words as a shell would quote them; nothing is expanded */
};

/* A table ends with an entry whose name is NULL. */
struct conf_key {
	const char *name; /* in full, such as "power.chip" */
	enum conf_type type;
	bool required;
	const char *fallback;	    /* the default, as it would be written */
	uint64_t min, max;	    /* a max of 0 is no limit */
	const char *const *choices; /* ends with NULL */
	/* Optional: a further test of the value. */
	bool (*check)(const char *value, struct error *err);
};

struct conf_section;
/* Every mistake found in a file, so that all are reported at once. */
struct conf_problems;

/* kind is "board" and name "rpi4-a" in [board rpi4-a]. All strings are copied. */
struct conf_section *conf_section_new(const char *kind, const char *name, const char *file, unsigned line);
void conf_section_free(struct conf_section *section);
/* Adds a key or replaces its value. */
void conf_set(struct conf_section *section, const char *key, const char *value, unsigned line);
/* Copies the keys that section lacks, but no "power.*" key where the two name different "power" drivers. */
void conf_inherit(struct conf_section *section, const struct conf_section *from);
/* For a section that others complete: only its own bad values and unknown keys are problems. */
void conf_allow_missing(struct conf_section *section);

void conf_declare(struct conf_section *section, const struct conf_key *keys, struct conf_problems *problems);
/* Call after the last conf_declare(): reports each key that no table named, with the nearest one that did. */
void conf_finish(struct conf_section *section, struct conf_problems *problems);

struct conf_problems *conf_problems_new(void);
void conf_problems_free(struct conf_problems *problems);
/* Records a mistake at the line of key, or of the section's header where key is NULL or unset. */
void conf_problem(struct conf_problems *problems, const struct conf_section *section, const char *key,
		  const char *format, ...) PRINTF_LIKE(4, 5);
/* Records a mistake at any line. A problem that is already on record is not repeated. */
void conf_problem_at(struct conf_problems *problems, const char *file, unsigned line, const char *format, ...)
	PRINTF_LIKE(4, 5);
size_t conf_problem_count(const struct conf_problems *problems);
/* "file:line: text", in line order. */
const char *conf_problem_text(struct conf_problems *problems, size_t index);

const char *conf_name(const struct conf_section *section);
bool conf_has(const struct conf_section *section, const char *key);
/* Results belong to the section. An unset key gives NULL, false, 0 or an empty list. */
const char *conf_text(const struct conf_section *section, const char *key);
bool conf_bool(const struct conf_section *section, const char *key);
/* A number, a duration in ms, a size in bytes, or the index of a choice. */
uint64_t conf_number(const struct conf_section *section, const char *key);
/* The words of a list or command, then NULL. */
const char *const *conf_words(const struct conf_section *section, const char *key);
/* The line that sets a key, whether or not its value is good, or 0. A NULL key is the section's header. */
unsigned conf_line(const struct conf_section *section, const char *key);
/* Visits the declared keys in order. Start with *cursor at 0; NULL is the end. */
const struct conf_key *conf_next_key(const struct conf_section *section, size_t *cursor);
/* Whether a key means the same in both, however it is written. */
bool conf_same(const struct conf_section *a, const struct conf_section *b, const char *key);

MUST_CHECK bool conf_parse_duration(const char *text, uint64_t *ms, struct error *err);
/* Appends a duration as conf_parse_duration() reads it, such as 1h30m. */
void conf_add_duration(struct buf *out, uint64_t ms);
/* Appends text, in quotes where it needs them, so that it reads back as one value, path or argument. */
void conf_add_quoted(struct buf *out, const char *text);
/* The closing quote that matches the one at text, or NULL. */
const char *conf_closing_quote(const char *text);

#endif
