/* The route that exports a run. */
#include "web/api_call.h"

#include "daemon/export/export.h"

#include <civetweb.h>
#include <string.h>

#define MAX_VALUE_BYTES 128
#define NO_SUCH_VARIABLE (-1)

/* NULL where the query lacks the key. A value that is too long reads as "", which nothing takes. */
static const char *query_value(const char *query, const char *key, char text[MAX_VALUE_BYTES])
{
	int len = query ? mg_get_var(query, strlen(query), key, text, MAX_VALUE_BYTES) : NO_SUCH_VARIABLE;

	return len == NO_SUCH_VARIABLE ? NULL : len < 0 ? "" : text;
}

static void get_export(const struct api_call *call, struct api_reply *reply)
{
	char format[MAX_VALUE_BYTES], origin[MAX_VALUE_BYTES];
	const char *query = call->request->query;
	struct export_request request;
	struct error err;

	if (!export_read_request(query_value(query, "format", format), query_value(query, "origin", origin), &request,
				 &err)) {
		api_fail(reply, 400, "%s", err.text);
		return;
	}
	reply->status = 200;
	reply->content_type = request.format == EXPORT_JUNIT ? "application/xml" : "application/json";
	if (!export_campaign(call->lab, call->id, &request, &reply->body, &err))
		api_send(call, reply, 200, NULL, &err);
}

const struct api_route api_export_routes[] = {
	{ "GET", "/api/v1/campaigns/{id}/export", .handle = get_export },
	{ 0 },
};
