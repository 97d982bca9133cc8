/* The lab host stands still for longer than a kernel may, as a paused virtual machine does, and its guests with it. */
#include "base/clock.h"
#include "tests/support/api.h"
#include "tests/support/standin_lab.h"

#include <signal.h>

#define PACE 100
/* Beyond the shortest hung-task-timeout and the agent's margin. */
#define PAUSE_MS 25000
#define WAKING_MS 1000

static void no_bug_is_filed_for_it(void **state)
{
	struct standin_lab lab = standin_lab_new("lab", 1);

	standin_lab_set(&lab, "hung-task-timeout = 5s\n");
	standins_pace(lab.rack, PACE);
	standin_lab_start(&lab);

	pid_t daemon = process_id(lab.host.daemon.process);

	standin_set_fault(lab.rack, 0, STANDIN_STALL, true);
	clock_sleep_ms(WAKING_MS);
	assert_int_equal(kill(daemon, SIGSTOP), 0);
	clock_sleep_ms(PAUSE_MS);
	assert_int_equal(kill(daemon, SIGCONT), 0);
	clock_sleep_ms(WAKING_MS);
	standin_set_fault(lab.rack, 0, STANDIN_STALL, false);
	standin_lab_await_programs(&lab, 0, PACE);

	assert_int_equal(api_get("bugs"), 200);
	assert_string_equal(api_column("bugs", "title"), "");
	assert_int_equal(standin_counts(lab.rack, 0).boots, 1);
	standin_lab_stop(&lab);
	standins_stop(lab.rack);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(no_bug_is_filed_for_it) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
