/* power = redfish against a mock BMC. test_http.c covers the transport. */
#include "tests/power/mock.h"
#include "tests/power/switch.h"

#define SYSTEM "/redfish/v1/Systems/node"
#define TARGET "/redfish/v1/Actions/odd-place"
#define ONE_SYSTEM "{\"@odata.id\": \"" SYSTEM "\"}"
#define FINDING "GET /redfish/v1/\nGET /redfish/v1/Systems\n"
#define READING "GET " SYSTEM "\n"
#define POSTING(type) "POST " TARGET " {\"ResetType\":\"" type "\"}\n"

static struct mock server, elsewhere;
static pthread_mutex_t bmc_lock = PTHREAD_MUTEX_INITIALIZER;

static struct bmc {
	const char *members, *target_origin, *on_type;
	const char *state;	/* as JSON */
	const char *on_the_way; /* shown by the next read instead, or NULL */
	bool slow, refusing;
} bmc;

static void reset_system(const struct mock_request *request)
{
	bool off = strstr(request->body, "\"ForceOff\"");

	if (bmc.refusing || strcmp(request->content_type, "application/json") != 0) {
		mock_reply(request, 400, "",
			   "{\"error\": {\"code\": \"Base.1.8.GeneralError\", \"message\": \"calvin may not\", "
			   "\"@Message.ExtendedInfo\": [{\"MessageId\": \"Base.1.8.ActionNotSupported\"}]}}");
		return;
	}
	bmc.state = off ? "\"Off\"" : "\"On\"";
	if (bmc.slow)
		bmc.on_the_way = off ? "\"PoweringOff\"" : "\"PoweringOn\"";
	mock_reply(request, 204, "", "");
}

static void play_bmc(const struct mock_request *request)
{
	SCOPED(buf_free) struct buf json = { 0 };

	LOCKED(&bmc_lock);
	if (strcmp(request->authorization, "Basic cm9vdDpjYWx2aW4=") != 0) {
		mock_reply(request, 401, "", "");
		return;
	}
	if (strcmp(request->path, TARGET) == 0) {
		reset_system(request);
		return;
	}
	if (strcmp(request->path, "/redfish/v1/") == 0) {
		buf_puts(&json, "{\"Systems\": {\"@odata.id\": \"/redfish/v1/Systems\"}}");
	} else if (strcmp(request->path, "/redfish/v1/Systems") == 0) {
		buf_printf(&json, "{\"Members\": [%s]}", bmc.members);
	} else if (strcmp(request->path, SYSTEM) == 0) {
		buf_printf(&json,
			   "{\"PowerState\": %s, \"Actions\": {\"#ComputerSystem.Reset\": {\"target\": \"%s" TARGET
			   "\", "
			   "\"ResetType@Redfish.AllowableValues\": [\"%s\", \"ForceOff\", \"ForceRestart\"]}}}",
			   bmc.on_the_way ? bmc.on_the_way : bmc.state, bmc.target_origin, bmc.on_type);
		bmc.on_the_way = NULL;
	} else {
		buf_puts(&json, "<html>Log in</html>");
	}
	mock_reply(request, 200, "", buf_str(&json));
}

static int start_servers(void **state)
{
	mock_start(&server, play_bmc);
	mock_start(&elsewhere, play_bmc);
	return 0;
}

static int stop_servers(void **state)
{
	mock_stop(&server);
	mock_stop(&elsewhere);
	return 0;
}

/* What is left out of `given` is as in a plain BMC whose system is off. */
static struct test_switch open_bmc(const char *path, struct bmc given)
{
	LOCKED(&bmc_lock);
	bmc = given;
	bmc.members = given.members ? given.members : ONE_SYSTEM;
	bmc.target_origin = or_empty(given.target_origin);
	bmc.on_type = given.on_type ? given.on_type : "On";
	bmc.state = given.state ? given.state : "\"Off\"";
	mock_seen(&server);
	return switch_open("redfish", section_parse("power.url=%s%s\npower.user=root\npower.password-file=%s",
						    server.url, path, test_write("password", "calvin\n")));
}

static void the_only_system_is_found_and_switched(void **state)
{
	SWITCH sw = open_bmc("", (struct bmc){ 0 });

	assert_int_equal(switch_state(&sw), POWER_OFF);
	assert_string_equal(mock_seen(&server), FINDING READING);
	switch_set(&sw, true);
	assert_string_equal(mock_seen(&server), READING POSTING("On") READING);
	assert_ok(power_reset(sw.power, &sw.err), &sw.err);
	assert_string_equal(mock_seen(&server), READING POSTING("ForceRestart"));
	switch_set(&sw, false);
	assert_string_equal(mock_seen(&server), READING POSTING("ForceOff") READING);
}

static void bmcs_differ(void **state)
{
	static const struct {
		struct bmc bmc;
		const char *seen;
	} cases[] = {
		{ { .state = "\"On\"", .refusing = true }, READING READING },
		{ { .slow = true }, READING POSTING("On") READING READING },
		{ { .on_type = "ForceOn" }, READING POSTING("ForceOn") READING },
		{ { .state = "null" }, READING POSTING("On") READING },
		{ { .members = ONE_SYSTEM "," ONE_SYSTEM }, READING POSTING("On") READING },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SWITCH sw = open_bmc(SYSTEM, cases[i].bmc);

		switch_set(&sw, true);
		assert_string_equal(mock_seen(&server), cases[i].seen);
	}
}

static void a_failure_names_its_cause(void **state)
{
	const struct {
		const char *path;
		struct bmc bmc;
		const char *error;
	} cases[] = {
		{ "/",
		  { .members = ONE_SYSTEM "," ONE_SYSTEM },
		  "has 2 systems; end power.url with the path of one: " SYSTEM },
		{ "/", { .members = "" }, "found no system" },
		{ "/", { .members = "7" }, "found no system" },
		{ "/", { .members = "{\"@odata.id\": \"/redfish/v1/Systems\"}" }, "found no system" },
		{ "/login", { 0 }, "not JSON" },
		{ "/", { .refusing = true }, "HTTP status 400: Base.1.8.ActionNotSupported" },
		{ "/", { .target_origin = elsewhere.url }, "refused a link to another" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SWITCH sw = open_bmc(cases[i].path, cases[i].bmc);

		assert_contains(switch_set_error(&sw, true), cases[i].error);
		assert_null(strstr(sw.err.text, "calvin"));
	}
	assert_string_equal(mock_seen(&elsewhere), "");
}

static void the_system_is_found_again_after_a_failure(void **state)
{
	SWITCH sw = open_bmc("", (struct bmc){ .on_the_way = "\"Powering\\u001bOn\"" });

	assert_contains(switch_state_error(&sw), "neither On nor Off: Powering\\x1bOn");
	test_write("password", "wrong");
	assert_contains(switch_state_error(&sw), "HTTP status 401");
	test_write("password", "calvin");
	mock_seen(&server);
	assert_int_equal(switch_state(&sw), POWER_OFF);
	assert_string_equal(mock_seen(&server), FINDING READING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_only_system_is_found_and_switched),
		cmocka_unit_test(bmcs_differ),
		cmocka_unit_test(a_failure_names_its_cause),
		cmocka_unit_test(the_system_is_found_again_after_a_failure),
	};

	return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
