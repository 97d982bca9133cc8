/* Finding a request's route, deciding whether its sender may use it, and the shape of replies. */
#include "web/api_call.h"

#include "base/text.h"

#include <string.h>

#define ID_MARK "{id}"
#define NAME_MARK "{name}"
#define NOTE_TYPING_EVERY_SECONDS 300

static void send_json(struct api_reply *reply, int status, json_t *json)
{
	SCOPED(freep) char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));

	json_decref(json);
	reply->status = status;
	reply->content_type = API_JSON_TYPE;
	reply->body.len = 0;
	buf_printf(&reply->body, "%s\n", text ? text : "null");
}

static const char *kind_of(int status)
{
	switch (status) {
	case 401:
		return "unauthorized";
	case 403:
		return "forbidden";
	case 404:
		return "not_found";
	case 405:
		return "method_not_allowed";
	case 413:
		return "too_large";
	default:
		return status < 500 ? "input" : "lab";
	}
}

void api_fail(struct api_reply *reply, int status, const char *format, ...)
{
	SCOPED(buf_free) struct buf raw = { 0 };
	SCOPED(buf_free) struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&raw, format, args);
	va_end(args);
	text_add_printable(&message, raw.data, raw.len, false);
	send_json(reply, status,
		  json_pack("{s:{s:s, s:s}}", "error", "kind", kind_of(status), "message", buf_str(&message)));
}

void api_reply_free(struct api_reply *reply)
{
	buf_free(&reply->body);
}

/* Where a path names something by its id, the only input that can be wrong is the id. */
static void send_error(const struct api_call *call, struct api_reply *reply, const struct error *err)
{
	int bad_input = strstr(call->route->path, ID_MARK) ? 404 : 400;

	api_fail(reply, err->kind == ERROR_INPUT ? bad_input : 503, "%s", err->text);
}

void api_send(const struct api_call *call, struct api_reply *reply, int status, json_t *json, const struct error *err)
{
	if (json)
		send_json(reply, status, json);
	else
		send_error(call, reply, err);
}

void api_send_body(const struct api_call *call, struct api_reply *reply, const char *content_type, bool is_filled,
		   const struct error *err)
{
	reply->status = 200;
	reply->content_type = content_type;
	if (!is_filled)
		send_error(call, reply, err);
}

static const struct api_route *const route_lists[] = {
	api_lab_routes,	     api_access_routes, api_board_routes,  api_console_routes,	api_bug_routes,
	api_campaign_routes, api_kernel_routes, api_corpus_routes, api_coverage_routes, api_export_routes,
	api_inquiry_routes,  api_notice_routes, api_hub_routes,	   api_program_routes,
};

const struct api_route *api_route_at(size_t index)
{
	for (size_t i = 0; i < ARRAY_LEN(route_lists); i++)
		for (const struct api_route *route = route_lists[i]; route->method; route++)
			if (!index--)
				return route;
	return NULL;
}

/* Sets *word to where the pattern's mark, if it has one, stands in the path. */
static bool path_matches(const char *pattern, const char *path, const char **word)
{
	const char *mark = strchr(pattern, '{');

	if (!mark)
		return strcmp(pattern, path) == 0;
	if (strncmp(pattern, path, mark - pattern) != 0)
		return false;
	*word = path + (mark - pattern);

	bool is_id = text_starts_with(mark, ID_MARK);
	size_t len = is_id ? strspn(*word, "0123456789") : strcspn(*word, "/");

	return len && (!is_id || len <= API_MAX_ID_DIGITS) && strcmp(*word + len, strchr(mark, '}') + 1) == 0;
}

size_t api_body_limit(const char *path)
{
	const struct api_route *route;
	const char *word;

	for (size_t i = 0; (route = api_route_at(i)); i++)
		if (route->max_body_bytes && path_matches(route->path, path, &word))
			return route->max_body_bytes;
	return API_MAX_BODY_BYTES;
}

static bool is_change(const struct api_route *route)
{
	return strcmp(route->method, "GET") != 0;
}

static bool admit(const struct api_route *route, const struct api_request *request, struct api_reply *reply)
{
	enum role needed = is_change(route) || route->for_operators ? ROLE_OPERATOR
			   : request->is_remote			    ? ROLE_VIEWER
								    : ROLE_NONE;

	if (route->asset)
		return true;
	if (request->refusal)
		api_fail(reply, request->refusal->kind == ERROR_INPUT ? 401 : 503, "%s", request->refusal->text);
	else if (needed && !request->caller.role)
		api_fail(reply, 401, "%s needs 'Authorization: Bearer TOKEN'; 'labfuzz token create' makes one",
			 is_change(route)	? "a change"
			 : route->for_operators ? "this route"
						: "off loopback, reading");
	else if (request->caller.role < needed)
		api_fail(reply, 403, "token %s is a viewer's, and this takes an operator's", request->caller.name);
	return !reply->status;
}

static void call_route(struct api_call *call, const char *word, struct api_reply *reply)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	struct error err;

	if (!call->route->asset && !api_read_query(call, &arena, &err)) {
		api_fail(reply, 400, "%s", err.text);
		return;
	}
	if (strstr(call->route->path, ID_MARK))
		call->id = strtoll(word, NULL, 10);
	if (strstr(call->route->path, NAME_MARK)) {
		call->board = lab_board(call->lab, arena_strndup(&arena, word, strcspn(word, "/")), &err);
		if (!call->board) {
			api_fail(reply, 404, "%s", err.text);
			return;
		}
	}
	call->route->handle(call, reply);
}

static void note_action(const struct api_call *call, int status)
{
	const struct api_request *request = call->request;
	SCOPED(buf_free) struct buf path = { 0 };

	text_add_printable(&path, request->path, strnlen(request->path, 256), false);
	access_note(call->lab,
		    &(struct action_row){ request->caller.name, request->address, buf_str(&path), call->details, status,
					  call->route->is_typing ? NOTE_TYPING_EVERY_SECONDS : 0 });
}

void api_handle(struct lab *lab, const struct api_request *request, struct api_reply *reply)
{
	const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
	json_auto_t *details = json_object();
	struct api_call call = { .lab = lab, .request = request, .details = details };
	const char *allowed = NULL, *word = "";

	for (size_t i = 0; (call.route = api_route_at(i)); i++) {
		if (!path_matches(call.route->path, request->path, &word))
			continue;
		if (strcmp(call.route->method, method) == 0)
			break;
		allowed = allowed ? "GET, POST" : call.route->method;
	}
	if (!call.route && allowed) {
		reply->allow = allowed;
		api_fail(reply, 405, "%s takes %s", request->path, allowed);
	} else if (!call.route) {
		api_fail(reply, 404, "there is no route %.200s; /api/v1/openapi.json lists them", request->path);
	} else if (admit(call.route, request, reply)) {
		call_route(&call, word, reply);
		reply->has_changed_lab = is_change(call.route) && !call.route->is_typing;
		if (is_change(call.route))
			note_action(&call, reply->status);
	}
}
