/* The routes for bugs. */
#include "web/api_call.h"

#include "daemon/lab_bugs.h"

#include <civetweb.h>
#include <string.h>

#define NO_SUCH_VARIABLE (-1)

static void get_bugs(const struct api_call *call, struct api_reply *reply)
{
	const char *query = call->request->query ? call->request->query : "";
	/* Decoding never makes it longer. */
	SCOPED(freep) char *states = xstrdup(query);
	bool all =
		!query[0] || mg_get_var(query, strlen(query), "state", states, strlen(query) + 1) == NO_SUCH_VARIABLE;
	struct error err;

	api_send(call, reply, 200, all ? lab_bugs(call->lab, &err) : lab_bugs_in(call->lab, states, &err), &err);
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

static bool read_text(const json_t *body, const char *key, const char **text, struct error *err)
{
	const json_t *value = json_object_get(body, key);

	*text = json_string_value(value);
	return *text || !value || json_is_null(value) ||
	       error_set(err, ERROR_INPUT, "'%s' must be null or a string", key);
}

static bool request_change(const struct api_call *call, struct error *err)
{
	static const char *const keys[] = { "state", "fix", "duplicate_of", "note", "author", NULL };
	json_auto_t *body = api_read_body(call, keys, err);
	const json_t *original = json_object_get(body, "duplicate_of");
	struct life_change change = { .duplicate_of = json_integer_value(original) };

	if (!body || !read_text(body, "state", &change.state, err) || !read_text(body, "fix", &change.fix, err) ||
	    !read_text(body, "note", &change.note, err) || !read_text(body, "author", &change.author, err))
		return false;
	if (original && !json_is_null(original) && change.duplicate_of < 1)
		return error_set(err, ERROR_INPUT, "'duplicate_of' must be null or a bug's number");
	if (change.fix && !change.fix[0])
		return error_set(err, ERROR_INPUT,
				 "'fix' must be a commit's hash or title, or null to take the fix away");
	if (json_is_null(json_object_get(body, "fix")))
		change.fix = "";
	return lab_bug_set(call->lab, call->id, change, err);
}

/* Answers with the bug as the request has left it. Only a bug that does not exist is a 404. */
static void act_on_bug(const struct api_call *call, struct api_reply *reply, int status,
		       bool (*act)(const struct api_call *call, struct error *err))
{
	struct error err;
	json_auto_t *known = lab_bug(call->lab, call->id, &err);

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
	{ "GET", "/api/v1/bugs", .handle = get_bugs },
	{ "GET", "/api/v1/bugs/{id}", .handle = get_bug },
	{ "GET", "/api/v1/bugs/{id}/bundle", .handle = get_bundle },
	{ "POST", "/api/v1/bugs/{id}/repro", .handle = repro },
	{ "POST", "/api/v1/bugs/{id}/set", .handle = set },
	{ 0 },
};
