#include "web/api_corpus.h"

#include "daemon/exchange.h"

#include <civetweb.h>
#include <string.h>

#define MAX_NAME_BYTES 256
/* From mg_get_var(). */
#define NO_SUCH_VARIABLE (-1)

static bool read_name(const json_t *body, const char *key, const char **name, struct error *err)
{
	const json_t *value = json_object_get(body, key);

	*name = json_string_value(value);
	return *name || !value || json_is_null(value) ||
	       error_set(err, ERROR_INPUT, "'%s' must be a name or null", key);
}

void api_import_corpus(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *body = api_read_body(call, (const char *const[]){ "programs", "kernel", "arch", NULL }, &err);
	const char *kernel, *arch;
	json_t *result = NULL;

	if (body && read_name(body, "kernel", &kernel, &err) && read_name(body, "arch", &arch, &err))
		result = exchange_import(call->lab, kernel, arch, json_object_get(body, "programs"), &err);
	api_send(call, reply, 200, result, &err);
}

static bool read_variable(const char *query, const char *key, char text[MAX_NAME_BYTES], const char **value,
			  struct error *err)
{
	int len = query ? mg_get_var(query, strlen(query), key, text, MAX_NAME_BYTES) : NO_SUCH_VARIABLE;

	*value = len > 0 ? text : NULL;
	return len > 0 || len == NO_SUCH_VARIABLE || error_set(err, ERROR_INPUT, "'%s' is empty or too long", key);
}

static bool read_filter(const char *query, char texts[3][MAX_NAME_BYTES], struct export_filter *filter,
			struct error *err)
{
	const char *confirmed;

	if (!read_variable(query, "kernel", texts[0], &filter->kernel, err) ||
	    !read_variable(query, "arch", texts[1], &filter->arch, err) ||
	    !read_variable(query, "confirmed", texts[2], &confirmed, err))
		return false;
	filter->confirmed = confirmed && strcmp(confirmed, "true") == 0;
	return !confirmed || filter->confirmed || strcmp(confirmed, "false") == 0 ||
	       error_set(err, ERROR_INPUT, "'confirmed' must be true or false");
}

void api_export_corpus(const struct api_call *call, struct api_reply *reply)
{
	char texts[3][MAX_NAME_BYTES];
	struct export_filter filter;
	struct error err;
	bool ok = read_filter(call->request->query, texts, &filter, &err);

	api_send(call, reply, 200, ok ? exchange_export(call->lab, filter, &err) : NULL, &err);
}
