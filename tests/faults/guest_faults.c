/* The faults that are quick to judge, one after another on one board. */
#include "tests/support/demo.h"
#include "tests/support/fault_lab.h"
#include "tests/support/guest.h"

static int setup(void **state)
{
	static const char *const keys[] = { QUICK_VERDICTS, NULL };

	fault_lab_setup(state);
	*state = fault_lab_start(guest_board_section("victim", ARCH_X86_64, keys), demo_image(ARCH_X86_64, false),
				 false);
	fault_lab_await_running();
	return 0;
}

static void await_recovery(struct client *victim, uint64_t boots)
{
	client_await_results(victim, 1);
	fault_lab_await_running();
	assert_int_equal(client_status(victim).boots, boots);
}

static void executor_killed(void **state)
{
	uint64_t boots = client_status(*state).boots;

	client_type(*state, "kill -9 $(grep -l labfuzz-executor /proc/[0-9]*/cmdline | cut -d/ -f3)");
	assert_contains(fault_lab_await(VERDICT_EXECUTOR_DEAD, NULL).detail, "SIGKILL");
	await_recovery(*state, boots);
}

static void panic(void **state)
{
	uint64_t boots = client_status(*state).boots;

	client_type(*state, "echo PANIC >" LKDTM);
	fault_lab_await(VERDICT_REPORT, "kernel panic: dumptest");
	await_recovery(*state, boots + 1);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(executor_killed),
		cmocka_unit_test(panic),
	};

	/* An argument picks tests by a pattern with * and ?. */
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, setup, fault_lab_teardown);
}
