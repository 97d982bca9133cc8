/* The routes for the lab as a whole, and the dashboard's files. */
#include "web/api_call.h"

#include "base/embed.h"
#include "daemon/overview.h"
#include "web/metrics.h"

static void get_status(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_status(call->lab, &err), &err);
}

static void get_overview(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, overview_make(call->lab, &err), &err);
}

static void get_events(const struct api_call *call, struct api_reply *reply)
{
	const char *name = api_text(call, "console");
	struct error err;
	struct board *board = name ? lab_board(call->lab, name, &err) : NULL;

	if (name && !board) {
		api_fail(reply, 404, "%s", err.text);
		return;
	}
	reply->status = 200;
	reply->content_type = "text/event-stream";
	reply->stream = (struct api_stream){ true, board, (uint64_t)api_number(call, "from", -1) };
}

static void get_metrics(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *status = lab_status(call->lab, &err);
	json_auto_t *overview = status ? overview_of_status(call->lab, status, &err) : NULL;

	if (overview) {
		metrics_format(status, &reply->body);
		metrics_format_attention(overview, &reply->body);
	}
	api_send_body(call, reply, "text/plain; version=0.0.4; charset=utf-8", overview, &err);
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
	api_send(call, reply, 200, json_incref(document), NULL);
}

#define ASSET(route, file, type) \
	{ \
		"GET", route, get_asset, .asset = "web/assets/" file, .content_type = (type) \
	}

const struct api_route api_lab_routes[] = {
	{ "GET", "/api/v1/status", .handle = get_status },
	{ "GET", "/api/v1/overview", .handle = get_overview },
	{ "GET", "/api/v1/events", get_events, QUERY(TEXT("console"), ANY_NUMBER("from")) },
	{ "GET", "/api/v1/openapi.json", .handle = get_openapi },
	{ "GET", "/metrics", .handle = get_metrics },
	ASSET("/", "index.html", "text/html; charset=utf-8"),
	ASSET("/assets/app.js", "app.js", "text/javascript; charset=utf-8"),
	ASSET("/assets/app.css", "app.css", "text/css; charset=utf-8"),
	ASSET("/assets/icon.svg", "icon.svg", "image/svg+xml"),
	ASSET("/assets/licences.txt", "licences.txt", API_TEXT_TYPE),
	{ 0 },
};
