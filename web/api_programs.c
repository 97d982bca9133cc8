/* The routes that run, minimize and analyze one input. */
#include "web/api_call.h"

#include "daemon/inspect/inspect.h"

#define MAX_BODY_BYTES (8 << 20)

static bool read_request(const json_t *body, struct inspect_request *request, struct error *err)
{
	const json_t *bug = json_object_get(body, "bug");

	if (bug && !json_is_null(bug) && json_integer_value(bug) < 1)
		return error_set(err, ERROR_INPUT, "'bug' must be a bug's id");
	request->bug = json_integer_value(bug);
	return api_body_switch(body, "functions", &request->lists_functions, err) &&
	       api_body_text(body, "program", &request->program, err) &&
	       api_body_text(body, "kernel", &request->kernel, err) &&
	       api_body_text(body, "board", &request->board, err) &&
	       api_body_text(body, "harness", &request->harness, err) &&
	       api_body_text(body, "keep", &request->keep, err) &&
	       api_body_text(body, "function", &request->function, err);
}

static void start(const struct api_call *call, struct api_reply *reply, enum inspect_tool tool)
{
	static const char *const of_run[] = { "program", "bug", "kernel", "board", "harness", "functions", NULL };
	static const char *const of_others[] = { "program", "bug",  "kernel",	"board",
						 "harness", "keep", "function", NULL };
	struct inspect_request request = { .tool = tool };
	struct error err;
	json_auto_t *body = api_read_body(call, tool == INSPECT_RUN ? of_run : of_others, &err);
	int64_t id = body && read_request(body, &request, &err) ? inspect_start(call->lab, &request, &err) : 0;

	api_send(call, reply, 202, id ? operation_describe(lab_operations(call->lab), id, &err) : NULL, &err);
}

static void run(const struct api_call *call, struct api_reply *reply)
{
	start(call, reply, INSPECT_RUN);
}

static void minimize(const struct api_call *call, struct api_reply *reply)
{
	start(call, reply, INSPECT_MINIMIZE);
}

static void analyze(const struct api_call *call, struct api_reply *reply)
{
	start(call, reply, INSPECT_ANALYZE);
}

const struct api_route api_program_routes[] = {
	{ "POST", "/api/v1/programs/run", run, .max_body_bytes = MAX_BODY_BYTES },
	{ "POST", "/api/v1/programs/minimize", minimize, .max_body_bytes = MAX_BODY_BYTES },
	{ "POST", "/api/v1/programs/analyze", analyze, .max_body_bytes = MAX_BODY_BYTES },
	{ 0 },
};
