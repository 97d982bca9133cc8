/* The routes for campaigns. */
#include "web/api_call.h"

#define MAX_DURATION_SECONDS 1e12

static void get_campaigns(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_campaigns(call->lab, api_text(call, "name"), api_page(call), &err), &err);
}

static void get_campaign(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_campaign(call->lab, call->id, &err), &err);
}

/* Returns the new run's id, or 0. */
static int64_t start_as_asked(struct lab *lab, json_t *body, struct error *err)
{
	struct campaign_order order = { .name = json_string_value(json_object_get(body, "name")) };
	json_t *duration = json_object_get(body, "duration_seconds");
	double seconds = json_number_value(duration);

	if (!order.name && (json_object_get(body, "name") || !json_is_string(json_object_get(body, "tree"))))
		return error_set(err, ERROR_INPUT, "'name' must be a campaign's name");
	if (duration && !json_is_null(duration) && (seconds < 1 || seconds > MAX_DURATION_SECONDS))
		return error_set(err, ERROR_INPUT, "'duration_seconds' must be null or a number from 1 to %g",
				 MAX_DURATION_SECONDS);
	if (!api_body_text(body, "end", &order.end, err) || !api_body_text(body, "tree", &order.tree, err))
		return 0;
	order.duration_ms = (uint64_t)(seconds * 1000);
	return lab_campaign_start(lab, &order, err);
}

static void start_campaign(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *body =
		api_read_body(call, (const char *const[]){ "name", "duration_seconds", "end", "tree", NULL }, &err);
	int64_t id = body ? start_as_asked(call->lab, body, &err) : 0;

	api_send(call, reply, 201, id ? lab_campaign(call->lab, id, &err) : NULL, &err);
}

static void stop_campaign(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	bool asked = lab_campaign_stop(call->lab, call->id, &err);

	api_send(call, reply, 202, asked ? lab_campaign(call->lab, call->id, &err) : NULL, &err);
}

const struct api_route api_campaign_routes[] = {
	{ "GET", "/api/v1/campaigns", get_campaigns, QUERY(TEXT("name"), PAGING) },
	{ "POST", "/api/v1/campaigns", .handle = start_campaign },
	{ "GET", "/api/v1/campaigns/{id}", .handle = get_campaign },
	{ "POST", "/api/v1/campaigns/{id}/stop", .handle = stop_campaign },
	{ 0 },
};
