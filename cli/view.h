/* The API's JSON as text for a terminal. Whatever the JSON holds, what gets printed cannot steer one. */
#ifndef CLI_VIEW_H
#define CLI_VIEW_H

#include "base/buf.h"

#include <jansson.h>

enum view_format {
	VIEW_TEXT,    /* also a list of texts, or a boolean */
	VIEW_NUMBER,  /* rounded */
	VIEW_SECONDS, /* as a duration */
	VIEW_DATE,    /* in local time */
	VIEW_HASH,    /* a commit's, shortened */
};

/* A table's columns end with a NULL key. */
struct view_column {
	const char *heading, *key;
	enum view_format format;
};

/* Appends one field on one line; "-" where it is null or missing. */
void view_add(struct buf *out, const json_t *object, const char *key, enum view_format format);
/* Prints a format in which {key} is a field, {~key} one of seconds, {@key} a date and {#key} a hash. */
void view_print(const char *format, const json_t *object);
void view_format(struct buf *out, const char *format, const json_t *object);
/* Prints a field of many lines, indented. */
void view_print_block(const json_t *object, const char *key);
void view_print_table(const struct view_column *columns, const json_t *rows);

#endif
