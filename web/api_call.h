/* What the files with route handlers share. */
#ifndef WEB_API_CALL_H
#define WEB_API_CALL_H

#include "web/api.h"

struct api_call {
	struct lab *lab;
	const struct api_request *request;
	const struct api_route *route;
	int64_t id;	     /* where the path has one */
	struct board *board; /* likewise */
};

/* Sends and releases json, or where that is NULL sends err. */
void api_send(const struct api_call *call, struct api_reply *reply, int status, json_t *json, const struct error *err);
/* The body as an object that has no keys but these, which end with NULL. */
json_t *api_read_body(const struct api_call *call, const char *const *keys, struct error *err);

typedef void api_handler(const struct api_call *call, struct api_reply *reply);

api_handler api_get_boards, api_get_board, api_get_calls, api_hold, api_release;
api_handler api_power, api_deploy, api_test, api_describe, api_get_operation, api_stop_operation;
api_handler api_read_console, api_type;

/* Each ends with a NULL method. */
extern const struct api_route api_bug_routes[], api_campaign_routes[], api_kernel_routes[], api_export_routes[],
	api_inquiry_routes[], api_notice_routes[], api_hub_routes[];

#endif
