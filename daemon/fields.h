/* Reading the lab's own JSON, where a key may be null or missing. object may be NULL. */
#ifndef DAEMON_FIELDS_H
#define DAEMON_FIELDS_H

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

/* "" where it is no string. */
static inline const char *field_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static inline bool field_is(const json_t *object, const char *key, const char *text)
{
	return strcmp(field_text(object, key), text) == 0;
}

static inline bool field_is_true(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static inline json_int_t field_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

#endif
