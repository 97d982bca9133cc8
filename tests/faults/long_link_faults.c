/* Faults that end the connection without a word from the kernel, one after another on one board. */
#include "tests/support/fault_lab.h"

static int setup(void **state)
{
	/* A board that has reset is silent until its kernel speaks, which takes long on a busy host. */
	static const char *const keys[] = { QUICK_VERDICTS, "lockup-timeout", "2m", NULL };

	return fault_lab_setup_emulated(state, keys);
}

static void spontaneous_reset(void **state)
{
	uint64_t boots = client_status(*state).boots;

	client_qmp(*state, "system_reset", NULL);
	fault_lab_await(VERDICT_RESET, "unexpected kernel reboot");
	fault_lab_await_recovery(boots + 1);
}

static void network_down(void **state)
{
	uint64_t boots = client_status(*state).boots;

	client_qmp(*state, "set_link", "{\"name\": \"net\", \"up\": false}");
	assert_contains(fault_lab_await(VERDICT_NETWORK_DEAD, NULL).console, "sysrq: Show Memory");
	fault_lab_await_recovery(boots + 1);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spontaneous_reset),
		cmocka_unit_test(network_down),
	};

	/* An argument picks tests by a pattern with * and ?. */
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, setup, fault_lab_teardown);
}
