/* A warning that is on file costs no further boot, and the programs that outlive it stay out of the corpus. */
#include "tests/support/background.h"
#include "tests/support/planted_lab.h"

#include <signal.h>

#define CAMPAIGN \
	"[campaign stream]\nkernels = first\nboards = first\nrepro.share = 0\nstrategies-off = probe\n" \
	"enable = *$PLANTED_START *$PLANTED_PAUSE *$PLANTED_RESUME *$PLANTED_STOP *$PLANTED_SET_CHANNELS " \
	"*$PLANTED_GET_STATUS\n"

static bool fuzzes_after_a_repeat(const json_t *status)
{
	static double programs_at_repeat;
	double programs = number_at(status, "boards.0.programs");

	if (!programs_at_repeat && number_at(status, "boards.0.crashes") >= 2)
		programs_at_repeat = programs + 1;
	return programs_at_repeat && programs > programs_at_repeat + 500;
}

static bool has_reset(const json_t *summary, const char *kind)
{
	const json_t *reset;
	size_t i;

	json_array_foreach(json_at(summary, "boards.0.resets"), i, reset)
		if (strcmp(text_at(reset, "kind"), kind) == 0)
			return number_at(reset, "count") > 0;
	return false;
}

static void a_known_warning_needs_no_boot(void **state)
{
	const char *trigger = planted_bug_named("sequence")->program, *state_dir = test_path("state");
	SCOPED(freep) char *sections = planted_lab_sections("first", ARCH_X86_64, true);
	SCOPED(freep) char *text = xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:0\n%s" CAMPAIGN, sections);
	/* Each has a call that the other lacks, so the hold that follows the first lets the second pass. */
	SCOPED(freep)
	char *programs = xasprintf("%sioctl$PLANTED_STOP(r900, AUTO)\n\n%sioctl$PLANTED_GET_STATUS(r900, AUTO, 0x0)\n",
				   trigger, trigger);
	const char *conf = test_write("lab.conf", text);

	assert_int_equal(run_labfuzz(NULL, "corpus", "import", test_write("programs.txt", programs), "-c", conf).status,
			 0);

	struct background campaign = background_labfuzz("campaign", "run", "stream", "-c", conf, "--json");

	json_decref(background_await(&campaign, state_dir, fuzzes_after_a_repeat));

	json_auto_t *summary = outcome_json(background_finish(&campaign, SIGTERM));
	json_auto_t *audit = outcome_json(run_labfuzz(NULL, "corpus", "audit", "-c", conf, "--json"));

	assert_int_equal(json_array_size(json_at(summary, "bugs")), 1);
	assert_string_equal(text_at(summary, "bugs.0.title"), "WARNING in planted_resume");
	assert_int_equal(number_at(summary, "boards.0.boots"), 2);
	assert_true(has_reset(summary, "modules"));
	assert_true(number_at(audit, "entries") > 0);
	assert_true(json_is_array(json_at(audit, "kernels.0.crashes")));
	assert_int_equal(json_array_size(json_at(audit, "kernels.0.crashes")), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_known_warning_needs_no_boot) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
