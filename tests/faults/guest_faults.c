/* The faults that are quick to judge, one after another on one board. */
#include "tests/support/fault_lab.h"

static int setup(void **state)
{
	static const char *const keys[] = { QUICK_VERDICTS, NULL };

	return fault_lab_setup_emulated(state, keys);
}

static void executor_killed(void **state)
{
	uint64_t boots = client_status(*state).boots;

	client_type(*state, "kill -9 $(grep -l labfuzz-executor /proc/[0-9]*/cmdline | cut -d/ -f3)");
	assert_contains(fault_lab_await(VERDICT_EXECUTOR_DEAD, NULL).detail, "SIGKILL");
	fault_lab_await_recovery(boots);
}

static void panic(void **state)
{
	uint64_t boots = client_status(*state).boots;

	client_type(*state, "echo PANIC >" LKDTM);
	fault_lab_await(VERDICT_REPORT, "kernel panic: dumptest");
	fault_lab_await_recovery(boots + 1);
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
