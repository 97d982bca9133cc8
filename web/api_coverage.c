#include "web/api_coverage.h"

#include "daemon/coverage/audit.h"
#include "daemon/coverage/review.h"
#include "daemon/coverage/source.h"

#include <civetweb.h>
#include <malloc.h>
#include <string.h>

#define MAX_VALUE_BYTES 4096
#define MAX_LINE_DIGITS 9
/* From mg_get_var(). */
#define NO_SUCH_VARIABLE (-1)

void api_get_corpora(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, review_list(call->lab, &err), &err);
}

/* NULL where it is null, too. */
static const json_t *given(const json_t *body, const char *key)
{
	const json_t *value = json_object_get(body, key);

	return json_is_null(value) ? NULL : value;
}

static bool read_request(const json_t *body, struct review_request *request, struct error *err)
{
	const json_t *runs = given(body, "runs"), *dry_run = given(body, "dry_run");

	request->kernel = json_string_value(given(body, "kernel"));
	request->board = json_string_value(given(body, "board"));
	if ((given(body, "kernel") && !request->kernel) || (given(body, "board") && !request->board))
		return error_set(err, ERROR_INPUT, "'kernel' and 'board' must be names or null");
	if (runs && (json_integer_value(runs) < 1 || json_integer_value(runs) > AUDIT_MAX_RUNS))
		return error_set(err, ERROR_INPUT, "'runs' must be a whole number from 1 to %d", AUDIT_MAX_RUNS);
	if (dry_run && !json_is_boolean(dry_run))
		return error_set(err, ERROR_INPUT, "'dry_run' must be true or false");
	request->runs = runs ? (unsigned)json_integer_value(runs) : 1;
	request->dry_run = json_is_true(dry_run);
	return true;
}

static void start_review(const struct api_call *call, struct api_reply *reply, bool minimize)
{
	const char *const keys[] = { "kernel", "board", minimize ? "dry_run" : "runs", NULL };
	struct review_request request = { .minimize = minimize };
	struct error err;
	json_auto_t *body = call->request->body_len ? api_read_body(call, keys, &err) : json_object();
	int64_t id = body && read_request(body, &request, &err) ? review_start(call->lab, &request, &err) : 0;

	api_send(call, reply, 202, id ? operation_describe(lab_operations(call->lab), id, &err) : NULL, &err);
}

void api_audit_corpus(const struct api_call *call, struct api_reply *reply)
{
	start_review(call, reply, false);
}

void api_minimize_corpus(const struct api_call *call, struct api_reply *reply)
{
	start_review(call, reply, true);
}

static bool read_value(const char *query, const char *key, struct arena *arena, const char **value, struct error *err)
{
	char text[MAX_VALUE_BYTES];
	int len = query ? mg_get_var(query, strlen(query), key, text, sizeof(text)) : NO_SUCH_VARIABLE;

	*value = len > 0 ? arena_strdup(arena, text) : NULL;
	return len > 0 || len == NO_SUCH_VARIABLE || error_set(err, ERROR_INPUT, "'%s' is empty or too long", key);
}

static bool read_query(const char *text, struct arena *arena, struct source_query *query, struct error *err)
{
	const char *line;

	if (!read_value(text, "kernel", arena, &query->kernel, err) ||
	    !read_value(text, "path", arena, &query->path, err) || !read_value(text, "by", arena, &query->by, err) ||
	    !read_value(text, "line", arena, &line, err))
		return false;
	query->line = line && strlen(line) <= MAX_LINE_DIGITS && !line[strspn(line, "0123456789")]
			      ? strtoul(line, NULL, 10)
			      : 0;
	return !line || query->line || error_set(err, ERROR_INPUT, "'%.32s' is not a line's number", line);
}

void api_get_coverage(const struct api_call *call, struct api_reply *reply)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	struct source_query query;
	struct error err;
	bool ok = read_query(call->request->query, &arena, &query, &err);

	api_send(call, reply, 200, ok ? source_coverage(call->lab, &query, &err) : NULL, &err);
	/* Each HTTP worker has an arena of its own, which would keep the memory of all those rows. */
	malloc_trim(0);
}

void api_get_lcov(const struct api_call *call, struct api_reply *reply)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	struct source_query query;
	struct error err;

	if (!read_query(call->request->query, &arena, &query, &err) ||
	    !source_lcov(call->lab, &query, &reply->body, &err)) {
		api_send(call, reply, 200, NULL, &err);
		return;
	}
	reply->status = 200;
	reply->content_type = "text/plain; charset=utf-8";
}
