/* The routes for bugs. */
#include "web/api_call.h"

#include "daemon/fields.h"
#include "daemon/lab_bugs.h"

#include <inttypes.h>

static void get_bugs(const struct api_call *call, struct api_reply *reply)
{
	const struct bug_filter filter = {
		.states = api_text(call, "state"),
		.words = api_text(call, "search"),
		.kernel = api_text(call, "kernel"),
		.board = api_text(call, "board"),
		.reproducer = api_text(call, "reproducer"),
		.found_since = api_number(call, "found_since", 0),
		.sort = api_text(call, "sort"),
	};
	struct error err;

	api_send(call, reply, 200, lab_bugs(call->lab, &filter, api_page(call), &err), &err);
}

static void get_bug(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200,
		 (api_switch(call, "logs", true) ? lab_bug : lab_bug_without_logs)(call->lab, call->id, &err), &err);
}

static bool read_log(const struct api_call *call, struct buf *out, struct error *err)
{
	json_auto_t *bug = lab_bug(call->lab, call->id, err);
	int64_t number = api_number(call, "crash", 0);
	const json_t *sample;
	size_t i;

	json_array_foreach(json_object_get(bug, "samples"), i, sample) {
		if (!number || field_integer(sample, "number") == number) {
			buf_puts(out, field_text(sample, "log"));
			return true;
		}
	}
	return bug && error_set(err, ERROR_INPUT, "bug %" PRId64 " has no sample of crash %" PRId64, call->id, number);
}

static void get_log(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send_body(call, reply, API_TEXT_TYPE, read_log(call, &reply->body, &err), &err);
}

static void get_bundle(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send_body(call, reply, "application/gzip", lab_bug_bundle(call->lab, call->id, &reply->body, &err), &err);
}

static bool request_repro(const struct api_call *call, struct error *err)
{
	json_auto_t *body = api_read_optional_body(call, (const char *const[]){ "board", NULL }, err);
	const char *board;

	return body && api_body_text(body, "board", &board, err) && lab_bug_reproduce(call->lab, call->id, board, err);
}

static bool request_change(const struct api_call *call, struct error *err)
{
	static const char *const keys[] = { "state", "fix", "duplicate_of", "note", "author", NULL };
	json_auto_t *body = api_read_body(call, keys, err);
	const json_t *original = json_object_get(body, "duplicate_of");
	struct life_change change = { .duplicate_of = json_integer_value(original) };

	if (!body || !api_body_text(body, "state", &change.state, err) ||
	    !api_body_text(body, "fix", &change.fix, err) || !api_body_text(body, "note", &change.note, err) ||
	    !api_body_text(body, "author", &change.author, err))
		return false;
	if (original && !json_is_null(original) && change.duplicate_of < 1)
		return error_set(err, ERROR_INPUT, "'duplicate_of' must be null or a bug's number");
	if (change.fix && !change.fix[0])
		return error_set(err, ERROR_INPUT,
				 "'fix' must be a commit's hash or title, or null to take the fix away");
	if (json_is_null(json_object_get(body, "fix")))
		change.fix = "";
	if (!change.author)
		change.author = call->request->caller.name;
	return lab_bug_set(call->lab, call->id, change, err);
}

/* Answers with the bug as the request has left it. Only a bug that does not exist is a 404. */
static void act_on_bug(const struct api_call *call, struct api_reply *reply, int status,
		       bool (*act)(const struct api_call *call, struct error *err))
{
	struct error err;
	json_auto_t *known = lab_bug_without_logs(call->lab, call->id, &err);

	if (!known)
		api_send(call, reply, status, NULL, &err);
	else if (act(call, &err))
		api_send(call, reply, status, lab_bug(call->lab, call->id, &err), &err);
	else
		api_fail(reply, err.kind == ERROR_INPUT ? 400 : 503, "%s", err.text);
}

static void repro(const struct api_call *call, struct api_reply *reply)
{
	act_on_bug(call, reply, 202, request_repro);
}

static void set(const struct api_call *call, struct api_reply *reply)
{
	act_on_bug(call, reply, 200, request_change);
}

const struct api_route api_bug_routes[] = {
	{ "GET", "/api/v1/bugs", get_bugs,
	  QUERY(TEXT("state"), TEXT("search"), TEXT("kernel"), TEXT("board"), TEXT("reproducer"),
		ANY_NUMBER("found_since"), TEXT("sort"), PAGING) },
	{ "GET", "/api/v1/bugs/{id}", get_bug, QUERY(SWITCH("logs")) },
	{ "GET", "/api/v1/bugs/{id}/log", get_log, QUERY(ANY_NUMBER("crash")) },
	{ "GET", "/api/v1/bugs/{id}/bundle", .handle = get_bundle },
	{ "POST", "/api/v1/bugs/{id}/repro", .handle = repro },
	{ "POST", "/api/v1/bugs/{id}/set", .handle = set },
	{ 0 },
};
