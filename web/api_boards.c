/* The routes for boards, their holds and their operations. */
#include "web/api_call.h"

#include "daemon/lab_kernels.h"

#include <string.h>

#define MAX_HOLDER_BYTES 64
#define MAX_REASON_BYTES 256

static json_t *list_boards(struct lab *lab, struct error *err)
{
	json_auto_t *status = lab_status(lab, err);

	return status ? json_pack("{s:O}", "boards", json_object_get(status, "boards")) : NULL;
}

static json_t *describe_board(const struct api_call *call, struct error *err)
{
	json_auto_t *list = list_boards(call->lab, err);
	const char *name = board_name(call->board);
	json_t *board;
	size_t i;

	json_array_foreach(json_object_get(list, "boards"), i, board)
		if (strcmp(json_string_value(json_object_get(board, "name")), name) == 0)
			return json_incref(board);
	if (list)
		error_format(err, ERROR_INPUT, "board %s is no longer in lab.conf", name);
	return NULL;
}

static void get_boards(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, page_cut(list_boards(call->lab, &err), "boards", api_page(call)), &err);
}

static void get_board(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, describe_board(call, &err), &err);
}

static void get_calls(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, page_cut(lab_board_calls(call->lab, call->board, &err), "calls", api_page(call)),
		 &err);
}

static void get_events(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200,
		 lab_board_events(call->lab, call->board, api_text(call, "event"), api_page(call), &err), &err);
}

static const char *read_text(const json_t *body, const char *key, size_t max_bytes, struct error *err)
{
	const char *text = json_string_value(json_object_get(body, key));

	if (text && text[strspn(text, " \t\r\n")] && strlen(text) <= max_bytes)
		return text;
	error_format(err, ERROR_INPUT, "'%s' must be text of 1 to %zu bytes", key, max_bytes);
	return NULL;
}

static bool hold_as_asked(const struct api_call *call, const json_t *body, struct error *err)
{
	const char *holder = json_object_get(body, "holder") ? read_text(body, "holder", MAX_HOLDER_BYTES, err)
							     : call->request->caller.name;
	const char *reason = holder ? read_text(body, "reason", MAX_REASON_BYTES, err) : NULL;
	double seconds = json_number_value(json_object_get(body, "duration_seconds"));

	if (!reason)
		return false;
	if (seconds < 1 || seconds > API_MAX_HOLD_SECONDS)
		return error_set(err, ERROR_INPUT, "'duration_seconds' must be a number from 1 to %d (366 days)",
				 API_MAX_HOLD_SECONDS);
	return board_hold(call->board, holder, reason, (uint64_t)seconds, err);
}

static void hold(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *body =
		api_read_body(call, (const char *const[]){ "holder", "reason", "duration_seconds", NULL }, &err);
	bool held = body && hold_as_asked(call, body, &err);

	api_send(call, reply, 200, held ? describe_board(call, &err) : NULL, &err);
}

static void release(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	bool released = board_release(call->board, call->request->caller.name, &err);

	api_send(call, reply, 200, released ? describe_board(call, &err) : NULL, &err);
}

static json_t *start(const struct api_call *call, enum operation_kind kind, const struct kernel_config *kernel,
		     const char *device, struct error *err)
{
	int64_t id = operation_start(lab_operations(call->lab), lab_workshop(call->lab), call->board, kind, kernel,
				     device, err);

	return id ? operation_describe(lab_operations(call->lab), id, err) : NULL;
}

static json_t *start_interrupting(const struct api_call *call, enum operation_kind kind, struct error *err)
{
	struct operations *operations = lab_operations(call->lab);
	int64_t id = operation_interrupt_for_power(operations, call->board, kind, call->request->caller.name, err);

	return id ? operation_describe(operations, id, err) : NULL;
}

static json_t *start_power(const struct api_call *call, struct error *err)
{
	json_auto_t *body = api_read_body(call, (const char *const[]){ "action", "interrupt", NULL }, err);
	const char *action = json_string_value(json_object_get(body, "action"));
	bool interrupt;

	if (!body || !api_body_switch(body, "interrupt", &interrupt, err))
		return NULL;
	for (enum operation_kind kind = 0; action && operation_power_actions[kind]; kind++)
		if (strcmp(action, operation_power_actions[kind]) == 0)
			return interrupt ? start_interrupting(call, kind, err) : start(call, kind, NULL, NULL, err);
	error_format(err, ERROR_INPUT, "the action must be on, off, cycle, reset or status, not '%.64s'",
		     action ? action : "");
	return NULL;
}

static void power(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 202, start_power(call, &err), &err);
}

static json_t *start_with_kernel(const struct api_call *call, enum operation_kind kind, struct error *err)
{
	const char *const keys[] = { "kernel", kind == OPERATION_DESCRIBE ? "device" : NULL, NULL };
	json_auto_t *body = api_read_optional_body(call, keys, err);
	const char *device = json_string_value(json_object_get(body, "device"));
	const char *name;

	if (!body || !api_body_text(body, "kernel", &name, err))
		return NULL;
	if (kind == OPERATION_DESCRIBE && !device) {
		error_format(err, ERROR_INPUT, "'device' must be a device's path");
		return NULL;
	}
	const struct kernel_config *kernel =
		operation_choose_kernel(lab_config(call->lab), board_config(call->board), name, err);

	return kernel ? start(call, kind, kernel, device, err) : NULL;
}

static void deploy(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 202, start_with_kernel(call, OPERATION_DEPLOY, &err), &err);
}

static void test(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 202, start_with_kernel(call, OPERATION_TEST, &err), &err);
}

static void describe(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 202, start_with_kernel(call, OPERATION_DESCRIBE, &err), &err);
}

static void get_operation(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, operation_describe(lab_operations(call->lab), call->id, &err), &err);
}

static void stop_operation(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	operation_stop(lab_operations(call->lab), call->id);
	api_send(call, reply, 202, operation_describe(lab_operations(call->lab), call->id, &err), &err);
}

const struct api_route api_board_routes[] = {
	{ "GET", "/api/v1/boards", get_boards, QUERY(PAGING) },
	{ "GET", "/api/v1/boards/{name}", .handle = get_board },
	{ "GET", "/api/v1/boards/{name}/calls", get_calls, QUERY(PAGING) },
	{ "GET", "/api/v1/boards/{name}/events", get_events, QUERY(TEXT("event"), PAGING) },
	{ "POST", "/api/v1/boards/{name}/hold", .handle = hold },
	{ "POST", "/api/v1/boards/{name}/release", .handle = release },
	{ "POST", "/api/v1/boards/{name}/power", .handle = power },
	{ "POST", "/api/v1/boards/{name}/deploy", .handle = deploy },
	{ "POST", "/api/v1/boards/{name}/test", .handle = test },
	{ "POST", "/api/v1/boards/{name}/describe", .handle = describe },
	{ "GET", "/api/v1/operations/{id}", .handle = get_operation },
	{ "POST", "/api/v1/operations/{id}/stop", .handle = stop_operation },
	{ 0 },
};
