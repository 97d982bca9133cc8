/* An audit through crashes, and campaigns that reach their focus or miss it. */
#include "tests/daemon/coverage_lab.h"
#include "tests/support/planted_lab.h"

#include <signal.h>

static void an_audit_outlives_a_program_that_crashes_the_board(void **state)
{
	const struct planted_bug *bug = planted_bug_named("magic");
	const struct seed seeds[] = { { UMASK, IN_UMASK }, { bug->program, UNREACHED }, { GETPID, IN_GETPID } };
	struct coverage_lab lab = coverage_lab_write("crash", EMULATED, "");

	coverage_lab_seed(&lab, seeds, ARRAY_LEN(seeds));
	json_auto_t *audit = json_with_status(coverage_lab_run(&lab, "corpus", "audit", "--json"), 1);

	assert_number(audit, "reproduced", 2);
	assert_number(audit, "kernels.0.lost", 1);
	assert_contains(text_at(audit, "kernels.0.crashes.0"), bug->function);
}

static bool has_coverage(const json_t *status)
{
	return json_number_value(json_at(status, "campaigns.0.coverage")) > 0;
}

static struct outcome fuzz_umask(const char *name, const char *focus)
{
	SCOPED(freep) char *sections = xasprintf("[campaign c]\nkernels = k\nboards = a\nenable = umask\n%s\n", focus);
	struct coverage_lab lab = coverage_lab_write(name, EMULATED, sections);
	struct background run = background_labfuzz("campaign", "run", "c", "--json", "-c", lab.conf);

	json_decref(background_await(&run, lab.dir, has_coverage));
	return background_finish(&run, SIGINT);
}

static void a_campaign_fails_unless_it_reaches_its_focus(void **state)
{
	json_auto_t *reached = json_with_status(fuzz_umask("reached", "focus.paths = kernel/sys.c"), 0);
	json_auto_t *missed = json_with_status(fuzz_umask("missed", "focus.modules = planted"), 3);

	assert_true(number_at(reached, "kernels.0.focus.reached") > 0);
	assert_number(missed, "kernels.0.focus.reached", 0);
	assert_contains(text_at(missed, "error"), "never reached its focus");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_audit_outlives_a_program_that_crashes_the_board),
		cmocka_unit_test(a_campaign_fails_unless_it_reaches_its_focus),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
