/* The routes for the queue of mail and webhooks. */
#include "web/api_call.h"

#include "daemon/lab_notices.h"

static void get_notices(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, page_cut(lab_notices(call->lab, &err), "notices", api_page(call)), &err);
}

static void get_notice(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_notice(call->lab, call->id, &err), &err);
}

static void drop_notice(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_notice_drop(call->lab, call->id, &err), &err);
}

static void test_endpoint(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *body = api_read_body(call, (const char *const[]){ "endpoint", NULL }, &err);
	const char *name = json_string_value(json_object_get(body, "endpoint"));

	if (body && !name)
		error_format(&err, ERROR_INPUT, "'endpoint' must be the name of a [notify] section");
	api_send(call, reply, 202, name ? lab_notice_test(call->lab, name, &err) : NULL, &err);
}

const struct api_route api_notice_routes[] = {
	{ "GET", "/api/v1/notices", get_notices, QUERY(PAGING) },
	{ "POST", "/api/v1/notices/test", .handle = test_endpoint },
	{ "GET", "/api/v1/notices/{id}", .handle = get_notice },
	{ "POST", "/api/v1/notices/{id}/drop", .handle = drop_notice },
	{ 0 },
};
