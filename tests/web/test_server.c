/* The routes and guards, against a real server and a real lab. */
#include "tests/support/test.h"

#include "base/clock.h"
#include "base/embed.h"
#include "base/text.h"
#include "tests/support/http.h"
#include "tests/support/quiet_lab.h"
#include "web/api.h"
#include "web/metrics.h"
#include "web/server.h"

#include <sys/stat.h>

#define HOST "Host: 127.0.0.1\r\n"

static struct {
	struct config *config;
	struct lab *lab;
	struct web *web;
	unsigned port;
	char *authorized; /* the headers of a request that may change things */
	json_t *openapi;
	/* The last reply. */
	struct buf reply;
	const char *body;
	json_t *json;
} the;

static int send_raw(const char *request)
{
	the.reply.len = 0;
	test_exchange(the.port, request, &the.reply);
	assert_contains(buf_str(&the.reply), "\r\n\r\n");
	the.body = strstr(buf_str(&the.reply), "\r\n\r\n") + 4;
	json_decref(the.json);
	the.json = json_loads(the.body, 0, NULL);
	return (int)strtol(the.reply.data + strlen("HTTP/1.1 "), NULL, 10);
}

static int send_request(const char *method, const char *path, const char *headers, const char *body)
{
	SCOPED(freep)
	char *request = xasprintf("%s %s HTTP/1.1\r\n%sContent-Length: %zu\r\n\r\n%s", method, path, headers,
				  strlen(body), body);

	return send_raw(request);
}

static int get(const char *path)
{
	return send_request("GET", path, HOST, "");
}

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static json_t *schema_named(const char *name)
{
	return json_object_get(json_object_get(json_object_get(the.openapi, "components"), "schemas"), name);
}

static bool has_type(const json_t *value, const json_t *type)
{
	static const char *const names[] = {
		[JSON_OBJECT] = "object", [JSON_ARRAY] = "array",  [JSON_STRING] = "string", [JSON_INTEGER] = "integer",
		[JSON_REAL] = "number",	  [JSON_TRUE] = "boolean", [JSON_FALSE] = "boolean", [JSON_NULL] = "null",
	};
	const char *name = json_string_value(type);

	if (!name)
		return has_type(value, json_array_get(type, 0)) || has_type(value, json_array_get(type, 1));
	return strcmp(name, names[json_typeof(value)]) == 0 || (strcmp(name, "number") == 0 && json_is_number(value));
}

/* The part of JSON Schema that the document uses. Every property of a reply is required. */
static void assert_conforms(const char *where, const json_t *value, json_t *schema)
{
	const char *ref = json_string_value(json_object_get(schema, "$ref")), *key;
	json_t *type = json_object_get(schema, "type"), *choices = json_object_get(schema, "enum"), *part;
	bool listed = !choices;
	size_t i;

	if (!value || !schema || (type && !has_type(value, type)))
		test_fail("%s is missing or has the wrong type in %s", where, the.body);
	if (json_is_null(value) && !ref && !choices)
		return;
	if (ref)
		assert_conforms(where, value, schema_named(strrchr(ref, '/') + 1));
	json_array_foreach(choices, i, part)
		listed |= json_equal(part, value);
	assert_true(listed);
	json_array_foreach(json_object_get(schema, "allOf"), i, part)
		assert_conforms(where, value, part);
	json_object_foreach(json_object_get(schema, "properties"), key, part)
		assert_conforms(key, json_object_get(value, key), part);
	json_array_foreach(value, i, part)
		assert_conforms(where, part, json_object_get(schema, "items"));
}

static void assert_reply_is(const char *schema)
{
	assert_conforms(schema, the.json, schema_named(schema));
}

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
	the.port = strtoul(strrchr(web_url(the.web), ':') + 1, NULL, 10);

	const char *token = test_read(test_path("lab/state/" WEB_TOKEN_FILE));

	the.authorized = xasprintf(HOST "Authorization: Bearer %.*s\r\n", (int)strcspn(token, "\n"), token);
	assert_int_equal(get("/api/v1/openapi.json"), 200);
	the.openapi = json_incref(the.json);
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
	assert_contains(test_read(test_path("lab/state/" WEB_URL_FILE)), web_url(the.web));
	assert_int_equal(stat(test_path("lab/state/" WEB_TOKEN_FILE), &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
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
		assert_int_equal(json_object_get(operation, "security") == NULL, reads);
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
		assert_int_equal(get(route->path), 200);
		assert_string_equal(the.body, file->data);
		assert_contains(the.reply.data, "Content-Security-Policy: default-src 'none'; script-src 'self';");
		assert_contains(the.reply.data, "require-trusted-types-for 'script'");
		assert_contains(the.reply.data, "X-Content-Type-Options: nosniff");
	}
	assert_true(count > 0);
	assert_int_equal(send_request("HEAD", "/", HOST, ""), 200);
	assert_string_equal(the.body, "");
}

static void bugs_are_served_as_documented(void **state)
{
	assert_int_equal(get("/api/v1/bugs?ignored=1"), 200);
	assert_reply_is("Bugs");
	assert_int_equal(json_array_size(json_object_get(the.json, "bugs")), 1);
	assert_int_equal(get("/api/v1/bugs/1"), 200);
	assert_reply_is("BugWithSamples");
	assert_string_equal(text_of(the.json, "title"), QUIET_LAB_TITLE);
	assert_contains(the.reply.data, "Content-Type: application/json");
	assert_int_equal(
		send_request("POST", "/api/v1/bugs/1/set", the.authorized, "{\"state\": \"fixed\", \"fix\": \"x\"}"),
		200);
	assert_reply_is("BugWithSamples");
	assert_int_equal(get("/api/v1/bugs?state=open%2Cstopped"), 200);
	assert_int_equal(json_array_size(json_object_get(the.json, "bugs")), 0);
	assert_int_equal(get("/api/v1/bugs?state=open,fixed"), 200);
	assert_int_equal(json_array_size(json_object_get(the.json, "bugs")), 1);
}

static void a_campaign_starts_shows_and_stops(void **state)
{
	const char *night = "{\"name\": \"night\", \"duration_seconds\": 600}";
	uint64_t deadline = clock_ms() + 60000;

	assert_int_equal(send_request("POST", "/api/v1/campaigns", the.authorized, night), 201);
	assert_reply_is("Campaign");
	assert_string_equal(text_of(the.json, "state"), "running");
	assert_true(json_number_value(json_object_get(the.json, "duration_seconds")) == 600);
	assert_int_equal(send_request("POST", "/api/v1/campaigns", the.authorized, night), 503);
	assert_contains(the.body, "already running");

	assert_int_equal(get("/api/v1/status"), 200);
	assert_reply_is("Status");
	assert_int_equal(json_array_size(json_object_get(the.json, "campaigns")), 1);
	assert_int_equal(get("/metrics"), 200);
	assert_contains(the.body, "\nlabfuzz_bugs 1\n");
	assert_contains(the.body, "\nlabfuzz_campaign_programs_total{campaign=\"night\"} 0\n");

	assert_int_equal(send_request("POST", "/api/v1/campaigns/1/stop", the.authorized, ""), 202);
	while (strcmp(text_of(the.json, "state"), "running") == 0 && clock_ms() < deadline) {
		clock_sleep_ms(20);
		assert_int_equal(get("/api/v1/campaigns/1"), 200);
	}
	assert_reply_is("Campaign");
	assert_string_equal(text_of(the.json, "state"), "stopped");
}

static void boards_are_served_as_documented(void **state)
{
	static const struct {
		const char *method, *path, *body;
		int status;
		const char *schema, *part;
	} calls[] = {
		{ "POST", "boards/quiet/hold", "{\"holder\": \"me\", \"reason\": \"x\", \"duration_seconds\": 600}",
		  200, "Board", "\"holder\":\"me\"" },
		{ "GET", "boards", "", 200, "Boards", "\"state\":\"held\"" },
		{ "POST", "boards/quiet/power", "{\"action\": \"status\"}", 202, "Operation", "\"id\":1," },
		{ "POST", "operations/1/stop", "", 202, "Operation", "\"action\":\"status\"" },
		{ "GET", "boards/quiet/console?from=0", "", 200, "ConsoleOutput", "\"next\":0" },
		{ "POST", "boards/quiet/console/input", "{\"hex\": \"00fF\"}", 200, "ConsoleSent", "\"sent\":2" },
		{ "POST", "boards/quiet/release", "", 200, "Board", "\"hold\":null" },
	};

	lab_reload(the.lab);
	assert_int_equal(get("/api/v1/status"), 200);
	assert_reply_is("Status");
	assert_contains(the.body, "\"applied\":true");
	for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
		SCOPED(freep) char *path = xasprintf("/api/v1/%s", calls[i].path);

		if (send_request(calls[i].method, path, the.authorized, calls[i].body) != calls[i].status)
			test_fail("%s got %s", path, the.reply.data);
		assert_reply_is(calls[i].schema);
		assert_contains(the.body, calls[i].part);
	}
}

static void every_change_needs_the_token(void **state)
{
	SCOPED(freep) char *near_miss = xstrdup(the.authorized);
	const char *const headers[] = { HOST, HOST "Authorization: Bearer \r\n", near_miss };

	near_miss[strlen(near_miss) - strlen("x\r\n")] = 'x';
	for (size_t index = 0; api_route_at(index); index++) {
		const struct api_route *route = api_route_at(index);
		const char *mark = strchrnul(route->path, '{');
		SCOPED(freep)
		char *path = xasprintf("%.*s%s%s", (int)(mark - route->path), route->path, *mark ? "1" : "",
				       *mark ? strchr(mark, '}') + 1 : "");

		for (size_t i = 0; strcmp(route->method, "GET") != 0 && i < ARRAY_LEN(headers); i++) {
			assert_int_equal(send_request(route->method, path, headers[i], "{\"name\": \"night\"}"), 401);
			assert_reply_is("Error");
		}
	}
	assert_int_equal(get("/api/v1/status"), 200);
	assert_int_equal(json_array_size(json_object_get(the.json, "campaigns")), 0);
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
		{ HOST "Origin: http://other.example\r\n", 403 },
		{ HOST "Origin: null\r\n", 403 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		if (send_request("GET", "/api/v1/bugs", cases[i].headers, "") != cases[i].status)
			test_fail("%s got %s", cases[i].headers, the.reply.data);
		assert_reply_is(cases[i].status == 200 ? "Bugs" : "Error");
		assert_null(strcasestr(the.reply.data, "Access-Control"));
	}
}

static void errors_have_one_shape(void **state)
{
	static const struct {
		const char *method, *path, *body;
		int status;
		const char *message;
	} cases[] = {
		{ "GET", "/api/v1/bugs/2", "", 404, "no bug 2" },
		{ "GET", "/api/v1/bugs?state=", "", 400, "is not a bug's state" },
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
		{ "POST", "/api/v1/boards/quiet/deploy", "{\"kernel\": 1}", 400, "'kernel'" },
		{ "POST", "/api/v1/boards/quiet/hold", "{\"holder\": \"a\", \"reason\": \" \"}", 400, "'reason'" },
		{ "POST", "/api/v1/boards/quiet/hold", "{\"holder\": \"a\", \"reason\": \"b\"}", 400, "366 days" },
		{ "POST", "/api/v1/boards/quiet/console/input", "{\"hex\": \"0x\"}", 400, "'hex'" },
		{ "NONSENSE", "/", "", 400, "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		if (send_request(cases[i].method, cases[i].path, the.authorized, cases[i].body) != cases[i].status)
			test_fail("%s %s got %s", cases[i].method, cases[i].path, the.reply.data);
		assert_reply_is("Error");
		assert_contains(text_of(json_object_get(the.json, "error"), "message"), cases[i].message);
	}
}

static void bodies_are_bounded(void **state)
{
	SCOPED(freep) char *blanks = xasprintf("%*s", API_MAX_BODY_BYTES + 1, "");
	SCOPED(freep)
	char *chunked = xasprintf(
		"POST /api/v1/campaigns HTTP/1.1\r\n%sTransfer-Encoding: chunked\r\n\r\n%zx\r\n%s\r\n0\r\n\r\n",
		the.authorized, strlen(blanks), blanks);

	assert_int_equal(send_request("POST", "/api/v1/campaigns", the.authorized, blanks + 1), 400);
	assert_int_equal(send_request("POST", "/api/v1/campaigns", the.authorized, blanks), 413);
	assert_int_equal(send_raw(chunked), 413);
	assert_reply_is("Error");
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_address_and_token_are_for_the_owner_only),
		cmocka_unit_test(the_document_lists_exactly_the_routes),
		cmocka_unit_test(every_asset_is_served_under_a_strict_policy),
		cmocka_unit_test(bugs_are_served_as_documented),
		cmocka_unit_test(every_change_needs_the_token),
		cmocka_unit_test(a_campaign_starts_shows_and_stops),
		cmocka_unit_test(boards_are_served_as_documented),
		cmocka_unit_test(only_loopback_hosts_and_the_same_origin_are_answered),
		cmocka_unit_test(errors_have_one_shape),
		cmocka_unit_test(bodies_are_bounded),
		cmocka_unit_test(metric_labels_stay_text),
	};

	return cmocka_run_group_tests(tests, start_server, stop_server);
}
