/* Kernels that die without a word on the console, or never come up. */
#include "board-agents/pstore.h"
#include "tests/support/demo.h"
#include "tests/support/fault_lab.h"
#include "tests/support/guest.h"

#define RAMOOPS \
	"reserve_mem=2M:4096:oops ramoops.mem_name=oops ramoops.record_size=0x20000 ramoops.console_size=0x40000"
/* At log level 0 not even a panic reaches a console. */
#define MUTE_CONSOLE "echo 0 >/proc/sys/kernel/printk; "

static struct image image;

static struct client *start(const char *cmdline, bool blame_kernel)
{
	static const char *const keys[] = { QUICK_VERDICTS, "quarantine.attempts", "1", NULL };

	fault_lab_remove_victim();
	image = *demo_image(ARCH_X86_64, false);
	image.cmdline = cmdline;
	return fault_lab_start(guest_board_section("victim", ARCH_X86_64, keys), &image, blame_kernel);
}

static struct seen_incident inject(const char *cmdline, const char *command, enum verdict verdict, const char *bug)
{
	struct client *victim = start(cmdline, false);

	fault_lab_await_running();
	client_type(victim, "%s", command);
	struct seen_incident seen = fault_lab_await(verdict, bug);

	assert_true(seen.nunanswered > 0);
	fault_lab_await_running();
	assert_int_equal(client_status(victim).boots, 2);
	return seen;
}

static void hard_lockup(void **state)
{
	struct seen_incident seen =
		inject(NULL, "echo HARDLOCKUP >" LKDTM, VERDICT_SILENT, "no output from test machine");

	assert_contains(seen.console, "direct entry HARDLOCKUP");
	assert_string_equal(seen.pstore, "");
}

static void pstore_names_a_silent_crash(void **state)
{
	struct seen_incident seen =
		inject(RAMOOPS, MUTE_CONSOLE "echo BUG >" LKDTM, VERDICT_REPORT, "kernel BUG in lkdtm_BUG");

	assert_null(strstr(seen.console, "lkdtm_BUG"));
	assert_contains(seen.pstore, PSTORE_HEADING "dmesg-ramoops-0");
	assert_contains(seen.recorded_text, "pstore: Oops#1 Part1");
}

static void pstore_names_the_crash_behind_a_reset(void **state)
{
	inject(RAMOOPS, MUTE_CONSOLE "echo -1 >/proc/sys/kernel/panic; echo PANIC >" LKDTM, VERDICT_REPORT,
	       "kernel panic: dumptest");
}

static void a_lockup_that_no_detector_sees_is_restarted_by_sysrq(void **state)
{
	struct seen_incident seen = inject(RAMOOPS,
					   "echo 0 >/proc/sys/kernel/watchdog; "
					   "echo 1 >/sys/module/rcupdate/parameters/rcu_cpu_stall_suppress; "
					   "echo SOFTLOCKUP >" LKDTM,
					   VERDICT_STUCK, "test machine is not executing programs");

	assert_contains(seen.console, "lkdtm_SOFTLOCKUP");
	assert_contains(seen.pstore, "sysrq: Resetting");
}

static void unbootable_kernel(void **state)
{
	struct client *victim = start("rdinit=/missing", true);

	client_await_failures(victim, 2);
	struct agent_status status = client_status(victim);

	assert_true(status.kernel_blamed && !status.quarantined);
	assert_contains(status.cause, "does not come up");
	assert_contains(status.cause, "kernel panic: VFS: Unable to mount root");
	assert_int_equal(status.boots, 0);
	client_stop(victim);
	assert_true(client_pending_incidents(victim) >= 2);
	while (client_pending_incidents(victim))
		fault_lab_await(VERDICT_REPORT, strstr(status.cause, "kernel panic"));

	image.cmdline = NULL;
	client_restart(victim);
	fault_lab_await_running();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hard_lockup),
		cmocka_unit_test(pstore_names_a_silent_crash),
		cmocka_unit_test(pstore_names_the_crash_behind_a_reset),
		cmocka_unit_test(a_lockup_that_no_detector_sees_is_restarted_by_sysrq),
		cmocka_unit_test(unbootable_kernel),
	};

	/* An argument picks tests by a pattern with * and ?. */
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, fault_lab_setup, fault_lab_teardown);
}
