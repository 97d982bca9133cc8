/* Campaigns on Debian's own kernel, which has no KCOV. */
#include "tests/support/background.h"
#include "tests/support/demo.h"

#include <signal.h>

static const char *write_lab(const char *kernel_keys, const char *campaign_keys)
{
	SCOPED(freep)
	char *text = xasprintf(
		"[lab]\nstate = state\nlisten = 127.0.0.1:0\n"
		"[board a]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n[kernel stock]\n%s%s"
		"[campaign c]\nkernels = stock\nboards = a\nenable = pipe2 read write close openat fcntl*\n%s",
		demo_stock_kernel_keys(ARCH_X86_64, false), kernel_keys, campaign_keys);

	return test_write("lab.conf", text);
}

static bool has_corpus(const json_t *status)
{
	return number_at(status, "campaigns.0.corpus") >= 4 && number_at(status, "campaigns.0.programs") > 500;
}

static json_t *fuzz(const char *conf)
{
	struct background campaign = background_labfuzz("campaign", "run", "c", "-c", conf, "--json");

	json_decref(background_await(&campaign, test_path("state"), has_corpus));
	return outcome_json(background_finish(&campaign, SIGTERM));
}

static void ftrace_is_chosen_and_keeps_to_the_focus(void **state)
{
	json_auto_t *summary = fuzz(write_lab("", "focus.functions = *pipe*\n"));
	json_auto_t *audit = outcome_json(run_labfuzz(NULL, "corpus", "audit", "-c", test_path("lab.conf"), "--json"));

	assert_string_equal(text_at(summary, "kernels.0.feedback"), "ftrace");
	/* One open() alone passes through more than this. */
	assert_in_range(number_at(summary, "coverage"), 4, 60);
	assert_true(number_at(audit, "reproduced") >= 0.9 * number_at(audit, "claimed"));
}

static void a_focus_that_ftrace_lacks_is_an_error(void **state)
{
	struct outcome run =
		run_labfuzz(NULL, "campaign", "run", "c", "-c", write_lab("", "focus.modules = nonesuch\n"));

	assert_contains(run.err, "the module 'nonesuch', and ftrace has no such function");
	assert_int_equal(run.status, 2);
}

static void call_results_make_a_corpus_too(void **state)
{
	json_auto_t *summary = fuzz(write_lab("feedback = results\n", ""));

	assert_string_equal(text_at(summary, "kernels.0.feedback"), "results");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ftrace_is_chosen_and_keeps_to_the_focus),
		cmocka_unit_test(a_focus_that_ftrace_lacks_is_an_error),
		cmocka_unit_test(call_results_make_a_corpus_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
