/* The routes that replay a corpus, and that tell what it covers. */
#include "web/api_call.h"

#include "daemon/coverage/audit.h"
#include "daemon/coverage/review.h"
#include "daemon/coverage/source.h"

#include <malloc.h>

#define LARGE_REPLY_BYTES (256 << 10)
#define MAX_LINE 999999999

static void get_corpora(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, review_list(call->lab, &err), &err);
}

static bool read_request(const json_t *body, struct review_request *request, struct error *err)
{
	const json_t *runs = json_object_get(body, "runs");

	if (!api_body_text(body, "kernel", &request->kernel, err) ||
	    !api_body_text(body, "board", &request->board, err) ||
	    !api_body_text(body, "harness", &request->harness, err))
		return false;
	if (runs && !json_is_null(runs) && (json_integer_value(runs) < 1 || json_integer_value(runs) > AUDIT_MAX_RUNS))
		return error_set(err, ERROR_INPUT, "'runs' must be a whole number from 1 to %d", AUDIT_MAX_RUNS);
	request->runs = (unsigned)MAX(json_integer_value(runs), 1);
	return api_body_switch(body, "dry_run", &request->dry_run, err);
}

static void start_review(const struct api_call *call, struct api_reply *reply, bool minimize)
{
	const char *const keys[] = { "kernel", "board", "harness", minimize ? "dry_run" : "runs", NULL };
	struct review_request request = { .minimize = minimize };
	struct error err;
	json_auto_t *body = api_read_optional_body(call, keys, &err);
	int64_t id = body && read_request(body, &request, &err) ? review_start(call->lab, &request, &err) : 0;

	api_send(call, reply, 202, id ? operation_describe(lab_operations(call->lab), id, &err) : NULL, &err);
}

static void audit(const struct api_call *call, struct api_reply *reply)
{
	start_review(call, reply, false);
}

static void start_minimizing(const struct api_call *call, struct api_reply *reply)
{
	start_review(call, reply, true);
}

static struct source_query query_of(const struct api_call *call)
{
	return (struct source_query){ api_text(call, "kernel"), api_text(call, "path"), api_text(call, "by"),
				      (unsigned)api_number(call, "line", 0) };
}

static void get_coverage(const struct api_call *call, struct api_reply *reply)
{
	const struct source_query query = query_of(call);
	struct error err;

	api_send(call, reply, 200, source_coverage(call->lab, &query, &err), &err);
	/* Each HTTP worker has an arena of its own, which would keep the memory of all those rows. */
	if (reply->body.len > LARGE_REPLY_BYTES)
		malloc_trim(0);
}

static void get_source(const struct api_call *call, struct api_reply *reply)
{
	const struct source_query query = query_of(call);
	struct error err;

	api_send(call, reply, 200, source_file(call->lab, &query, &err), &err);
}

static void get_lcov(const struct api_call *call, struct api_reply *reply)
{
	const struct source_query query = query_of(call);
	struct error err;

	api_send_body(call, reply, API_TEXT_TYPE, source_lcov(call->lab, &query, &reply->body, &err), &err);
}

const struct api_route api_coverage_routes[] = {
	{ "GET", "/api/v1/corpus", .handle = get_corpora },
	{ "POST", "/api/v1/corpus/audit", .handle = audit },
	{ "POST", "/api/v1/corpus/minimize", .handle = start_minimizing },
	{ "GET", "/api/v1/corpus/coverage", get_coverage,
	  QUERY(TEXT("kernel"), TEXT("path"), TEXT("by"), NUMBER("line", 1, MAX_LINE)) },
	{ "GET", "/api/v1/corpus/source", get_source, QUERY(TEXT("kernel"), TEXT("path")) },
	{ "GET", "/api/v1/corpus/lcov", get_lcov, QUERY(TEXT("kernel"), TEXT("path")) },
	{ 0 },
};
