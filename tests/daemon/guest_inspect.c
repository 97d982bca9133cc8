/* prog run, prog minimize and prog analyze, by themselves and beside a campaign. */
#include "tests/support/api.h"
#include "tests/support/demo.h"

#include <signal.h>

#define OPEN "r0 = openat$planted(AUTO, &AUTO='/dev/planted\\x00', 0x2, AUTO)\n"
#define HARMLESS OPEN "ioctl$PLANTED_RESUME(r0, AUTO)\numask(0x12)\n"
#define CRASHING \
	"getpid()\n" OPEN "ioctl$PLANTED_START(r0, AUTO)\numask(0x12)\nioctl$PLANTED_PAUSE(r0, AUTO)\n" \
	"ioctl$PLANTED_SET_CHANNELS(r0, AUTO, &AUTO=0x2)\nioctl$PLANTED_RESUME(r0, AUTO)\n"

#define use_tool(input, ...) run_labfuzz(input, "prog", __VA_ARGS__, "-c", test_path("lab.conf"))

static int write_lab(void **state)
{
	SCOPED(freep)
	char *text = xasprintf(
		"[lab]\nstate = state\nlisten = 127.0.0.1:0\n"
		"[board a]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\ndevices = /dev/planted\n"
		"[kernel k]\narch = x86_64\nimage = %s\nvmlinux = %s\nroot = %s\nmodules = %s\n"
		"[campaign calm]\nkernels = k\nboards = a\nenable = getpid umask\n",
		demo_kernel(ARCH_X86_64), demo_vmlinux(ARCH_X86_64), demo_root(ARCH_X86_64), demo_module(ARCH_X86_64));

	test_write("lab.conf", text);
	return 0;
}

static void bad_input_needs_no_board(void **state)
{
	const struct {
		struct outcome run;
		const char *cause;
	} cases[] = {
		{ use_tool(NULL, "run"), "give either a file or --bug" },
		{ use_tool("getpid()\nnonesuch()\n", "run", "-"), "2:1" },
		{ use_tool("# nothing\n", "run", "-"), "there is no program" },
		{ use_tool(NULL, "run", "--bug", "4"), "bug 4" },
		{ use_tool("x", "run", "-", "--harness", "absent"), "no [harness absent]" },
		{ use_tool("getpid()\n", "minimize", "-", "--keep", "speed"), "'crash' or 'coverage'" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_contains(cases[i].run.err, cases[i].cause);
		assert_int_equal(cases[i].run.status, 2);
	}
}

static void a_run_gives_results_and_coverage(void **state)
{
	json_auto_t *result = outcome_json(use_tool("\xef\xbb\xbf" HARMLESS, "run", "-", "--json"));

	assert_int_equal(number_at(result, "calls.0.errno"), 0);
	assert_true(number_at(result, "calls.1.errno") > 0);
	assert_true(number_at(result, "calls.0.coverage") > number_at(result, "calls.2.coverage"));
	assert_true(json_is_null(json_at(result, "crash")));
	assert_contains(use_tool(HARMLESS, "run", "-", "--functions").out, "planted_ioctl");
}

static void a_crash_is_shown_and_not_filed(void **state)
{
	struct outcome run = use_tool(CRASHING, "run", "-");

	assert_int_equal(run.status, 1);
	assert_contains(run.out, "Call Trace:");
	assert_contains(run.out, "Crashed: WARNING in planted_resume\n");
	assert_contains(run.out, " fs/ioctl.c:");
	assert_null(strstr(strstr(run.out, "WARNING: CPU:") + 1, "WARNING: CPU:"));
	assert_contains(run_labfuzz(NULL, "bug", "list", "-c", test_path("lab.conf")).out, "No bugs");
}

static void minimizing_keeps_a_crash_or_a_function(void **state)
{
	assert_contains(use_tool(CRASHING, "minimize", "-", "--output", test_path("small")).out, "Calls left: 5 of 7");
	assert_int_equal(use_tool(NULL, "run", test_path("small")).status, 1);
	assert_contains(use_tool(HARMLESS, "minimize", "-", "--function", "planted_ioctl").out, "Calls left: 2 of 3");

	struct outcome quiet = use_tool(HARMLESS, "minimize", "-", "--keep", "crash");

	assert_contains(quiet.err, "it did not crash");
	assert_int_equal(quiet.status, 2);
}

static void analysis_names_calls_and_arguments(void **state)
{
	const char *text = use_tool(CRASHING, "analyze", "-").out;

	assert_contains(text, "0 getpid: not needed");
	assert_contains(text, "4 ioctl$PLANTED_PAUSE: needed\n    fd: changes the crash");
	assert_contains(text, "= 0x2: changes the crash");
}

static bool is_fuzzing(const json_t *status)
{
	return number_at(status, "boards.0.programs_per_second") > 0 &&
	       !strcmp(text_at(status, "boards.0.state"), "running");
}

static void a_campaign_lends_its_board(void **state)
{
	struct background campaign =
		background_labfuzz("campaign", "run", "calm", "-c", test_path("lab.conf"), "--json");

	json_decref(background_await(&campaign, test_path("state"), is_fuzzing));
	assert_int_equal(use_tool(CRASHING, "run", "-").status, 1);
	assert_int_equal(use_tool("getpid()\n", "minimize", "-").status, 0);
	assert_int_equal(use_tool("umask(0x1)\n", "analyze", "-").status, 0);
	json_decref(background_await(&campaign, test_path("state"), is_fuzzing));
	api_meet(test_path("state"));
	for (const char *const *route =
		     (const char *const[]){ "operations/1", "operations/2", "operations/3", "status", NULL };
	     *route; route++)
		assert_int_equal(api_get(*route), 200);
	api_assert_documented();

	json_auto_t *summary = outcome_json(background_finish(&campaign, SIGTERM));

	assert_int_equal(json_array_size(json_at(summary, "bugs")), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_input_needs_no_board),
		cmocka_unit_test(a_run_gives_results_and_coverage),
		cmocka_unit_test(a_crash_is_shown_and_not_filed),
		cmocka_unit_test(minimizing_keeps_a_crash_or_a_function),
		cmocka_unit_test(analysis_names_calls_and_arguments),
		cmocka_unit_test(a_campaign_lends_its_board),
	};

	return cmocka_run_group_tests(tests, write_lab, NULL);
}
