/* Faults that end the connection without a word from the kernel, one after another on one board. */
#include "tests/support/demo.h"
#include "tests/support/fault_lab.h"
#include "tests/support/guest.h"

static int setup(void **state)
{
	/* A board that has reset is silent until its kernel speaks, which takes long on a busy host. */
	static const char *const keys[] = { QUICK_VERDICTS, "lockup-timeout", "2m", NULL };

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

static void spontaneous_reset(void **state)
{
	uint64_t boots = client_status(*state).boots;

	client_qmp(*state, "system_reset", NULL);
	fault_lab_await(VERDICT_RESET, "unexpected kernel reboot");
	await_recovery(*state, boots + 1);
}

static void network_down(void **state)
{
	uint64_t boots = client_status(*state).boots;

	client_qmp(*state, "set_link", "{\"name\": \"net\", \"up\": false}");
	assert_contains(fault_lab_await(VERDICT_NETWORK_DEAD, NULL).console, "sysrq: Show Memory");
	await_recovery(*state, boots + 1);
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
