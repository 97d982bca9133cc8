/* A program that is imported during a campaign is tried on the board, and earns its place in the corpus. */
#include "base/clock.h"
#include "tests/support/background.h"
#include "tests/support/demo.h"

#include <signal.h>

#define PATIENCE_MS 120000
/* Nothing in the descriptions lets the fuzzer guess it. */
#define PATH "/proc/self/mountinfo"

static bool is_fuzzing(const json_t *status)
{
	return number_at(status, "campaigns.0.corpus") > 0;
}

static bool is_confirmed(const char *config_path)
{
	struct outcome outcome = run_labfuzz(NULL, "corpus", "export", "-c", config_path, "--confirmed", "-");

	assert_int_equal(outcome.status, 0);
	return strstr(outcome.out, PATH);
}

static void an_imported_program_joins_a_running_corpus(void **state)
{
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:0\ndescriptions = calls\n"
			       "[board a]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\nqemu.cpus = 1\n"
			       "[kernel demo]\narch = x86_64\nimage = %s\nroot = %s\n"
			       "[campaign night]\nkernels = demo\nboards = a\n",
			       demo_kernel(ARCH_X86_64), demo_root(ARCH_X86_64));
	const char *config_path = test_write("lab.conf", text);

	test_write("calls/open.txt", "open(file ptr[in, string], flags const[0]) (no_minimize)\n");
	test_write("calls/open.txt.const", "arches = amd64\n__NR_open = 2\n");

	struct background run = background_labfuzz("campaign", "run", "night", "-c", config_path);

	json_decref(background_await(&run, test_path("state"), is_fuzzing));
	assert_false(is_confirmed(config_path));
	assert_int_equal(
		run_labfuzz("open(&AUTO='" PATH "\\x00', 0x0)\n", "corpus", "import", "-c", config_path, "-").status,
		0);
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; !is_confirmed(config_path); clock_sleep_ms(1000))
		assert_true(clock_ms() < deadline_ms);
	background_finish(&run, SIGINT);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(an_imported_program_joins_a_running_corpus) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
