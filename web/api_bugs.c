/* The routes for bugs. */
#include "web/api_call.h"

static void get_bugs(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_bugs(call->lab, &err), &err);
}

static void get_bug(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_bug(call->lab, call->id, &err), &err);
}

static void get_bundle(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	reply->status = 200;
	reply->content_type = "application/gzip";
	if (!lab_bug_bundle(call->lab, call->id, &reply->body, &err))
		api_send(call, reply, 200, NULL, &err);
}

static bool request_repro(const struct api_call *call, struct error *err)
{
	json_auto_t *body = call->request->body_len ? api_read_body(call, (const char *const[]){ "board", NULL }, err)
						    : json_object();
	const json_t *board = json_object_get(body, "board");

	if (board && !json_is_null(board) && !json_is_string(board))
		return error_set(err, ERROR_INPUT, "'board' must be null or a board's name");
	return body && lab_bug_reproduce(call->lab, call->id, json_string_value(board), err);
}

static void repro(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *known = lab_bug(call->lab, call->id, &err);

	if (!known)
		api_send(call, reply, 202, NULL, &err);
	else if (request_repro(call, &err))
		api_send(call, reply, 202, lab_bug(call->lab, call->id, &err), &err);
	else
		api_fail(reply, err.kind == ERROR_INPUT ? 400 : 503, "%s", err.text);
}

const struct api_route api_bug_routes[] = {
	{ "GET", "/api/v1/bugs", .handle = get_bugs },
	{ "GET", "/api/v1/bugs/{id}", .handle = get_bug },
	{ "GET", "/api/v1/bugs/{id}/bundle", .handle = get_bundle },
	{ "POST", "/api/v1/bugs/{id}/repro", .handle = repro },
	{ 0 },
};
