/* The route for the hub. */
#include "web/api_call.h"

#include "daemon/hub/hub.h"

static void get_hub(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_hub_status(call->lab, &err), &err);
}

const struct api_route api_hub_routes[] = {
	{ "GET", "/api/v1/hub", .handle = get_hub },
	{ 0 },
};
