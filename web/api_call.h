/* What the files with route handlers share. */
#ifndef WEB_API_CALL_H
#define WEB_API_CALL_H

#include "base/arena.h"
#include "web/api.h"

#define API_MAX_PARAMETERS 12

struct api_call {
	struct lab *lab;
	const struct api_request *request;
	const struct api_route *route;
	int64_t id;				/* where the path has one */
	struct board *board;			/* likewise */
	const char *values[API_MAX_PARAMETERS]; /* of the route's parameters, checked; NULL where one is not given */
	json_t *details;			/* what api_read_body() has noted for the log */
};

/* For a route's table. */
/* clang-format off */
#define QUERY(...) .query = ((const struct api_parameter[]){ __VA_ARGS__, { 0 } })
#define TEXT(key) { .name = (key), .type = PARAMETER_TEXT }
#define SWITCH(key) { .name = (key), .type = PARAMETER_SWITCH }
#define NUMBER(key, least, most) { (key), PARAMETER_NUMBER, (least), (most) }
#define ANY_NUMBER(key) NUMBER(key, 0, 999999999999999999)
#define PAGING NUMBER("limit", 1, API_MAX_PAGE), ANY_NUMBER("offset")
/* clang-format on */

/* Fills in call->values. A parameter that the route does not take is an error. */
MUST_CHECK bool api_read_query(struct api_call *call, struct arena *arena, struct error *err);
/* NULL where it is not given. */
const char *api_text(const struct api_call *call, const char *name);
int64_t api_number(const struct api_call *call, const char *name, int64_t fallback);
bool api_switch(const struct api_call *call, const char *name, bool fallback);
struct page api_page(const struct api_call *call);

/* The body as an object that has no keys but these, which end with NULL. */
json_t *api_read_body(const struct api_call *call, const char *const *keys, struct error *err);
/* The same, where no body reads as an empty object. */
json_t *api_read_optional_body(const struct api_call *call, const char *const *keys, struct error *err);
/* *text is NULL where the key is null or missing. */
MUST_CHECK bool api_body_text(const json_t *body, const char *key, const char **text, struct error *err);
/* The same for a name, a revision or a path, which is neither empty nor longer than API_MAX_VALUE_BYTES. */
MUST_CHECK bool api_body_name(const json_t *body, const char *key, const char **text, struct error *err);
/* *on is false where the key is null or missing. */
MUST_CHECK bool api_body_switch(const json_t *body, const char *key, bool *on, struct error *err);

/* Sends and releases json, or where that is NULL sends err. */
void api_send(const struct api_call *call, struct api_reply *reply, int status, json_t *json, const struct error *err);
/* For a handler that has filled in the reply's body, unless it failed with err. */
void api_send_body(const struct api_call *call, struct api_reply *reply, const char *content_type, bool is_filled,
		   const struct error *err);

#define API_JSON_TYPE "application/json"
#define API_TEXT_TYPE "text/plain; charset=utf-8"

/* Each ends with a NULL method. */
extern const struct api_route api_lab_routes[], api_access_routes[], api_board_routes[], api_console_routes[],
	api_bug_routes[], api_campaign_routes[], api_kernel_routes[], api_corpus_routes[], api_coverage_routes[],
	api_export_routes[], api_inquiry_routes[], api_notice_routes[], api_hub_routes[], api_program_routes[];

#endif
