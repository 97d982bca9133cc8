/* The route that exports a run. */
#include "web/api_call.h"

#include "daemon/export/export.h"

static void get_export(const struct api_call *call, struct api_reply *reply)
{
	struct export_request request;
	struct error err;

	if (export_read_request(api_text(call, "format"), api_text(call, "origin"), &request, &err))
		api_send_body(call, reply, request.format == EXPORT_JUNIT ? "application/xml" : API_JSON_TYPE,
			      export_campaign(call->lab, call->id, &request, &reply->body, &err), &err);
	else
		api_fail(reply, 400, "%s", err.text);
}

const struct api_route api_export_routes[] = {
	{ "GET", "/api/v1/campaigns/{id}/export", get_export, QUERY(TEXT("format"), TEXT("origin")) },
	{ 0 },
};
