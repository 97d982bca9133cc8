/* The routes for tokens and the log of actions. */
#include "web/api_call.h"

#include "daemon/json.h"

static void get_session(const struct api_call *call, struct api_reply *reply)
{
	const struct caller *caller = &call->request->caller;

	api_send(call, reply, 200,
		 json_pack("{s:o, s:s?}", "name", json_text(caller->name), "role", access_role_name(caller->role)),
		 NULL);
}

static void get_tokens(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, page_cut(access_tokens(call->lab, &err), "tokens", api_page(call)), &err);
}

static json_t *create_as_asked(const struct api_call *call, struct error *err)
{
	json_auto_t *body = api_read_body(call, (const char *const[]){ "name", "role", NULL }, err);
	const char *name, *role;

	if (!body || !api_body_text(body, "name", &name, err) || !api_body_text(body, "role", &role, err))
		return NULL;
	return access_create(call->lab, name ? name : "", role ? role : access_role_name(ROLE_VIEWER),
			     &call->request->caller, err);
}

static void create_token(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 201, create_as_asked(call, &err), &err);
}

static void revoke_token(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_t *token = access_revoke(call->lab, call->id, &err);

	json_object_set(call->details, "name", json_object_get(token, "name"));
	api_send(call, reply, 200, token, &err);
}

static void get_actions(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, access_actions(call->lab, api_page(call), &err), &err);
}

const struct api_route api_access_routes[] = {
	{ "GET", "/api/v1/session", .handle = get_session },
	{ "GET", "/api/v1/tokens", get_tokens, QUERY(PAGING), .for_operators = true },
	{ "POST", "/api/v1/tokens", .handle = create_token },
	{ "POST", "/api/v1/tokens/{id}/revoke", .handle = revoke_token },
	{ "GET", "/api/v1/actions", get_actions, QUERY(PAGING), .for_operators = true },
	{ 0 },
};
