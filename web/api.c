#include "web/api_call.h"

#include "base/embed.h"
#include "base/text.h"
#include "web/api_corpus.h"
#include "web/api_coverage.h"
#include "web/metrics.h"

#include <string.h>

#define JSON_TYPE "application/json"
#define SCRIPT_TYPE "text/javascript; charset=utf-8"
#define ID_MARK "{id}"
#define NAME_MARK "{name}"
#define MAX_ID_DIGITS 18

static void send_json(struct api_reply *reply, int status, json_t *json)
{
	SCOPED(freep) char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));

	json_decref(json);
	reply->status = status;
	reply->content_type = JSON_TYPE;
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

static void get_status(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_status(call->lab, &err), &err);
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

json_t *api_read_body(const struct api_call *call, const char *const *keys, struct error *err)
{
	json_error_t syntax;
	json_auto_t *body = json_loadb(call->request->body ? call->request->body : "", call->request->body_len,
				       JSON_REJECT_DUPLICATES, &syntax);

	if (!body)
		error_format(err, ERROR_INPUT, "the body is not JSON: line %d: %s", syntax.line, syntax.text);
	else if (!json_is_object(body))
		error_format(err, ERROR_INPUT, "the body must be an object with keys such as '%s'", keys[0]);
	else if (check_keys(body, keys, err))
		return json_incref(body);
	return NULL;
}

static void get_metrics(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_t *status = lab_status(call->lab, &err);

	if (!status) {
		send_error(call, reply, &err);
		return;
	}
	reply->status = 200;
	reply->content_type = "text/plain; version=0.0.4; charset=utf-8";
	metrics_format(status, &reply->body);
	json_decref(status);
}

static void get_asset(const struct api_call *call, struct api_reply *reply)
{
	const struct embedded *file = embed_find(call->route->asset);

	if (!file) {
		api_fail(reply, 500, "this build lacks %s", call->route->asset);
		return;
	}
	reply->status = 200;
	reply->content_type = call->route->content_type;
	buf_add(&reply->body, file->data, file->len);
}

/* The document is kept in parts, one for each subject. */
static void get_openapi(const struct api_call *call, struct api_reply *reply)
{
	json_auto_t *document = json_object();

	for (const struct embedded *file = NULL; (file = embed_next("web/openapi/", file));) {
		json_auto_t *part = json_loadb(file->data, file->len, JSON_REJECT_DUPLICATES, NULL);

		if (json_object_update_recursive(document, part) != 0) {
			api_fail(reply, 500, "%s of this build is not a JSON object", file->path);
			return;
		}
	}
	send_json(reply, 200, json_incref(document));
}

static const struct api_route lab_routes[] = {
	{ "GET", "/api/v1/status", .handle = get_status },
	{ "GET", "/api/v1/boards", .handle = api_get_boards },
	{ "GET", "/api/v1/boards/{name}", .handle = api_get_board },
	{ "GET", "/api/v1/boards/{name}/calls", .handle = api_get_calls },
	{ "POST", "/api/v1/boards/{name}/hold", .handle = api_hold },
	{ "POST", "/api/v1/boards/{name}/release", .handle = api_release },
	{ "POST", "/api/v1/boards/{name}/power", .handle = api_power },
	{ "POST", "/api/v1/boards/{name}/deploy", .handle = api_deploy },
	{ "POST", "/api/v1/boards/{name}/test", .handle = api_test },
	{ "POST", "/api/v1/boards/{name}/describe", .handle = api_describe },
	{ "GET", "/api/v1/boards/{name}/console", .handle = api_read_console },
	{ "POST", "/api/v1/boards/{name}/console/input", .handle = api_type },
	{ "GET", "/api/v1/operations/{id}", .handle = api_get_operation },
	{ "POST", "/api/v1/operations/{id}/stop", .handle = api_stop_operation },
	{ "POST", API_IMPORT_PATH, .handle = api_import_corpus },
	{ "GET", "/api/v1/corpus/export", .handle = api_export_corpus },
	{ "GET", "/api/v1/corpus", .handle = api_get_corpora },
	{ "POST", "/api/v1/corpus/audit", .handle = api_audit_corpus },
	{ "POST", "/api/v1/corpus/minimize", .handle = api_minimize_corpus },
	{ "GET", "/api/v1/corpus/coverage", .handle = api_get_coverage },
	{ "GET", "/api/v1/corpus/lcov", .handle = api_get_lcov },
	{ "GET", "/api/v1/openapi.json", .handle = get_openapi },
	{ "GET", "/metrics", .handle = get_metrics },
	{ "GET", "/", get_asset, "web/assets/index.html", "text/html; charset=utf-8" },
	{ "GET", "/assets/app.js", get_asset, "web/assets/app.js", SCRIPT_TYPE },
	{ "GET", "/assets/dom.js", get_asset, "web/assets/dom.js", SCRIPT_TYPE },
	{ "GET", "/assets/views.js", get_asset, "web/assets/views.js", SCRIPT_TYPE },
	{ "GET", "/assets/style.css", get_asset, "web/assets/style.css", "text/css; charset=utf-8" },
	{ "GET", "/assets/icon.svg", get_asset, "web/assets/icon.svg", "image/svg+xml" },
	{ 0 },
};

static const struct api_route *const route_lists[] = {
	lab_routes,	   api_bug_routes,     api_campaign_routes, api_kernel_routes,
	api_export_routes, api_inquiry_routes, api_notice_routes,   api_hub_routes,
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

	return len && (!is_id || len <= MAX_ID_DIGITS) && strcmp(*word + len, strchr(mark, '}') + 1) == 0;
}

static void call_route(struct api_call *call, const char *word, struct api_reply *reply)
{
	struct error err;

	if (strstr(call->route->path, ID_MARK))
		call->id = strtoll(word, NULL, 10);
	if (strstr(call->route->path, NAME_MARK)) {
		SCOPED(freep) char *name = xstrndup(word, strcspn(word, "/"));

		call->board = lab_board(call->lab, name, &err);
		if (!call->board) {
			api_fail(reply, 404, "%s", err.text);
			return;
		}
	}
	call->route->handle(call, reply);
}

void api_handle(struct lab *lab, const struct api_request *request, struct api_reply *reply)
{
	const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
	struct api_call call = { .lab = lab, .request = request };
	const char *other_method = NULL, *word = "";

	for (size_t i = 0; (call.route = api_route_at(i)); i++) {
		if (!path_matches(call.route->path, request->path, &word))
			continue;
		if (strcmp(call.route->method, method) == 0)
			break;
		other_method = call.route->method;
	}
	if (!call.route && other_method) {
		reply->allow = other_method;
		api_fail(reply, 405, "%s takes %s", request->path, other_method);
	} else if (!call.route) {
		api_fail(reply, 404, "there is no route %.200s; /api/v1/openapi.json lists them", request->path);
	} else if (strcmp(method, "GET") != 0 && !request->authorized) {
		api_fail(reply, 401,
			 "a change needs 'Authorization: Bearer TOKEN', with the api.token of the state directory");
	} else {
		call_route(&call, word, reply);
	}
}
