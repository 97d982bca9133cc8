/* Tokens, roles and the log of changes, against a real daemon. */
#include "base/file.h"
#include "tests/support/api.h"
#include "tests/support/mock_lab.h"
#include "web/api.h"

static struct mock_lab lab;

static int start(void **state)
{
	lab = mock_lab_new("lab");
	mock_lab_write(&lab, "@a\n[campaign night]\nkernels = k\nboards = a");
	mock_lab_start(&lab);
	api_meet(lab.state_dir);
	return 0;
}

static int stop(void **state)
{
	mock_lab_stop(&lab);
	return 0;
}

static int ask(const char *method, const char *route, const char *headers, const char *body)
{
	SCOPED(freep) char *path = xasprintf("/api/v1/%s", route);

	return api_request(method, path, headers, body);
}

static double count_actions(void)
{
	assert_int_equal(ask("GET", "actions", api.local, ""), 200);
	return number_at(api.json, "page.total");
}

static void every_change_refuses_a_missing_revoked_or_viewers_token(void **state)
{
	SCOPED(freep) char *near_miss = xstrdup(api.local);
	const char *revoked = api_headers_of_new_token("gone", "operator");
	const struct {
		const char *headers;
		int status;
		const char *message;
	} cases[] = {
		{ API_HOST, 401, "needs 'Authorization: Bearer TOKEN'" },
		{ API_HOST "Authorization: Bearer \r\n", 401, "labfuzz token create" },
		{ near_miss, 401, "not one of this lab's" },
		{ revoked, 401, "token gone has been revoked" },
		{ api_headers_of_new_token("looker", "viewer"), 403, "token looker is a viewer's" },
	};
	unsigned guarded = 0;

	near_miss[strlen(near_miss) - strlen("x\r\n")] = 'x';
	assert_int_equal(ask("POST", "boards/a/release", revoked, ""), 200);
	assert_int_equal(mock_lab_run(&lab, NULL, "token", "revoke", "gone").status, 0);

	double before = count_actions();

	for (size_t index = 0; api_route_at(index); index++) {
		const struct api_route *route = api_route_at(index);
		SCOPED(freep) char *path = api_example_path(route->path, "a");

		for (size_t i = 0; (strcmp(route->method, "GET") != 0 || route->for_operators) && i < ARRAY_LEN(cases);
		     i++, guarded++) {
			if (api_request(route->method, path, cases[i].headers, "{\"name\": \"night\"}") !=
			    cases[i].status)
				test_fail("%s %s with %s got %s", route->method, path, cases[i].headers,
					  api.reply.data);
			assert_contains(api.body, cases[i].message);
		}
	}
	assert_true(guarded > 20 * ARRAY_LEN(cases));
	assert_true(count_actions() == before);
	assert_int_equal(api_get("campaigns"), 200);
	assert_true(number_at(api.json, "page.total") == 0);
}

static void typing_needs_a_hold_and_is_logged_without_its_keys(void **state)
{
	const char *typist = api_headers_of_new_token("typist", "operator");
	const char *keys = "{\"hex\": \"70617373776f7264\"}";

	assert_int_equal(ask("POST", "boards/a/console/input", typist, keys), 503);
	assert_contains(api.body, "is not held");
	assert_int_equal(ask("POST", "boards/a/hold", typist, "{\"reason\": \"<b>\", \"duration_seconds\": 60}"), 200);
	assert_string_equal(text_at(api.json, "hold.holder"), "typist");
	for (int i = 0; i < 3; i++)
		assert_int_equal(ask("POST", "boards/a/console/input", typist, keys), 200);
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "release", "a").status, 0);

	assert_int_equal(ask("GET", "actions?limit=4", api.local, ""), 200);
	assert_string_equal(api_column("actions", "status"), "200 200 200 503");
	assert_string_equal(
		api_column("actions", "path"),
		"/api/v1/boards/a/release /api/v1/boards/a/console/input /api/v1/boards/a/hold /api/v1/boards/a/console/input");
	assert_contains(text_at(api.json, "actions.0.who"), "local:");
	assert_string_equal(text_at(api.json, "actions.1.who"), "typist");
	assert_string_equal(text_at(api.json, "actions.1.address"), "127.0.0.1");
	assert_string_equal(text_at(api.json, "actions.2.details.reason"), "<b>");
	assert_null(strstr(api.body, "70617373"));
	assert_contains(mock_lab_run(&lab, NULL, "token", "log").out, "/api/v1/boards/a/hold {\"reason\": \"<b>\"");
}

static void the_log_keeps_no_password_of_a_repository(void **state)
{
	api_post("bugs/1/test", "{'branch': 'fix', 'repository': 'none://me:hunter2@git.example/linux?token=hunter3'}");
	assert_int_equal(ask("GET", "actions?limit=1", api.local, ""), 200);
	assert_string_equal(text_at(api.json, "actions.0.details.repository"), "none://git.example/linux");
}

static void a_bugs_history_names_the_token(void **state)
{
	assert_int_equal(
		ask("POST", "bugs/1/set", api_headers_of_new_token("noter", "operator"), "{\"note\": \"seen\"}"), 200);
	assert_string_equal(text_at(api.json, "history.1.author"), "noter");
}

static void bad_names_and_roles_are_refused(void **state)
{
	static const char *const cases[][3] = {
		{ "twice", "viewer", "there is a token named twice already" },
		{ "LOCAL", "viewer", "cannot name a token" },
		{ "a b", "viewer", "cannot name a token" },
		{ "", "viewer", "cannot name a token" },
		{ "x", "root", "must be viewer or operator" },
		{ "x", "", "must be viewer or operator" },
	};

	api_headers_of_new_token("twice", "viewer");
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome refused =
			mock_lab_run(&lab, NULL, "token", "create", cases[i][0], "--role", cases[i][1]);

		assert_int_equal(refused.status, 2);
		assert_contains(refused.err, cases[i][2]);
	}
	assert_contains(mock_lab_run(&lab, NULL, "token", "revoke", "nobody").err, "no token named 'nobody'");
	assert_int_equal(api_post("tokens/0/revoke", ""), 404);
	assert_int_equal(mock_lab_run(&lab, NULL, "token", "revoke", "twice").status, 0);
	api_headers_of_new_token("twice", "operator");
	api_assert_documented();
}

static void a_token_is_made_without_a_daemon_and_stored_only_as_a_hash(void **state)
{
	struct mock_lab own = mock_lab_new("own");
	struct outcome made = mock_lab_run(&own, NULL, "token", "create", "night-job");
	SCOPED(buf_free) struct buf database = { 0 };
	struct error err;

	assert_int_equal(made.status, 0);
	assert_ok(file_read(test_path("own/state/lab.db"), 1 << 24, &database, &err), &err);
	assert_non_null(memmem(database.data, database.len, "night-job", strlen("night-job")));
	assert_null(memmem(database.data, database.len, made.out + strlen("labfuzz_"), 16));
	assert_contains(mock_lab_run(&own, NULL, "token", "list").out, "night-job  viewer");

	mock_lab_start(&own);
	SCOPED(freep) char *url = xstrdup(test_read(test_path("own/state/api.url")));
	const char *file = test_write("token", made.out);

	url[strcspn(url, "\n")] = '\0';
	assert_int_equal(run_labfuzz(NULL, "bug", "list", "--url", url, "--token-file", file).status, 0);
	assert_contains(run_labfuzz(NULL, "campaign", "start", "night", "--url", url, "--token-file", file).err,
			"is a viewer's");

	json_auto_t *list = outcome_json(mock_lab_run(&own, NULL, "token", "list", "--json"));

	assert_true(number_at(list, "tokens.0.last_used") > 0);
	assert_null(json_at(list, "tokens.0.token"));
	mock_lab_stop(&own);
}

static void behind_a_proxy_every_route_needs_a_token(void **state)
{
	struct mock_lab proxied = mock_lab_new("proxied");

	mock_lab_write(&proxied, "public-url = https://Lab.example:443/fuzz/\n@a");
	mock_lab_start(&proxied);
	api_meet(proxied.state_dir);
	for (size_t index = 0; api_route_at(index); index++) {
		const struct api_route *route = api_route_at(index);
		SCOPED(freep) char *path = api_example_path(route->path, "a");

		assert_int_equal(api_request(route->method, path, API_HOST, ""), route->asset ? 200 : 401);
	}
	const char *token = api_headers_of_new_token("far", "viewer") + strlen(API_HOST);
	static const struct {
		const char *headers;
		int status;
	} cases[] = {
		{ "Host: lab.example\r\nOrigin: https://lab.example\r\n", 200 },
		{ "Host: lab.example\r\nOrigin: https://lab.example:8443\r\n", 403 },
		{ "Host: other.example\r\n", 403 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(freep) char *headers = xasprintf("%s%s", cases[i].headers, token);

		assert_int_equal(ask("GET", "bugs", headers, ""), cases[i].status);
	}
	mock_lab_stop(&proxied);
	api_meet(lab.state_dir);
}

/* In a network namespace of its own, where every address is the test's. */
static void off_loopback_reading_needs_a_token(void **state)
{
	static const char script[] =
		"ip link set lo up && ip address add 192.0.2.1/24 dev lo || exit\n"
		"\"$0\" token create far -c \"$1\" >\"$1.token\"\n"
		"\"$0\" daemon -c \"$1\" & daemon=$!\n"
		"until \"$0\" status -c \"$1\" >/dev/null 2>&1; do kill -0 $daemon || exit; sleep 0.1; done\n"
		"\"$0\" bug list --url http://192.0.2.1:8484; echo without: $?\n"
		"\"$0\" bug list --url http://127.0.0.1:8484; echo on loopback: $?\n"
		"\"$0\" bug list --url http://192.0.2.1:8484 --token-file \"$1.token\"; echo with: $?\n"
		"kill $daemon; wait $daemon\n";
	const char *conf = test_write("open/lab.conf", "[lab]\nstate = state\nlisten = 0.0.0.0:8484\n");
	struct outcome run = test_run(NULL, (const char *const[]){ "unshare", "--map-root-user", "--net", "sh", "-c",
								   script, test_labfuzz_path(), conf, NULL });

	assert_contains(run.err, "off loopback, reading needs");
	assert_contains(run.out, "without: 2\non loopback: 2\n");
	assert_contains(run.out, "with: 0\n");
	assert_int_equal(run.status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_change_refuses_a_missing_revoked_or_viewers_token),
		cmocka_unit_test(typing_needs_a_hold_and_is_logged_without_its_keys),
		cmocka_unit_test(the_log_keeps_no_password_of_a_repository),
		cmocka_unit_test(a_bugs_history_names_the_token),
		cmocka_unit_test(bad_names_and_roles_are_refused),
		cmocka_unit_test(a_token_is_made_without_a_daemon_and_stored_only_as_a_hash),
		cmocka_unit_test(behind_a_proxy_every_route_needs_a_token),
		cmocka_unit_test(off_loopback_reading_needs_a_token),
	};

	return cmocka_run_group_tests(tests, start, stop);
}
