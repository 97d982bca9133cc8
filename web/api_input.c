/* A request's query and body, read and checked. */
#include "web/api_call.h"

#include "base/text.h"

#include <civetweb.h>
#include <inttypes.h>
#include <string.h>

#define MAX_DIGITS 18
#define MAX_NOTED_BYTES 256
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* NULL where it holds a NUL. */
static char *decode(struct arena *arena, const char *text)
{
	int room = (int)strlen(text) + 1;
	char *decoded = arena_array(arena, room, 1);

	return mg_url_decode(text, room - 1, decoded, room, 1) == (int)strlen(decoded) ? decoded : NULL;
}

static bool check_value(const struct api_parameter *parameter, const char *value, struct error *err)
{
	size_t len = strlen(value);
	int64_t number = len <= MAX_DIGITS && strspn(value, "0123456789") == len ? strtoll(value, NULL, 10) : -1;

	if (!len || len > API_MAX_VALUE_BYTES)
		return error_set(err, ERROR_INPUT, "'%s' is empty or longer than %d bytes", parameter->name,
				 API_MAX_VALUE_BYTES);
	if (parameter->type == PARAMETER_NUMBER && (number < parameter->min || number > parameter->max))
		return error_set(err, ERROR_INPUT, "'%s' must be a number from %" PRId64 " to %" PRId64 ", not '%.32s'",
				 parameter->name, parameter->min, parameter->max, value);
	return parameter->type != PARAMETER_SWITCH || strcmp(value, "true") == 0 || strcmp(value, "false") == 0 ||
	       error_set(err, ERROR_INPUT, "'%s' must be true or false", parameter->name);
}

static bool take_parameter(struct api_call *call, const char *name, const char *value, struct error *err)
{
	const struct api_parameter *parameters = call->route->query;
	struct spelling spelling = { .word = name };
	SCOPED(buf_free) struct buf names = { 0 };

	for (size_t i = 0; parameters && parameters[i].name && i < API_MAX_PARAMETERS; i++) {
		spelling_offer(&spelling, parameters[i].name);
		buf_printf(&names, "%s%s", i ? ", " : "", parameters[i].name);
		if (strcmp(parameters[i].name, name) != 0)
			continue;
		if (call->values[i])
			return error_set(err, ERROR_INPUT, "'%s' is given twice", name);
		call->values[i] = value;
		return check_value(&parameters[i], value, err);
	}
	if (spelling.best)
		return error_set(err, ERROR_INPUT, "unknown parameter '%.64s'; the nearest is '%s', out of %s", name,
				 spelling.best, buf_str(&names));
	return error_set(err, ERROR_INPUT, "unknown parameter '%.64s'; %s takes none", name, call->route->path);
}

bool api_read_query(struct api_call *call, struct arena *arena, struct error *err)
{
	const char *query = call->request->query;

	for (char *rest = query ? arena_strdup(arena, query) : NULL, *pair; (pair = strsep(&rest, "&"));) {
		if (!*pair)
			continue;
		const char *name = decode(arena, strsep(&pair, "=")), *value = decode(arena, pair ? pair : "");

		if (!name || !value)
			return error_set(err, ERROR_INPUT, "the query holds a NUL byte");
		if (!take_parameter(call, name, value, err))
			return false;
	}
	return true;
}

const char *api_text(const struct api_call *call, const char *name)
{
	const struct api_parameter *parameters = call->route->query;

	for (size_t i = 0; parameters && parameters[i].name && i < API_MAX_PARAMETERS; i++)
		if (strcmp(parameters[i].name, name) == 0)
			return call->values[i];
	return NULL;
}

int64_t api_number(const struct api_call *call, const char *name, int64_t fallback)
{
	const char *text = api_text(call, name);

	return text ? strtoll(text, NULL, 10) : fallback;
}

bool api_switch(const struct api_call *call, const char *name, bool fallback)
{
	const char *text = api_text(call, name);

	return text ? strcmp(text, "true") == 0 : fallback;
}

struct page api_page(const struct api_call *call)
{
	return (struct page){ api_number(call, "limit", API_USUAL_PAGE), api_number(call, "offset", 0) };
}

static bool check_keys(json_t *body, const char *const *keys, struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach(body, key, value) {
		struct spelling spelling = { .word = key };

		for (const char *const *known = keys; *known; known++)
			spelling_offer(&spelling, *known);
		if (!spelling.best || strcmp(key, spelling.best) != 0)
			return error_set(err, ERROR_INPUT, "unknown key '%.64s'; the nearest is '%s'", key,
					 spelling.best ? spelling.best : "");
	}
	return true;
}

/* A URL may carry a password before its host, or a token in its query. */
static json_t *note_text(const char *text)
{
	const char *scheme_end = strstr(text, "://"), *rest = scheme_end ? scheme_end + strlen("://") : text;
	const char *at_sign = scheme_end ? strrchr(rest, '@') : NULL, *shown = at_sign ? at_sign + 1 : rest;
	size_t len = scheme_end ? strcspn(shown, "?") : strlen(shown);
	SCOPED(buf_free) struct buf noted = { 0 };

	text_add_printable(&noted, text, MIN((size_t)(rest - text), MAX_NOTED_BYTES), false);
	text_add_printable(&noted, shown, MIN(len, MAX_NOTED_BYTES), false);
	return json_string(buf_str(&noted));
}

/* A list, such as of programs or patches, is noted by its length. */
static void note_body(json_t *details, json_t *body)
{
	const char *key;
	json_t *value;

	json_object_foreach(body, key, value) {
		if (json_is_string(value))
			json_object_set_new(details, key, note_text(json_string_value(value)));
		else if (json_is_array(value))
			json_object_set_new(details, key, json_integer((json_int_t)json_array_size(value)));
		else if (!json_is_object(value))
			json_object_set(details, key, value);
	}
}

json_t *api_read_body(const struct api_call *call, const char *const *keys, struct error *err)
{
	json_error_t syntax;
	const char *text = call->request->body ? call->request->body : "";
	size_t len = call->request->body_len;
	size_t mark = len >= strlen(BYTE_ORDER_MARK) && memcmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0
			      ? strlen(BYTE_ORDER_MARK)
			      : 0;
	json_auto_t *body = json_loadb(text + mark, len - mark, JSON_REJECT_DUPLICATES, &syntax);

	if (!body)
		error_format(err, ERROR_INPUT, "the body is not JSON: line %d: %s", syntax.line, syntax.text);
	else if (!json_is_object(body))
		error_format(err, ERROR_INPUT, "the body must be an object with keys such as '%s'", keys[0]);
	if (!json_is_object(body) || !check_keys(body, keys, err))
		return NULL;
	if (!call->route->is_typing)
		note_body(call->details, body);
	return json_incref(body);
}

json_t *api_read_optional_body(const struct api_call *call, const char *const *keys, struct error *err)
{
	return call->request->body_len ? api_read_body(call, keys, err) : json_object();
}

bool api_body_text(const json_t *body, const char *key, const char **text, struct error *err)
{
	const json_t *value = json_object_get(body, key);

	*text = json_string_value(value);
	return *text || !value || json_is_null(value) ||
	       error_set(err, ERROR_INPUT, "'%s' must be null or a string", key);
}

bool api_body_name(const json_t *body, const char *key, const char **text, struct error *err)
{
	return (api_body_text(body, key, text, err) && (!*text || (**text && strlen(*text) <= API_MAX_VALUE_BYTES))) ||
	       error_set(err, ERROR_INPUT, "'%s' must be a text of 1 to %d bytes", key, API_MAX_VALUE_BYTES);
}

bool api_body_switch(const json_t *body, const char *key, bool *on, struct error *err)
{
	const json_t *value = json_object_get(body, key);

	*on = json_is_true(value);
	return !value || json_is_null(value) || json_is_boolean(value) ||
	       error_set(err, ERROR_INPUT, "'%s' must be true or false", key);
}
