/* Faults whose verdict takes a timeout, each on a board of its own. More are in tests/faults. */
#include "tests/support/agent_client.h"
#include "tests/support/demo.h"
#include "tests/support/expect.h"
#include "tests/support/guest.h"

#define LKDTM "/sys/kernel/debug/provoke-crash/DIRECT"

static struct client *start(void **state, const char *key, const char *value)
{
	const char *const keys[] = {
		"silence-timeout", "16s", "lockup-timeout", "20s", "hung-task-timeout", "15s", key, value, NULL,
	};

	return *state = client_start(guest_board_section("board", ARCH_X86_64, keys), demo_image(ARCH_X86_64, false));
}

static struct client *start_running(void **state)
{
	struct client *client = start(state, NULL, NULL);

	client_await_results(client, 100);
	return client;
}

static struct seen_incident judge_and_recover(struct client *client, enum verdict verdict)
{
	struct seen_incident seen = client_await_incident(client, verdict);

	client_await_results(client, 100);
	assert_int_equal(client_status(client).boots, 2);
	client_stop(client);
	assert_int_equal(client_pending_incidents(client), 0);
	return seen;
}

static void a_soft_lockup_gets_time_to_report_itself(void **state)
{
	client_type(start_running(state), "echo SOFTLOCKUP >" LKDTM);
	assert_contains(judge_and_recover(*state, VERDICT_REPORT).title, "soft lockup");
}

static void a_hung_task_is_reported(void **state)
{
	client_type(start_running(state), "echo HUNG_TASK >" LKDTM);
	assert_contains(judge_and_recover(*state, VERDICT_REPORT).title, "task hung");
}

static void programs_that_get_no_answer_are_stuck(void **state)
{
	client_type(start_running(state), "kill -STOP $(grep -l labfuzz-executor /proc/[0-9]*/cmdline | cut -d/ -f3)");
	assert_contains(judge_and_recover(*state, VERDICT_STUCK).console, "sysrq: Show Blocked State");
}

static void a_host_key_per_boot_may_change(void **state)
{
	struct client *client = start(state, "ssh.host-key", "per-boot");

	client_await_results(client, 100);
	client_type(client, "echo BUG >" LKDTM);
	judge_and_recover(client, VERDICT_REPORT);
}

static void a_stop_in_the_late_states_leaves_no_incident(void **state)
{
	static const enum agent_state states[] = { AGENT_PROVING, AGENT_UPLOADING, AGENT_RUNNING };
	struct client *client = start(state, NULL, NULL);

	for (size_t i = 0; i < ARRAY_LEN(states); i++) {
		client_await_state(client, states[i]);
		client_stop(client);
		client_restart(client);
	}
	client_await_results(client, 100);
	client_qmp(client, "stop", NULL);
	client_await_state(client, AGENT_RECOVERING);
	client_stop(client);
	assert_int_equal(client_pending_incidents(client), 0);
}

static void a_deployed_board_is_left_up_until_the_agent_stops(void **state)
{
	struct client *client = start(state, NULL, NULL);
	struct agent *agent = client_agent(client);
	struct image image = *demo_image(ARCH_X86_64, false);
	enum power_state power;
	struct error err;

	client_stop(client);
	image.cmdline = "rdinit=/missing";
	assert_false(agent_deploy(agent, &image, &err));
	assert_contains(err.text, "the kernel crashed: kernel panic: VFS: Unable to mount root");
	image.cmdline = "mark=second";
	assert_ok(agent_deploy(agent, &image, &err), &err);
	struct console *console = agent_console(agent, &err);
	uint64_t cursor = console_position(console);

	client_type(client, "cat /proc/cmdline");
	assert_ok(console_expect(console, &cursor, "mark=second", 120000, &err), &err);
	agent_stop(agent);
	assert_ok(agent_power_state(agent, &power, &err), &err);
	assert_int_equal(power, POWER_OFF);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_soft_lockup_gets_time_to_report_itself, client_teardown),
		cmocka_unit_test_teardown(a_hung_task_is_reported, client_teardown),
		cmocka_unit_test_teardown(programs_that_get_no_answer_are_stuck, client_teardown),
		cmocka_unit_test_teardown(a_host_key_per_boot_may_change, client_teardown),
		cmocka_unit_test_teardown(a_stop_in_the_late_states_leaves_no_incident, client_teardown),
		cmocka_unit_test_teardown(a_deployed_board_is_left_up_until_the_agent_stops, client_teardown),
	};

	/* An argument picks tests by a pattern with * and ?. */
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
