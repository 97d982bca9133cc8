/*
 * Many generated programs as C: they compile without a warning, and give the executor's results.
 * LABFUZZ_DESCRIPTIONS names other descriptions, LABFUZZ_COUNT another number of programs, and an
 * argument is a pattern for the tests to run.
 */
#include "tests/executor/cases.h"
#include "tests/prog/fixture.h"
#include "tests/support/c_form.h"

static struct guest *guest;

static unsigned count_or(unsigned usual)
{
	const char *count = getenv("LABFUZZ_COUNT");

	return count ? strtoul(count, NULL, 10) : usual;
}

static void compile(enum arch arch)
{
	SCOPED(sys_freep) struct sys *sys = load_descriptions(getenv("LABFUZZ_DESCRIPTIONS"), arch);

	c_form_compile_generated(sys, test_seed(), count_or(1000));
}

static void compare(enum arch arch)
{
	SCOPED(sys_freep) struct sys *sys = load_descriptions(getenv("LABFUZZ_DESCRIPTIONS"), arch);
	struct c_form_tally tally = { 0 };

	guest = guest_boot(&(struct guest_options){ arch, .keys = (const char *[]){ ONE_WORKER, NULL } });
	c_form_compare_generated(guest, sys, test_seed(), count_or(200), &tally);
	assert_true(tally.succeeded > tally.calls / 10);
	/* docs/c-form.md lists what a program can tell the two apart by. */
	assert_true(tally.different_calls <= tally.calls / 200);
}

static void compile_x86_64(void **state)
{
	compile(ARCH_X86_64);
}

static void compile_arm64(void **state)
{
	compile(ARCH_ARM64);
}

static void compare_x86_64(void **state)
{
	compare(ARCH_X86_64);
}

static void compare_arm64(void **state)
{
	compare(ARCH_ARM64);
}

static int shut_down(void **state)
{
	guest_close(guest);
	guest = NULL;
	return 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compile_x86_64),
		cmocka_unit_test(compile_arm64),
		cmocka_unit_test_teardown(compare_x86_64, shut_down),
		cmocka_unit_test_teardown(compare_arm64, shut_down),
	};

	cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
