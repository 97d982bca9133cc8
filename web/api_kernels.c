/* The routes for kernels and their builds. */
#include "web/api_call.h"

#include "daemon/kernels/jobs.h"
#include "daemon/lab_kernels.h"
#include "daemon/posting.h"

static void get_kernels(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_kernels(call->lab, &err), &err);
}

static void get_builds(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200,
		 workshop_list(lab_workshop(call->lab), api_text(call, "kernel"), api_page(call), &err), &err);
}

static void get_build(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, workshop_describe(lab_workshop(call->lab), call->id, &err), &err);
}

static void get_log(const struct api_call *call, struct api_reply *reply)
{
	size_t max_bytes = api_number(call, "tail", BUILD_LOG_MAX_BYTES);
	struct error err;

	api_send_body(call, reply, API_TEXT_TYPE, lab_build_log(call->lab, call->id, max_bytes, &reply->body, &err),
		      &err);
}

/* Returns the job's id, or 0. */
static int64_t start_as_asked(struct lab *lab, const json_t *body, struct error *err)
{
	struct build_order order = { 0 };
	const char *name;

	if (!api_body_name(body, "kernel", &name, err) || !api_body_name(body, "component", &order.component, err) ||
	    !api_body_name(body, "revision", &order.revision, err) || !api_body_name(body, "tree", &order.tree, err))
		return 0;
	if (order.tree && *order.tree != '/')
		return error_set(err, ERROR_INPUT, "'tree' must be an absolute path on the lab's host");
	if (order.tree && order.revision)
		return error_set(err, ERROR_INPUT, "give a working tree or a revision, not both");
	if (order.component && !order.tree && !order.revision)
		return error_set(err, ERROR_INPUT, "a module is named only with a working tree or a revision of it");
	order.kernel = config_find_kernel(lab_config(lab), name, err);
	return order.kernel ? build_job_start(lab_workshop(lab), &order, err) : 0;
}

static void start_job(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *body =
		api_read_body(call, (const char *const[]){ "kernel", "component", "revision", "tree", NULL }, &err);
	int64_t id = body ? start_as_asked(call->lab, body, &err) : 0;

	api_send(call, reply, 202, id ? build_job_describe(lab_workshop(call->lab), id, false, &err) : NULL, &err);
}

static void get_job(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, build_job_describe(lab_workshop(call->lab), call->id, false, &err), &err);
}

static void stop_job(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 202, build_job_describe(lab_workshop(call->lab), call->id, true, &err), &err);
}

const struct api_route api_kernel_routes[] = {
	{ "GET", "/api/v1/kernels", .handle = get_kernels },
	{ "GET", "/api/v1/builds", get_builds, QUERY(TEXT("kernel"), PAGING) },
	{ "GET", "/api/v1/builds/{id}", .handle = get_build },
	{ "GET", "/api/v1/builds/{id}/log", get_log, QUERY(NUMBER("tail", 1, BUILD_LOG_MAX_BYTES)) },
	{ "POST", "/api/v1/build-jobs", .handle = start_job },
	{ "GET", "/api/v1/build-jobs/{id}", .handle = get_job },
	{ "POST", "/api/v1/build-jobs/{id}/stop", .handle = stop_job },
	{ 0 },
};
