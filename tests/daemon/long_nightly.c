/* A bug's whole life, from the cron command that finds it to the revert that brings it back. Each test needs the last.
 */
#include "tests/support/dial_lab.h"

#include <signal.h>

#define COMMITS 16
#define CAUSE 7
#define BROKEN 12
#define CAUSE_TITLE "dial: drop a \"needless\" check, it's $(slow) & `odd`"

static struct dial_lab lab;
static const char *commits[COMMITS + 1], *fix;

static int make_history(void **state)
{
	lab = dial_lab_new("lab");
	for (int n = 1; n <= COMMITS; n++) {
		SCOPED(freep) char *title = xasprintf("dial: revision '%d'; <b>\"new\"</b> | $HOME", n);
		enum dial_form form = n == BROKEN ? DIAL_BROKEN : n < CAUSE ? DIAL_SOUND : DIAL_BUGGY;

		commits[n] = dial_commit(&lab, form, n == CAUSE ? CAUSE_TITLE : title);
	}
	return 0;
}

static void the_cron_command_finds_the_bug(void **state)
{
	dial_find_bug(&lab);
}

static void bisection_names_the_commit(void **state)
{
	json_auto_t *bisection = dial_expect(dial_run(&lab, "bug", "bisect", "1", "--json"), 0);

	assert_string_equal(text_at(bisection, "result.verdict"), "commit");
	assert_string_equal(text_at(bisection, "result.commits.0.commit"), commits[CAUSE]);
	assert_string_equal(text_at(bisection, "result.commits.0.title"), CAUSE_TITLE);
	assert_string_equal(text_at(dial_step(bisection, commits[BROKEN]), "result"), "unbuildable");
	assert_contains(text_at(dial_step(bisection, commits[BROKEN]), "output"), "no_such_function");
	assert_string_equal(text_at(dial_step(bisection, commits[CAUSE - 1]), "result"), "quiet");
	assert_contains(dial_run(&lab, "bug", "show", "1").out, CAUSE_TITLE "\").\n");

	/* The user's checkout is as it was. */
	assert_string_equal(dial_git(&lab, "status", "--porcelain", "--ignored"), "");
	assert_string_equal(dial_git(&lab, "symbolic-ref", "HEAD"), "refs/heads/" DIAL_BRANCH);
}

static bool answers(const json_t *status)
{
	return json_is_array(json_at(status, "boards"));
}

static void a_wrong_fix_fails_and_the_real_one_passes(void **state)
{
	const char *wrong = dial_patch(&lab, DIAL_WRONG_FIX, "wrong.patch"),
		   *real = dial_patch(&lab, DIAL_SOUND, "real.patch");
	json_auto_t *failed = dial_expect(dial_run(&lab, "bug", "test", "1", "--patch", wrong, "--json"), 1);

	assert_string_equal(text_at(failed, "result.verdict"), "fires");

	struct background daemon = background_labfuzz("daemon", "-c", lab.conf);

	json_decref(background_await(&daemon, lab.state_dir, answers));

	struct outcome run = dial_run(&lab, "bug", "test", "1", "--patch", real, "--json");

	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);

	json_auto_t *passed = dial_expect(run, 0);

	assert_string_equal(text_at(passed, "result.verdict"), "passed");
	assert_string_equal(text_at(passed, "steps.0.role"), "control");
	assert_string_equal(text_at(passed, "steps.0.result"), "fires");
	assert_string_equal(text_at(passed, "steps.1.result"), "quiet");
	dial_git(&lab, "am", real);
	fix = dial_git(&lab, "rev-parse", "HEAD");
}

static void the_next_night_marks_it_fixed(void **state)
{
	assert_non_null(fix);
	assert_int_equal(dial_run(&lab, "bug", "set", "1", "--fix", fix).status, 0);

	json_auto_t *named = dial_expect(dial_run(&lab, "bug", "show", "1", "--json"), 0);

	assert_string_equal(text_at(named, "state"), "open");

	json_auto_t *night = dial_night(&lab, "any", 0);
	json_auto_t *bug = dial_expect(dial_run(&lab, "bug", "show", "1", "--json"), 0);

	assert_true(number_at(night, "programs") > 0);
	assert_int_equal(json_array_size(json_at(night, "bugs")), 0);
	assert_int_equal(number_at(night, "fixed_bugs.0.id"), 1);
	assert_string_equal(text_at(bug, "state"), "fixed");
}

static void a_revert_is_a_regression(void **state)
{
	assert_non_null(fix);
	dial_git(&lab, "revert", "--no-edit", fix);

	json_auto_t *night = dial_night(&lab, "regression", 1);
	json_auto_t *bug = dial_expect(dial_run(&lab, "bug", "show", "1", "--json"), 0);

	assert_int_equal(json_array_size(json_at(night, "bugs")), 1);
	assert_int_equal(number_at(night, "bugs.0.id"), 1);
	assert_string_equal(text_at(night, "bugs.0.status"), "returned");
	assert_string_equal(text_at(bug, "state"), "open");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_cron_command_finds_the_bug),
		cmocka_unit_test(bisection_names_the_commit),
		cmocka_unit_test(a_wrong_fix_fails_and_the_real_one_passes),
		cmocka_unit_test(the_next_night_marks_it_fixed),
		cmocka_unit_test(a_revert_is_a_regression),
	};

	return cmocka_run_group_tests(tests, make_history, NULL);
}
