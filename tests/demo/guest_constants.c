/* The shipped descriptions, against the headers of the demo kernels. */
#include "base/text.h"
#include "sys/sys.h"
#include "tests/support/test.h"

#include <stdlib.h>

#define LEAST_RUNNABLE_CALLS 1200
#define LEAST_COMPARED_TYPES 300

static struct outcome check_constants(const char *dir)
{
	setenv("LABFUZZ", test_labfuzz_path(), 1);
	return test_run(NULL, (const char *const[]){ "scripts/extract-constants", "--check", dir, NULL });
}

static struct sys *load(enum arch arch)
{
	struct error err;
	struct sys *sys = sys_load(NULL, NULL, arch, NULL, &err);

	assert_ok(sys, &err);
	return sys;
}

static void committed_constants_equal_a_fresh_extraction(void **state)
{
	struct outcome outcome = check_constants("sys/linux");

	if (outcome.status != 0)
		test_fail("run scripts/extract-constants:\n%s", outcome.err);
}

static void a_wrong_constant_is_noticed(void **state)
{
	static const char constants[] = "arches = amd64, arm64\nO_APPEND = 1\n__NR_close = 3, arm64:57\n";

	test_write("stale/a.txt", "include <linux/fcntl.h>\nclose(fd const[O_APPEND])\n");
	const char *path = test_write("stale/a.txt.const", constants);
	struct outcome outcome = check_constants(test_path("stale"));

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "a.txt.const: out of date");
	assert_string_equal(test_read(path), constants);
}

/* A flag that no header has would otherwise drop out of its set without a word. */
static void only_system_calls_are_missing_from_the_headers(void **state)
{
	struct outcome missing = test_run(
		NULL, (const char *const[]){ "sh", "-c", "grep -F '?' sys/linux/*.const | grep -v :__NR_", NULL });

	assert_string_equal(missing.err, "");
	assert_string_equal(missing.out, "");
}

static void every_call_can_run_on_each_architecture(void **state)
{
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		SCOPED(sys_freep) struct sys *sys = load(arch);

		assert_in_range(sys->ncalls, LEAST_RUNNABLE_CALLS, SIZE_MAX);
		for (size_t i = 0; i < sys->ncalls; i++)
			if (sys->calls[i].unrunnable)
				test_fail("%s on %s: %s", sys->calls[i].name, arch_names[arch],
					  sys->calls[i].unrunnable);
	}
}

static void structs_lie_as_the_compilers_do(void **state)
{
	setenv("LABFUZZ", test_labfuzz_path(), 1);
	struct outcome outcome =
		test_run(NULL, (const char *const[]){ "scripts/extract-constants", "--layouts", NULL });

	if (outcome.status != 0)
		test_fail("%s%s", outcome.out, outcome.err);
	print_message("%s", outcome.out);
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		const char *summary = strstr(outcome.out, arch_names[arch]);

		assert_non_null(summary);
		assert_in_range(strtoul(strchr(summary, ' '), NULL, 10), LEAST_COMPARED_TYPES, SIZE_MAX);
	}
}

static bool any_is_planted(const struct resource *const *resources, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strstr(resources[i]->name, "planted"))
			return true;
	return false;
}

/* --no-planted-bugs finds them by name. */
static void the_drivers_calls_are_named_for_it(void **state)
{
	SCOPED(sys_freep) struct sys *sys = load(ARCH_X86_64);
	size_t found = 0;

	for (size_t i = 0; i < sys->ncalls; i++) {
		const struct syscall *call = &sys->calls[i];
		bool named = text_ends_with(call->name, "$planted") || strstr(call->name, "$PLANTED_");
		bool uses =
			any_is_planted(call->inputs, call->ninputs) || any_is_planted(call->outputs, call->noutputs);

		if (named != uses)
			test_fail("%s %s the driver", call->name, uses ? "uses" : "does not use");
		found += named;
	}
	assert_int_not_equal(found, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(committed_constants_equal_a_fresh_extraction),
		cmocka_unit_test(a_wrong_constant_is_noticed),
		cmocka_unit_test(structs_lie_as_the_compilers_do),
		cmocka_unit_test(only_system_calls_are_missing_from_the_headers),
		cmocka_unit_test(every_call_can_run_on_each_architecture),
		cmocka_unit_test(the_drivers_calls_are_named_for_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
