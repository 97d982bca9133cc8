/* The real agent on emulated boards. The faults that take long to judge are in long_agent.c. */
#include "board-agents/emulated/machine.h"
#include "tests/support/agent_client.h"
#include "tests/support/demo.h"
#include "tests/support/guest.h"

#include <errno.h>
#include <signal.h>

#define LKDTM "/sys/kernel/debug/provoke-crash/DIRECT"
#define EXECUTOR "/tmp/labfuzz/labfuzz-executor"
/* An executor is the child of the SSH server's process for the connection. */
#define KILL_EXECUTOR "kill -9 $(grep -l labfuzz-executor /proc/[0-9]*/cmdline | cut -d/ -f3)"

static struct client *start(void **state, const struct image *image, const char *const *keys)
{
	return *state = client_start(guest_board_section("board", image->arch, keys), image);
}

static int start_shared_board(void **state)
{
	start(state, demo_image(ARCH_X86_64, true), NULL);
	return 0;
}

static pid_t qemu_pid(struct client *client)
{
	pid_t pid = machine_pid(rig_machine(agent_rig(client_agent(client))));

	assert_true(pid > 0);
	return pid;
}

static void programs_run(void **state)
{
	client_await_results(*state, 2000);
	struct agent_status status = client_status(*state);

	assert_int_equal(status.boots, 1);
	assert_string_equal(status.cause, "");
	assert_int_equal(client_pending_incidents(*state), 0);
}

static void a_killed_executor_is_restarted_without_a_boot(void **state)
{
	client_type(*state, KILL_EXECUTOR);
	assert_contains(client_await_incident(*state, VERDICT_EXECUTOR_DEAD).detail, "SIGKILL");
	client_await_results(*state, 100);
	assert_int_equal(client_status(*state).boots, 1);
}

static void an_executor_that_breaks_the_protocol_is_replaced(void **state)
{
	/* Each impostor says READY, puts the real executor back, and then sends these bytes over and over. */
	static const struct {
		const char *bytes, *detail;
	} cases[] = {
		{ "\\377\\377\\377\\377", "a frame of 4294967295 bytes" },
		{ "\\10\\0\\0\\0\\6\\0\\0\\0\\0\\0\\0\\0", "program 0, which is not awaited" },
		{ "\\1\\0\\0\\0\\7", "a flood of heartbeats" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		client_type(*state, "e=" EXECUTOR "; mv $e /tmp/real; printf '%s' >/tmp/b", cases[i].bytes);
		client_type(*state,
			    "for i in 1 2 3 4 5; do cat /tmp/b /tmp/b /tmp/b /tmp/b >/tmp/c; mv /tmp/c /tmp/b; done");
		client_type(
			*state,
			"echo '#!/bin/sh' >$e; echo \"printf '\\10\\0\\0\\0\\4\\1\\1\\1\\0\\0\\0\\0'; mv /tmp/real $e\" >>$e");
		client_type(*state, "echo 'while cat /tmp/b /tmp/b /tmp/b /tmp/b; do :; done' >>$e; chmod +x $e");
		client_type(*state, KILL_EXECUTOR);
		client_await_incident(*state, VERDICT_EXECUTOR_DEAD);
		assert_contains(client_await_incident(*state, VERDICT_EXECUTOR_DEAD).detail, cases[i].detail);
		client_await_results(*state, 100);
	}
	assert_int_equal(client_status(*state).boots, 1);
}

static void a_board_that_only_pauses_is_not_condemned(void **state)
{
	client_qmp(*state, "stop", NULL);
	client_await_state(*state, AGENT_RECOVERING);
	client_qmp(*state, "cont", NULL);
	client_await_state(*state, AGENT_RUNNING);
	client_await_results(*state, 100);
	assert_int_equal(client_pending_incidents(*state), 0);
}

static void crash_and_come_back(struct client *client, const char *type, const char *title)
{
	uint64_t boots = client_status(client).boots;

	client_type(client, "echo -n " WIRE_TASK_PREFIX "7 >/proc/$$/comm; echo %s >" LKDTM, type);
	struct seen_incident seen = client_await_incident(client, VERDICT_REPORT);

	assert_string_equal(seen.title, title);
	assert_int_equal(seen.named_seq, 7);
	assert_true(seen.nunanswered > 0);
	assert_contains(seen.console, "Performing direct entry");
	assert_contains(seen.recorded_text, "power on\n");
	assert_contains(seen.recorded_text, "Performing direct entry");
	client_await_results(client, 100);
	assert_int_equal(client_status(client).boots, boots + 1);
	assert_int_equal(client_pending_incidents(client), 0);
}

static void a_report_is_an_incident_and_the_board_boots_again(void **state)
{
	crash_and_come_back(*state, "READ_AFTER_FREE", "KASAN: slab-use-after-free Read in lkdtm_READ_AFTER_FREE");
}

static void a_killed_qemu_is_a_fault_of_the_lab(void **state)
{
	assert_int_equal(kill(qemu_pid(*state), SIGKILL), 0);
	assert_contains(client_await_incident(*state, VERDICT_LAB_FAULT).detail, "qemu");
	client_await_state(*state, AGENT_BOOTING);
	client_stop(*state);
	assert_int_equal(client_pending_incidents(*state), 0);
}

static void arm64_runs_crashes_and_stops(void **state)
{
	struct client *client = start(state, demo_image(ARCH_ARM64, true), NULL);

	client_await_results(client, 2000);
	crash_and_come_back(client, "WARNING", "WARNING in lkdtm_WARNING");
	pid_t pid = qemu_pid(client);

	client_stop(client);
	assert_true(kill(pid, 0) == -1 && errno == ESRCH);
}

static void expect_refusal(struct client *client, const char *cause)
{
	assert_contains(client_await_incident(client, VERDICT_LAB_FAULT).detail, cause);
	client_await_state(client, AGENT_FAILED);
	struct agent_status status = client_status(client);

	assert_contains(status.cause, cause);
	assert_int_equal(status.boots, 0);
	assert_int_equal(status.failures, 1);
	client_stop(client);
}

static void a_wrong_build_id_is_refused(void **state)
{
	static struct image image;

	image = *demo_image(ARCH_X86_64, false);
	SCOPED(freep)
	char *cause = xasprintf("stale kernel: the board runs build ID %s, expected 0123", image.build_id);

	image.build_id = "0123";
	expect_refusal(start(state, &image, NULL), cause);
}

static void a_wrong_host_key_is_refused(void **state)
{
	static const char *const keys[] = { "ssh.host-key", "SHA256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
					    NULL };

	expect_refusal(start(state, demo_image(ARCH_X86_64, false), keys), "wrong host key: got SHA256:");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest one_board[] = {
		cmocka_unit_test(programs_run),
		cmocka_unit_test(a_killed_executor_is_restarted_without_a_boot),
		cmocka_unit_test(an_executor_that_breaks_the_protocol_is_replaced),
		cmocka_unit_test(a_board_that_only_pauses_is_not_condemned),
		cmocka_unit_test(a_report_is_an_incident_and_the_board_boots_again),
		cmocka_unit_test(a_killed_qemu_is_a_fault_of_the_lab),
	};
	const struct CMUnitTest a_board_each[] = {
		cmocka_unit_test_teardown(arm64_runs_crashes_and_stops, client_teardown),
		cmocka_unit_test_teardown(a_wrong_build_id_is_refused, client_teardown),
		cmocka_unit_test_teardown(a_wrong_host_key_is_refused, client_teardown),
	};

	/* An argument picks tests by a pattern with * and ?. */
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	int failed = cmocka_run_group_tests(one_board, start_shared_board, client_teardown);

	return failed + cmocka_run_group_tests(a_board_each, NULL, NULL);
}
