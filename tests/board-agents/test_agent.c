/*
 * The agent on a board made of commands, whose SSH port takes connections and never speaks. Every
 * wait here is an hour long, so a stop that failed to interrupt one would hang the test.
 */
#include "base/clock.h"
#include "board-agents/retry.h"
#include "board-agents/rig.h"
#include "tests/support/agent_client.h"
#include "tests/support/expect.h"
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

static const struct image image = { .name = "next", .kernel = "/dev/null", .build_id = "00" };

static struct client *start_with(void **state, const char *const *keys, bool blame_kernel)
{
	struct conf_section *board = section_with(keys);

	assert_string_equal(declare(board), "");
	return *state = client_start_with(board, &image, (struct client_options){ .blame_kernel = blame_kernel });
}

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static struct client *start(void **state, const char *key, const char *value)
{
	return start_with(state, KEYS(key, value), false);
}

static void await_file(const char *path)
{
	for (uint64_t deadline_ms = clock_ms() + 120000; access(path, F_OK) != 0; clock_sleep_ms(5))
		assert_true(clock_ms() < deadline_ms);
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

static void a_board_that_keeps_failing_is_quarantined_and_probed(void **state)
{
	/* The client would blame the kernel, but a fault of the lab is not put to it. */
	struct client *client = start_with(state, KEYS("deploy.command", "false", "quarantine.attempts", "2"), true);

	client_await_state(client, AGENT_QUARANTINED);
	struct agent_status status = client_status(client);

	assert_true(status.failures >= 2);
	assert_contains(status.cause, "deploy.command");
	client_await_failures(client, status.failures + 1);
	assert_true(client_status(client).quarantined);
	client_stop(client);
	assert_false(client_status(client).quarantined);
}

static void pauses_double_up_to_the_probe_interval(void **state)
{
	static const unsigned cases[][2] = { { 1, 1000 }, { 5, 16000 }, { 6, 32000 }, { 7, 60000 }, { 1000, 60000 } };
	struct conf_section *board = section_with(KEYS("quarantine.probe-interval", "1m"));

	assert_string_equal(declare(board), "");
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_int_equal(retry_pause_ms(board, cases[i][0]), cases[i][1]);
	conf_section_free(board);
}

static void the_client_says_whether_the_kernel_or_the_board_is_to_blame(void **state)
{
	const char *const *keys = KEYS("boot-timeout", "1s", "quarantine.attempts", "1");
	struct client *client = start_with(state, keys, true);

	client_await_failures(client, 2);
	struct agent_status status = client_status(client);

	assert_true(status.kernel_blamed && !status.quarantined);
	assert_contains(status.cause, "kernel next does not come up: no login");
	client_teardown(state);
	client_await_state(client = start_with(state, keys, false), AGENT_QUARANTINED);
	assert_int_equal(client_status(client).failures, 1);
}

static void a_board_is_not_switched_on_while_its_console_is_away(void **state)
{
	SCOPED(freep) char *on = xasprintf("touch %s", test_path("on-unwatched"));
	struct client *client = start_with(state, KEYS("console.command", "./missing", "power.on", on), false);

	assert_contains(client_await_incident(client, VERDICT_LAB_FAULT).detail, "the console is away");
	assert_int_equal(access(test_path("on-unwatched"), F_OK), -1);
}

/* Has the console show a panic and then `after` while the deploy method is at work. */
static struct client *crash_inside_deploy(void **state, const char *after, bool hand_over)
{
	const char *busy = test_path("busy");
	SCOPED(freep) char *command = xasprintf("sh -c 'touch $0; while [ -e $0 ]; do sleep 0.02; done' %s", busy);
	struct client *client = start_with(state, KEYS("deploy.boot-command", command, "boot-timeout", "1s"), false);
	uint64_t cursor = 0;
	struct error err;

	await_file(busy);
	struct rig *rig = agent_rig(client_agent(client));

	client_type(client, "[    0.000000] Linux version 6.1.0");
	client_type(client, "[    1.000000] Kernel panic - not syncing: No working init found.");
	client_type(client, "[    1.000001] ---[ end Kernel panic - not syncing: No working init found. ]---");
	client_type(client, "%s\nthe end", after);
	assert_ok(console_expect(rig_console(rig), &cursor, "the end", 120000, &err), &err);
	if (hand_over)
		rig_note_handover(rig);
	assert_int_equal(unlink(busy), 0);
	client_await_failures(client, 1);
	client_stop(client);
	unlink(busy);
	return client;
}

static void only_the_last_system_of_a_boot_is_under_test(void **state)
{
	assert_int_equal(client_pending_incidents(crash_inside_deploy(state, "Linux version 6.12.0", false)), 0);
	client_teardown(state);
	assert_int_equal(client_pending_incidents(crash_inside_deploy(state, "", true)), 0);
	client_teardown(state);
	assert_contains(client_await_incident(crash_inside_deploy(state, "", false), VERDICT_REPORT).title,
			"No working init");
}

static void the_rig_outlasts_a_stop_and_serves_an_idle_agent(void **state)
{
	const char *log = test_write("switch", "");
	SCOPED(freep) char *on = xasprintf("sh -c 'echo on >>$0' %s", log);
	SCOPED(freep) char *off = xasprintf("sh -c 'echo off >>$0' %s", log);
	SCOPED(freep) char *reset = xasprintf("sh -c 'echo reset >>$0' %s", log);
	struct client *client = start_with(state, KEYS("power.on", on, "power.off", off, "power.reset", reset), false);
	struct agent *agent = client_agent(client);
	enum power_state power;
	uint64_t cursor = 0;
	struct error err;

	assert_int_equal(poll(&(struct pollfd){ mute_server, .events = POLLIN }, 1, 60000), 1);
	struct console *console = agent_console(agent, &err);

	assert_false(agent_power(agent, AGENT_POWER_OFF, &err));
	assert_contains(err.text, "in use by a campaign");
	assert_ok(agent_power_state(agent, &power, &err), &err);
	assert_int_equal(power, POWER_ON);
	client_stop(client);
	assert_string_equal(test_read(log), "off\non\n");

	client_type(client, "still there");
	assert_ok(console_expect(console, &cursor, "still there", 120000, &err), &err);
	assert_ok(agent_power(agent, AGENT_POWER_CYCLE, &err), &err);
	assert_ok(agent_power(agent, AGENT_POWER_RESET, &err), &err);
	assert_ok(agent_power(agent, AGENT_POWER_OFF, &err), &err);
	assert_ok(agent_power_state(agent, &power, &err), &err);
	assert_int_equal(power, POWER_OFF);
	assert_string_equal(test_read(log), "off\non\noff\non\nreset\noff\n");
}

static void *deploy_in_vain(void *agent)
{
	struct error err;

	return xstrdup(agent_deploy(agent, &image, &err) ? "deployed" : err.text);
}

static void a_call_on_an_idle_agent_can_be_cut_short(void **state)
{
	void (*const cuts[])(struct agent * agent) = { agent_interrupt, agent_stop };
	struct client *client = start(state, "deploy.command", "sleep 3600");
	struct agent *agent = client_agent(client);
	struct error err;

	client_stop(client);
	for (size_t i = 0; i < ARRAY_LEN(cuts); i++) {
		SCOPED(freep) void *cause = NULL;
		pthread_t thread;

		assert_int_equal(pthread_create(&thread, NULL, deploy_in_vain, agent), 0);
		client_await_state(client, AGENT_DEPLOYING);
		cuts[i](agent);
		pthread_join(thread, &cause);
		assert_string_equal(cause, "interrupted");
		assert_ok(agent_power(agent, AGENT_POWER_ON, &err), &err);
	}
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
		{ "quarantine.attempts", "0", "quarantine.attempts" },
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
		cmocka_unit_test_teardown(a_board_that_keeps_failing_is_quarantined_and_probed, client_teardown),
		cmocka_unit_test_teardown(the_client_says_whether_the_kernel_or_the_board_is_to_blame, client_teardown),
		cmocka_unit_test_teardown(a_board_is_not_switched_on_while_its_console_is_away, client_teardown),
		cmocka_unit_test_teardown(only_the_last_system_of_a_boot_is_under_test, client_teardown),
		cmocka_unit_test_teardown(the_rig_outlasts_a_stop_and_serves_an_idle_agent, client_teardown),
		cmocka_unit_test_teardown(a_call_on_an_idle_agent_can_be_cut_short, client_teardown),
		cmocka_unit_test(pauses_double_up_to_the_probe_interval),
		cmocka_unit_test(bad_keys_are_named),
		cmocka_unit_test(a_missing_login_key_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
