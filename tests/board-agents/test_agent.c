/*
 * The agent on a board made of commands, whose SSH port takes connections and never speaks. Every
 * wait here is an hour long, so a stop that failed to interrupt one would hang the test.
 */
#include "base/clock.h"
#include "tests/support/agent_client.h"
#include "tests/support/section.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static int mute_server = -1;

static unsigned start_mute_server(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t len = sizeof(address);

	closep(&mute_server);
	mute_server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(mute_server, (struct sockaddr *)&address, len), 0);
	assert_int_equal(listen(mute_server, 16), 0);
	assert_int_equal(getsockname(mute_server, (struct sockaddr *)&address, &len), 0);
	return ntohs(address.sin_port);
}

static struct conf_section *section_with(const char *const *keys)
{
	char port[8];
	const char *const defaults[][2] = {
		{ "power", "command" },	      { "power.on", "true" },	   { "power.off", "true" },
		{ "power.off-time", "0s" },   { "power.timeout", "1h" },   { "console", "command" },
		{ "console.command", "cat" }, { "deploy", "command" },	   { "deploy.command", "true" },
		{ "deploy.timeout", "1h" },   { "ssh.host", "127.0.0.1" }, { "ssh.port", port },
		{ "boot-timeout", "1h" },
	};
	struct conf_section *board = conf_section_new("board", "board", "test", 1);

	snprintf(port, sizeof(port), "%u", start_mute_server());
	for (size_t i = 0; i < ARRAY_LEN(defaults); i++)
		conf_set(board, defaults[i][0], defaults[i][1], 1);
	for (; keys[0]; keys += 2)
		conf_set(board, keys[0], keys[1], 1);
	return board;
}

static const char *declare(struct conf_section *board)
{
	struct conf_problems *problems = conf_problems_new();

	agent_declare(board, problems);
	return section_problems(board, problems);
}

static struct client *start(void **state, const char *key, const char *value)
{
	static const struct image image = { .name = "none", .kernel = "/dev/null", .build_id = "00" };
	struct conf_section *board = section_with((const char *const[]){ key, value, NULL });

	assert_string_equal(declare(board), "");
	return *state = client_start(board, &image);
}

static void a_stop_interrupts_every_wait(void **state)
{
	static const struct {
		const char *key;
		enum agent_state state;
	} cases[] = {
		{ "power.off", AGENT_POWERING_OFF },
		{ "deploy.command", AGENT_DEPLOYING },
		{ "power.on", AGENT_BOOTING },
		{ NULL, AGENT_BOOTING },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct client *client = start(state, cases[i].key, "sleep 3600");

		client_await_state(client, cases[i].state);
		if (!cases[i].key)
			assert_int_equal(poll(&(struct pollfd){ mute_server, .events = POLLIN }, 1, 60000), 1);
		client_stop(client);
		assert_int_equal(client_pending_incidents(client), 0);
		assert_string_equal(client_status(client).cause, "");
		client_teardown(state);
	}
}

static void failed_equipment_is_a_fault_of_the_lab(void **state)
{
	static const char *const cases[][2] = {
		{ "power.off", "power off" },
		{ "deploy.command", "deploy" },
		{ "power.on", "power on" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct client *client = start(state, cases[i][0], "false");

		assert_contains(client_await_incident(client, VERDICT_LAB_FAULT).detail, cases[i][1]);
		client_await_state(client, AGENT_FAILED);
		assert_contains(client_status(client).cause, cases[i][1]);
		client_stop(client);
		client_teardown(state);
	}
}

static void attempts_are_repeated_with_growing_pauses(void **state)
{
	uint64_t start_ms = clock_ms();
	struct client *client = start(state, "deploy.command", "false");

	for (int attempt = 0; attempt < 3; attempt++)
		client_await_incident(client, VERDICT_LAB_FAULT);
	assert_true(clock_ms() - start_ms >= 1000 + 2000);
	client_await_state(client, AGENT_FAILED);
	assert_true(client_status(client).failures >= 3);
}

static void a_boot_that_never_ends_has_a_cause_and_no_verdict(void **state)
{
	struct client *client = start(state, "boot-timeout", "1s");

	client_await_state(client, AGENT_FAILED);
	assert_contains(client_status(client).cause,
			"no login within the boot-timeout of 1s, and nothing on the console");
	assert_int_equal(client_pending_incidents(client), 0);
}

/* The console is cat, so what is typed at it comes back as the board's output. */
static void a_report_during_boot_ends_the_attempt(void **state)
{
	struct client *client = start(state, NULL, NULL);

	assert_int_equal(poll(&(struct pollfd){ mute_server, .events = POLLIN }, 1, 60000), 1);
	client_type(client, "[    1.000000] Kernel panic - not syncing: No working init found.");
	client_type(client, "[    1.000001] ---[ end Kernel panic - not syncing: No working init found. ]---");
	assert_contains(client_await_incident(client, VERDICT_REPORT).title, "No working init");
	client_await_state(client, AGENT_FAILED);
	assert_contains(client_status(client).cause, "No working init");
}

static void bad_keys_are_named(void **state)
{
	static const char *const cases[][3] = {
		{ "ssh.host-key", "any", "expected lab, per-boot, or SHA256:" },
		{ "ssh.host-key", "SHA256:short", "43 characters" },
		{ "devices", "/dev/null /etc/passwd", "/etc/passwd is not a path under /dev" },
		{ "devices", "/dev/../etc", "/dev/../etc is not a path under /dev" },
		{ "upload-dir", "tmp", "must start with /" },
		{ "lockup-timeout", "3m", "lockup-timeout" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct conf_section *board = section_with((const char *const[]){ cases[i][0], cases[i][1], NULL });

		assert_contains(declare(board), cases[i][2]);
		conf_section_free(board);
	}
}

static void a_missing_login_key_is_named(void **state)
{
	struct conf_section *board = section_with((const char *const[]){ "ssh.key", test_path("absent"), NULL });
	struct error err;

	assert_string_equal(declare(board), "");
	assert_null(agent_new(board, test_path("state"), &err));
	assert_contains(err.text, "board board: ssh.key: ");
	assert_contains(err.text, "absent: No such file");
	conf_section_free(board);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_stop_interrupts_every_wait, client_teardown),
		cmocka_unit_test_teardown(failed_equipment_is_a_fault_of_the_lab, client_teardown),
		cmocka_unit_test_teardown(attempts_are_repeated_with_growing_pauses, client_teardown),
		cmocka_unit_test_teardown(a_boot_that_never_ends_has_a_cause_and_no_verdict, client_teardown),
		cmocka_unit_test_teardown(a_report_during_boot_ends_the_attempt, client_teardown),
		cmocka_unit_test(bad_keys_are_named),
		cmocka_unit_test(a_missing_login_key_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
