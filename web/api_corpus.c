/* The routes for a corpus's programs. */
#include "web/api_call.h"

#include "daemon/coverage/catalog.h"
#include "daemon/exchange.h"

#define MAX_IMPORT_BYTES (384 << 20)

static void import(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *body = api_read_body(call, (const char *const[]){ "programs", "kernel", "arch", NULL }, &err);
	const char *kernel, *arch;
	json_t *result = NULL;

	if (body && api_body_text(body, "kernel", &kernel, &err) && api_body_text(body, "arch", &arch, &err))
		result = exchange_import(call->lab, kernel, arch, json_object_get(body, "programs"), &err);
	api_send(call, reply, 200, result, &err);
}

static void get_export(const struct api_call *call, struct api_reply *reply)
{
	const struct export_filter filter = { .kernel = api_text(call, "kernel"),
					      .arch = api_text(call, "arch"),
					      .harness = api_text(call, "harness"),
					      .confirmed = api_switch(call, "confirmed", false) };
	struct error err;

	api_send(call, reply, 200, exchange_export(call->lab, filter, &err), &err);
}

static void send_list(const struct api_call *call, struct api_reply *reply,
		      json_t *(*list)(struct lab *lab, const struct catalog_query *query, struct error *err))
{
	const struct catalog_query query = {
		.kernel = api_text(call, "kernel"),
		.text = api_text(call, "search"),
		.page = api_page(call),
		.call = api_text(call, "call"),
		.board = api_text(call, "board"),
		.show = api_text(call, "show"),
		.sort = api_text(call, "sort"),
	};
	struct error err;

	api_send(call, reply, 200, list(call->lab, &query, &err), &err);
}

static void get_programs(const struct api_call *call, struct api_reply *reply)
{
	send_list(call, reply, catalog_programs);
}

static void get_calls(const struct api_call *call, struct api_reply *reply)
{
	send_list(call, reply, catalog_calls);
}

const struct api_route api_corpus_routes[] = {
	{ "POST", "/api/v1/corpus/import", import, .max_body_bytes = MAX_IMPORT_BYTES },
	{ "GET", "/api/v1/corpus/export", get_export,
	  QUERY(TEXT("kernel"), TEXT("arch"), TEXT("harness"), SWITCH("confirmed")) },
	{ "GET", "/api/v1/corpus/programs", get_programs, QUERY(TEXT("kernel"), TEXT("search"), TEXT("call"), PAGING) },
	{ "GET", "/api/v1/corpus/calls", get_calls,
	  QUERY(TEXT("kernel"), TEXT("search"), TEXT("board"), TEXT("show"), TEXT("sort"), PAGING) },
	{ 0 },
};
