/* The routes and guards, against a real server and a real lab. */
#include "tests/support/test.h"

#include "base/clock.h"
#include "base/embed.h"
#include "base/text.h"
#include "tests/support/api.h"
#include "tests/support/quiet_lab.h"
#include "web/api.h"
#include "web/metrics.h"
#include "web/server.h"

#include <sys/stat.h>

static struct {
	struct config *config;
	struct lab *lab;
	struct web *web;
	json_t *openapi;
} the;

static int start_server(void **state)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	struct error err;

	the.config = config_load(quiet_lab_write("lab", 0), &problems);
	assert_string_equal(buf_str(&problems), "");
	the.lab = lab_open(the.config, &err);
	assert_ok(the.lab, &err);
	the.web = web_start(the.lab, the.config->state_dir, the.config->listen, &err);
	assert_ok(the.web, &err);
	api_meet(the.config->state_dir);
	assert_int_equal(api_get("openapi.json"), 200);
	the.openapi = json_incref(api.json);
	return 0;
}

static int stop_server(void **state)
{
	struct error err;

	web_stop(the.web);
	assert_ok(lab_close(the.lab, &err), &err);
	config_free(the.config);
	return 0;
}

static void the_address_and_token_are_for_the_owner_only(void **state)
{
	struct stat info;

	assert_true(text_starts_with(web_url(the.web), "http://127.0.0.1:"));
	assert_contains(test_read(test_path("lab/state/" LAB_URL_FILE)), web_url(the.web));
	assert_int_equal(stat(test_path("lab/state/" WEB_TOKEN_FILE), &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
}

static void assert_same_parameters(const struct api_route *route, const json_t *operation)
{
	size_t documented = 0, served = 0, i;
	json_t *parameter;

	while (route->query && route->query[served].name)
		served++;
	json_array_foreach(json_object_get(operation, "parameters"), i, parameter) {
		const char *shared = json_string_value(json_object_get(parameter, "$ref"));
		bool is_taken = false;

		if (shared)
			parameter = json_object_get(json_at(the.openapi, "components.parameters"),
						    strrchr(shared, '/') + 1);
		if (strcmp(text_at(parameter, "in"), "query") != 0)
			continue;
		for (size_t k = 0; k < served; k++)
			is_taken |= strcmp(route->query[k].name, text_at(parameter, "name")) == 0;
		if (!is_taken)
			test_fail("%s does not take %s", route->path, text_at(parameter, "name"));
		documented++;
	}
	if (documented != served)
		test_fail("%s takes parameters that openapi.json lacks", route->path);
}

static void the_document_lists_exactly_the_routes(void **state)
{
	json_t *paths = json_object_get(the.openapi, "paths"), *methods;
	size_t documented = 0, served = 0;
	const char *path;

	for (size_t index = 0; api_route_at(index); index++) {
		const struct api_route *route = api_route_at(index);
		bool reads = strcmp(route->method, "GET") == 0;
		json_t *operation = json_object_get(json_object_get(paths, route->path), reads ? "get" : "post");

		if (route->asset && !text_starts_with(route->path, "/api/"))
			continue;
		if (!operation)
			test_fail("%s %s is not in openapi.json", route->method, route->path);
		assert_int_equal(json_object_get(operation, "security") == NULL, reads && !route->for_operators);
		assert_same_parameters(route, operation);
		served++;
	}
	json_object_foreach(paths, path, methods)
		documented += json_object_size(methods);
	assert_int_equal(documented, served);
}

static void every_asset_is_served_under_a_strict_policy(void **state)
{
	size_t count = 0;

	for (const struct embedded *file = NULL; (file = embed_next("web/assets/", file)); count++) {
		const struct api_route *route = api_route_at(0);

		for (size_t i = 1; route && (!route->asset || strcmp(route->asset, file->path) != 0); i++)
			route = api_route_at(i);
		if (!route)
			test_fail("no route serves %s", file->path);
		assert_int_equal(api_request("GET", route->path, API_HOST, ""), 200);
		assert_string_equal(api.body, file->data);
		assert_contains(api.reply.data, "Content-Security-Policy: default-src 'none'; script-src 'self';");
		assert_contains(api.reply.data, "require-trusted-types-for 'script'");
		assert_contains(api.reply.data, "X-Content-Type-Options: nosniff");
	}
	assert_true(count > 0);
	assert_int_equal(api_request("HEAD", "/", API_HOST, ""), 200);
	assert_string_equal(api.body, "");
}

static void bugs_are_served_as_documented(void **state)
{
	assert_int_equal(api_get("bugs"), 200);
	assert_int_equal(json_array_size(json_object_get(api.json, "bugs")), 1);
	assert_int_equal(api_get("bugs/1"), 200);
	assert_string_equal(text_at(api.json, "title"), QUIET_LAB_TITLE);
	assert_contains(api.reply.data, "Content-Type: application/json");
	assert_int_equal(api_request("POST", "/api/v1/bugs/1/set", api.local, "{\"state\": \"fixed\", \"fix\": \"x\"}"),
			 200);
	assert_int_equal(api_get("bugs?state=open%2Cstopped"), 200);
	assert_int_equal(json_array_size(json_object_get(api.json, "bugs")), 0);
	assert_int_equal(api_get("bugs?state=open,fixed"), 200);
	assert_int_equal(json_array_size(json_object_get(api.json, "bugs")), 1);
}

static void a_campaign_starts_shows_and_stops(void **state)
{
	const char *night = "{\"name\": \"night\", \"duration_seconds\": 600}";
	uint64_t deadline = clock_ms() + 60000;

	assert_int_equal(api_request("POST", "/api/v1/campaigns", api.local, night), 201);
	assert_string_equal(text_at(api.json, "state"), "running");
	assert_true(json_number_value(json_object_get(api.json, "duration_seconds")) == 600);
	assert_int_equal(api_request("POST", "/api/v1/campaigns", api.local, night), 503);
	assert_contains(api.body, "already running");

	assert_int_equal(api_get("status"), 200);
	assert_int_equal(json_array_size(json_object_get(api.json, "campaigns")), 1);
	assert_int_equal(api_request("GET", "/metrics", API_HOST, ""), 200);
	assert_contains(api.body, "\nlabfuzz_bugs 1\n");
	assert_contains(api.body, "\nlabfuzz_campaign_programs_total{campaign=\"night\"} 0\n");

	assert_int_equal(api_request("POST", "/api/v1/campaigns/1/stop", api.local, ""), 202);
	while (strcmp(text_at(api.json, "state"), "running") == 0 && clock_ms() < deadline) {
		clock_sleep_ms(20);
		assert_int_equal(api_get("campaigns/1"), 200);
	}
	assert_string_equal(text_at(api.json, "state"), "stopped");
}

static void boards_are_served_as_documented(void **state)
{
	static const struct {
		const char *method, *path, *body;
		int status;
		const char *part;
	} calls[] = {
		{ "POST", "boards/quiet/hold", "{\"holder\": \"me\", \"reason\": \"x\", \"duration_seconds\": 600}",
		  200, "\"holder\":\"me\"" },
		{ "GET", "boards", "", 200, "\"state\":\"held\"" },
		{ "POST", "boards/quiet/power", "{\"action\": \"status\"}", 202, "\"id\":1," },
		{ "POST", "operations/1/stop", "", 202, "\"action\":\"status\"" },
		{ "GET", "boards/quiet/console?from=0", "", 200, "\"next\":0" },
		{ "POST", "boards/quiet/console/input", "\xef\xbb\xbf{\"hex\": \"00fF\"}", 200, "\"sent\":2" },
		{ "POST", "boards/quiet/release", "", 200, "\"hold\":null" },
	};

	lab_reload(the.lab);
	assert_int_equal(api_get("status"), 200);
	assert_contains(api.body, "\"applied\":true");
	for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
		SCOPED(freep) char *path = xasprintf("/api/v1/%s", calls[i].path);

		if (api_request(calls[i].method, path, api.local, calls[i].body) != calls[i].status)
			test_fail("%s got %s", path, api.reply.data);
		assert_contains(api.body, calls[i].part);
	}
}

static void only_loopback_hosts_and_the_same_origin_are_answered(void **state)
{
	static const struct {
		const char *headers;
		int status;
	} cases[] = {
		{ "Host: LOCALHOST:9000\r\n", 200 },
		{ "Host: [::1]:9000\r\n", 200 },
		{ "Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1\r\n", 200 },
		{ "", 403 },
		{ "Host: other.example\r\n", 403 },
		{ "Host: 127.0.0.1.other.example\r\n", 403 },
		{ "Host: localhost:1.other.example\r\n", 403 },
		{ "Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:2\r\n", 403 },
		{ API_HOST "Origin: http://other.example\r\n", 403 },
		{ API_HOST "Origin: null\r\n", 403 },
		{ "Host: 192.0.2.1\r\n", 403 },
		{ API_HOST "Sec-Fetch-Site: same-origin\r\n", 200 },
		{ API_HOST "Sec-Fetch-Site: same-site\r\n", 403 },
		{ API_HOST "Sec-Fetch-Site: cross-site\r\n", 403 },
		{ API_HOST "X-Forwarded-For: 192.0.2.1\r\n", 401 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		if (api_request("GET", "/api/v1/bugs", cases[i].headers, "") != cases[i].status)
			test_fail("%s got %s", cases[i].headers, api.reply.data);
		assert_null(strcasestr(api.reply.data, "Access-Control"));
	}
	assert_int_equal(api_request("GET", "/", API_HOST "Sec-Fetch-Site: cross-site\r\n", ""), 200);
}

static void errors_have_one_shape(void **state)
{
	static const struct {
		const char *method, *path, *body;
		int status;
		const char *message;
	} cases[] = {
		{ "GET", "/api/v1/bugs/2", "", 404, "no bug 2" },
		{ "GET", "/api/v1/bugs?state=", "", 400, "'state' is empty" },
		{ "GET", "/api/v1/bugs?state=opne", "", 400, "is not a bug's state" },
		{ "GET", "/api/v1/bugs?serach=x", "", 400, "the nearest is 'search'" },
		{ "GET", "/api/v1/bugs?sort=id&sort=id", "", 400, "given twice" },
		{ "GET", "/api/v1/bugs?sort=id;DROP", "", 400, "is not id, title" },
		{ "GET", "/api/v1/bugs?search=a%00b", "", 400, "NUL" },
		{ "GET", "/api/v1/bugs?limit=1001", "", 400, "from 1 to 1000" },
		{ "GET", "/api/v1/bugs?offset=-1", "", 400, "'offset' must be a number" },
		{ "GET", "/api/v1/bugs/1?logs=no", "", 400, "true or false" },
		{ "GET", "/api/v1/bugs/1/log?crash=9", "", 404, "no sample of crash 9" },
		{ "GET", "/api/v1/status?x=1", "", 400, "takes none" },
		{ "GET", "/api/v1/events?console=quite", "", 404, "the nearest is 'quiet'" },
		{ "GET", "/api/v1/boards/quiet/events?event=x", "", 400, "is not boot, crash" },
		{ "GET", "/api/v1/corpus/calls?sort=x", "", 400, "not one of name, coverage" },
		{ "GET", "/api/v1/corpus/source?path=x.c", "", 400, "has no vmlinux" },
		{ "GET", "/assets/../../lab.db", "", 404, "no route" },
		{ "GET", "/api/v1/builds/..%2f..%2flab.db/log", "", 404, "no route" },
		{ "POST", "/api/v1/bugs/2/set", "{}", 404, "no bug 2" },
		{ "POST", "/api/v1/bugs/1/set", "{}", 400, "nothing to set" },
		{ "POST", "/api/v1/bugs/1/set", "{\"note\": 1}", 400, "'note' must be null or a string" },
		{ "POST", "/api/v1/bugs/1/set", "{\"fix\": \"\"}", 400, "'fix' must be" },
		{ "POST", "/api/v1/bugs/1/set", "{\"duplicate_of\": \"2\"}", 400, "must be null or a bug's number" },
		{ "POST", "/api/v1/bugs/1/set", "{\"duplicate_of\": 2}", 400, "no bug 2" },
		{ "GET", "/api/v1/bugs/-1", "", 404, "no route" },
		{ "GET", "/api/v1/bugs/99999999999999999999", "", 404, "no route" },
		{ "GET", "/api/v1/campaigns/9", "", 404, "no campaign 9" },
		{ "GET", "/Makefile", "", 404, "no route" },
		{ "GET", "/%ff%0d%0a", "", 404, "/\\xff\\x0d\\x0a" },
		{ "GET", "/api/v1/campaigns/1/stop", "", 405, "takes POST" },
		{ "DELETE", "/api/v1/bugs/1", "", 405, "takes GET" },
		{ "DELETE", "/api/v1/campaigns", "", 405, "takes GET, POST" },
		{ "POST", "/api/v1/campaigns/9/stop", "", 404, "no campaign 9" },
		{ "POST", "/api/v1/campaigns", "", 400, "not JSON" },
		{ "POST", "/api/v1/campaigns", "[]", 400, "'name'" },
		{ "POST", "/api/v1/campaigns", "{\"name\": \"nihgt\"}", 400, "the nearest is 'night'" },
		{ "POST", "/api/v1/campaigns", "{\"name\": \"night\", \"duration_second\": 5}", 400,
		  "'duration_seconds'" },
		{ "POST", "/api/v1/campaigns", "{\"name\": \"night\", \"duration_seconds\": \"5\"}", 400, "a number" },
		{ "POST", "/api/v1/campaigns", "{\"name\": \"night\", \"duration_seconds\": -1}", 400, "a number" },
		{ "GET", "/api/v1/boards/quite", "", 404, "the nearest is 'quiet'" },
		{ "GET", "/api/v1/boards/quiet/console?from=-1", "", 400, "'from'" },
		{ "GET", "/api/v1/operations/99", "", 404, "no operation 99" },
		{ "POST", "/api/v1/boards/quiet/power", "{}", 400, "on, off, cycle" },
		{ "POST", "/api/v1/boards/quiet/power", "{\"interrupt\": 1}", 400,
		  "'interrupt' must be true or false" },
		{ "POST", "/api/v1/boards/quiet/power", "{\"interrupt\": null}", 400, "on, off, cycle" },
		{ "POST", "/api/v1/build-jobs", "{\"revision\": \"\"}", 400, "'revision' must be a text of 1 to" },
		{ "POST", "/api/v1/boards/quiet/deploy", "{\"kernel\": 1}", 400, "'kernel'" },
		{ "POST", "/api/v1/boards/quiet/hold", "{\"holder\": \"a\", \"reason\": \" \"}", 400, "'reason'" },
		{ "POST", "/api/v1/boards/quiet/hold", "{\"holder\": \"a\", \"reason\": \"b\"}", 400, "366 days" },
		{ "POST", "/api/v1/boards/quiet/console/input", "{\"hex\": \"0x\"}", 400, "'hex'" },
		{ "NONSENSE", "/", "", 400, "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		if (api_request(cases[i].method, cases[i].path, api.local, cases[i].body) != cases[i].status)
			test_fail("%s %s got %s", cases[i].method, cases[i].path, api.reply.data);
		assert_contains(text_at(json_object_get(api.json, "error"), "message"), cases[i].message);
	}
}

static void nesting_is_read_up_to_its_limit(void **state)
{
	for (size_t depth = JSON_PARSER_MAX_DEPTH; depth <= JSON_PARSER_MAX_DEPTH + 1; depth++) {
		SCOPED(freep) char *body = xcalloc(2 * depth + 1, 1);

		memset(body, '[', depth);
		memset(body + depth, ']', depth);
		assert_int_equal(api_request("POST", "/api/v1/campaigns", api.local, body), 400);
		assert_contains(api.body, depth > JSON_PARSER_MAX_DEPTH ? "depth" : "must be an object");
	}
}

static void bodies_are_bounded(void **state)
{
	SCOPED(freep) char *blanks = xasprintf("%*s", API_MAX_BODY_BYTES + 1, "");
	SCOPED(freep)
	char *chunked = xasprintf(
		"POST /api/v1/campaigns HTTP/1.1\r\n%sTransfer-Encoding: chunked\r\n\r\n%zx\r\n%s\r\n0\r\n\r\n",
		api.local, strlen(blanks), blanks);

	assert_int_equal(api_request("POST", "/api/v1/campaigns", api.local, blanks + 1), 400);
	assert_int_equal(api_request("POST", "/api/v1/campaigns", api.local, blanks), 413);
	assert_int_equal(api_request("POST", "/api/v1/programs/run", api.local, blanks), 400);
	assert_int_equal(api_request("POST", "/api/v1/bugs/1/test", api.local, blanks), 400);
	assert_int_equal(api_send_raw(chunked), 413);
	assert_string_equal(text_at(api.json, "error.kind"), "too_large");

	SCOPED(freep) char *long_query = xasprintf("bugs?search=%0*d", API_MAX_VALUE_BYTES + 1, 0);

	assert_int_equal(api_get(long_query), 400);

	SCOPED(freep) char *cookies = xasprintf(API_HOST "Cookie: a=%0*d\r\n", 16400, 0);

	assert_int_equal(api_request("GET", "/api/v1/status", cookies, ""), 400);
	assert_contains(api.body, "over 16 KiB");
}

static void metric_labels_stay_text(void **state)
{
	json_auto_t *status = json_pack("{s:[{s:s, s:I}, {s:s, s:b, s:s}]}", "boards", "name", "a\"}\\\nb", "programs",
					12345678901LL, "name", "q", "quarantined", true, "cause", "no \"on\"");
	SCOPED(buf_free) struct buf text = { 0 };

	metrics_format(status, &text);
	assert_contains(buf_str(&text), "\nlabfuzz_board_programs_total{board=\"a\\\"}\\\\\\nb\"} 12345678901\n");
	assert_contains(buf_str(&text), "gauge\nlabfuzz_board_quarantined{board=\"q\",cause=\"no \\\"on\\\"\"} 1\n");
}

/* Every route that only reads is asked here, whatever the tests before have asked. */
static void every_reply_is_as_documented(void **state)
{
	for (size_t index = 0; api_route_at(index); index++) {
		const struct api_route *route = api_route_at(index);
		SCOPED(freep) char *path = api_example_path(route->path, "quiet");

		if (strcmp(route->method, "GET") == 0 && strcmp(path, "/api/v1/events") != 0 &&
		    api_request("GET", path, api.local, "") >= 500)
			test_fail("%s got %s", path, api.body);
	}
	api_assert_documented();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_address_and_token_are_for_the_owner_only),
		cmocka_unit_test(the_document_lists_exactly_the_routes),
		cmocka_unit_test(every_asset_is_served_under_a_strict_policy),
		cmocka_unit_test(bugs_are_served_as_documented),
		cmocka_unit_test(a_campaign_starts_shows_and_stops),
		cmocka_unit_test(boards_are_served_as_documented),
		cmocka_unit_test(only_loopback_hosts_and_the_same_origin_are_answered),
		cmocka_unit_test(errors_have_one_shape),
		cmocka_unit_test(nesting_is_read_up_to_its_limit),
		cmocka_unit_test(bodies_are_bounded),
		cmocka_unit_test(metric_labels_stay_text),
		cmocka_unit_test(every_reply_is_as_documented),
	};

	return cmocka_run_group_tests(tests, start_server, stop_server);
}
