/* From a crash amid generated programs to a bundle with a C file, run in its sandbox as on a real board. */
#include "tests/support/background.h"
#include "tests/support/planted_lab.h"

#define SEARCH_LIMIT_MS 600000

static const char *extract(const char *bundle, const char *member)
{
	return test_run(NULL, (const char *const[]){ "tar", "-xzOf", bundle, member, NULL }).out;
}

static void a_crash_becomes_a_bundle_with_a_c_file(void **state)
{
	struct planted_lab lab =
		planted_lab_crash("lab", (struct planted_options){
						 .arch = ARCH_X86_64,
						 .bug = planted_bug_named("sequence"),
						 .seed = test_seed(),
						 .traffic = 40,
						 .lab_keys = "repro.unfenced = never\nrepro.tries = 2\n",
					 });
	struct background command = background_labfuzz("bug", "repro", "1", "-c", lab.conf, "--json");

	assert_true(process_wait(command.process, SEARCH_LIMIT_MS, NULL));

	struct outcome run = background_finish(&command, 0);
	json_auto_t *bug = outcome_json(run);
	const json_t *reproducer = json_at(bug, "repro.reproducer");
	const char *bundle = test_path("bundle.tar.gz");

	assert_contains(run.err, "a C file meets it in 2 of 2 tries");
	assert_int_equal(run.status, 0);
	assert_true(number_at(bug, "crashes") == 1);
	assert_true(json_is_true(json_at(reproducer, "fenced")));
	assert_string_equal(text_at(reproducer, "sandbox"), "user");
	assert_true(strlen(text_at(reproducer, "program")) < strlen(text_at(bug, "samples.0.program")));
	assert_contains(text_at(bug, "samples.0.guilty_file"), "stream.c");
	assert_contains(text_at(bug, "guilty_file"), "stream.c");

	assert_int_equal(run_labfuzz(NULL, "bug", "export", "1", bundle, "-c", lab.conf).status, 0);
	assert_string_equal(extract(bundle, "bug-1/repro.c"),
			    run_labfuzz(NULL, "bug", "show", "1", "--c", "-c", lab.conf).out);
	assert_contains(extract(bundle, "bug-1/repro.c"), "/dev/planted");
	assert_contains(extract(bundle, "bug-1/kernel.config"), "CONFIG_KCOV=y");
	assert_contains(extract(bundle, "bug-1/mail.txt"), "Subject: [BUG] WARNING in planted_resume\n");
	assert_contains(run_labfuzz(extract(bundle, "bug-1/repro.syz"), "prog", "fmt", "--arch", "x86_64", "-").out,
			"ioctl$PLANTED_RESUME");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_crash_becomes_a_bundle_with_a_c_file) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
