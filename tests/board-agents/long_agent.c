/* Faults whose verdict takes a timeout, each on a board of its own. */
#include "tests/support/agent_client.h"
#include "tests/support/demo.h"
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

static void a_frozen_board_is_silent(void **state)
{
	client_qmp(start_running(state), "stop", NULL);
	judge_and_recover(*state, VERDICT_SILENT);
}

static void a_pulled_cable_is_a_dead_network(void **state)
{
	client_qmp(start_running(state), "set_link", "{\"name\": \"net\", \"up\": false}");
	assert_contains(judge_and_recover(*state, VERDICT_NETWORK_DEAD).console, "sysrq: Show Memory");
}

static void a_reset_is_noticed(void **state)
{
	client_qmp(start_running(state), "system_reset", NULL);
	judge_and_recover(*state, VERDICT_RESET);
}

static void a_soft_lockup_gets_time_to_report_itself(void **state)
{
	client_type(start_running(state), "echo SOFTLOCKUP >" LKDTM);
	assert_contains(judge_and_recover(*state, VERDICT_REPORT).title, "soft lockup");
}

static void a_lockup_that_no_detector_sees_is_stuck(void **state)
{
	client_type(start_running(state), "echo 0 >/proc/sys/kernel/watchdog; "
					  "echo 1 >/sys/module/rcupdate/parameters/rcu_cpu_stall_suppress; "
					  "echo SOFTLOCKUP >" LKDTM);
	assert_contains(judge_and_recover(*state, VERDICT_STUCK).console, "lkdtm_SOFTLOCKUP");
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

static void a_crash_during_boot_is_an_incident_and_a_failed_attempt(void **state)
{
	struct client *client = start(state, "deploy.cmdline", "rdinit=/missing");

	for (unsigned attempt = 1; attempt <= 2; attempt++) {
		assert_contains(client_await_incident(client, VERDICT_REPORT).title, "Unable to mount root");
		client_await_state(client, AGENT_FAILED);
		assert_int_equal(client_status(client).failures, attempt);
	}
	client_stop(client);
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

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_frozen_board_is_silent, client_teardown),
		cmocka_unit_test_teardown(a_pulled_cable_is_a_dead_network, client_teardown),
		cmocka_unit_test_teardown(a_reset_is_noticed, client_teardown),
		cmocka_unit_test_teardown(a_soft_lockup_gets_time_to_report_itself, client_teardown),
		cmocka_unit_test_teardown(a_lockup_that_no_detector_sees_is_stuck, client_teardown),
		cmocka_unit_test_teardown(a_hung_task_is_reported, client_teardown),
		cmocka_unit_test_teardown(programs_that_get_no_answer_are_stuck, client_teardown),
		cmocka_unit_test_teardown(a_crash_during_boot_is_an_incident_and_a_failed_attempt, client_teardown),
		cmocka_unit_test_teardown(a_host_key_per_boot_may_change, client_teardown),
		cmocka_unit_test_teardown(a_stop_in_the_late_states_leaves_no_incident, client_teardown),
	};

	/* An argument picks tests by a pattern with * and ?. */
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
