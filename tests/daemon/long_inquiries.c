/* Bisections and tests on guests, where things go less smoothly than in long_nightly.c. Each test needs the last. */
#include "base/clock.h"
#include "tests/support/dial_lab.h"

#include <signal.h>

#define COMMITS 8
#define STEP_TIMEOUT_MS (15 * 60 * 1000)

static struct dial_lab lab;
static const char *commits[COMMITS + 1];

static int make_history(void **state)
{
	static const enum dial_form forms[COMMITS] = { DIAL_SOUND, DIAL_SOUND, DIAL_UNLOADABLE, DIAL_OTHER_CRASH,
						       DIAL_BUGGY, DIAL_BUGGY, DIAL_BUGGY,	DIAL_BUGGY };

	lab = dial_lab_new("lab");
	for (int n = 1; n <= COMMITS; n++)
		commits[n] = dial_commit(&lab, forms[n - 1], "dial: change something");
	dial_find_bug(&lab);
	return 0;
}

/* The first bisection, once it has that many steps or has ended. */
static json_t *await_steps(size_t count)
{
	for (uint64_t deadline_ms = clock_ms() + STEP_TIMEOUT_MS; clock_ms() < deadline_ms; clock_sleep_ms(1000)) {
		struct outcome show = dial_run(&lab, "bug", "show", "1", "--json");
		json_auto_t *bug = show.status == 0 ? outcome_json(show) : NULL;
		json_t *inquiry = json_at(bug, "inquiries.0");

		if (json_array_size(json_at(inquiry, "steps")) >= count || json_is_object(json_at(inquiry, "result")))
			return json_incref(inquiry);
	}
	test_fail("the bisection did not reach step %zu", count);
}

static bool answers(const json_t *status)
{
	return json_is_array(json_at(status, "boards"));
}

static void assert_goes_on_from(const json_t *earlier, const json_t *later)
{
	const json_t *step;
	size_t i;

	json_array_foreach(json_at(earlier, "steps"), i, step)
		assert_true(json_equal(step, json_array_get(json_at(later, "steps"), i)));
}

static void a_bisection_outlives_an_interrupt_and_a_killed_daemon(void **state)
{
	struct background command = background_labfuzz("bug", "bisect", "1", "--json", "-c", lab.conf);

	json_decref(await_steps(1));

	json_auto_t *interrupted = dial_expect(background_finish(&command, SIGINT), 3);
	struct background daemon = background_labfuzz("daemon", "-c", lab.conf);

	assert_string_equal(text_at(interrupted, "state"), "interrupted");
	json_decref(background_await(&daemon, lab.state_dir, answers));
	json_decref(dial_expect(dial_run(&lab, "bug", "bisect", "1", "--no-wait", "--json"), 0));

	json_auto_t *killed = await_steps(3);

	background_finish(&daemon, SIGKILL);
	daemon = background_labfuzz("daemon", "-c", lab.conf);

	json_auto_t *done = await_steps(SIZE_MAX);

	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
	assert_goes_on_from(interrupted, killed);
	assert_goes_on_from(killed, done);
	for (size_t i = 1; i < json_array_size(json_at(done, "steps")); i++)
		assert_string_not_equal(text_at(json_array_get(json_at(done, "steps"), i), "commit"), commits[COMMITS]);

	assert_string_equal(text_at(dial_step(done, commits[3]), "result"), "unbootable");
	assert_string_equal(text_at(dial_step(done, commits[4]), "result"), "other");
	assert_string_equal(text_at(done, "result.verdict"), "range");
	assert_int_equal(number_at(done, "result.count"), 3);
	assert_string_equal(text_at(done, "result.commits.0.commit"), commits[5]);
	assert_string_equal(text_at(done, "result.commits.2.commit"), commits[3]);
}

static void a_second_bisection_needs_no_board(void **state)
{
	assert_int_equal(dial_run(&lab, "board", "hold", "guest", "--reason", "x", "--for", "1h").status, 0);

	struct outcome again = dial_run(&lab, "bug", "bisect", "1", "--json");
	struct outcome fresh = dial_run(&lab, "bug", "bisect", "1", "--fresh", "--json");

	assert_int_equal(dial_run(&lab, "board", "release", "guest").status, 0);

	json_auto_t *range = dial_expect(again, 1);
	json_auto_t *failed = dial_expect(fresh, 3);

	assert_string_equal(text_at(range, "result.verdict"), "range");
	assert_contains(text_at(failed, "error"), "held");
}

static void a_patch_that_moves_the_crash_fails(void **state)
{
	const char *patch = dial_patch(&lab, DIAL_OTHER_CRASH, "other.patch");
	json_auto_t *test = dial_expect(dial_run(&lab, "bug", "test", "1", "--patch", patch, "--json"), 1);
	json_auto_t *bugs = dial_expect(dial_run(&lab, "bug", "list", "--json"), 0);

	assert_string_equal(text_at(test, "result.verdict"), "other");
	assert_contains(text_at(test, "result.summary"), "WARNING in dial_ioctl");
	assert_int_equal(json_array_size(json_at(bugs, "bugs")), 1);
}

static void a_branch_from_before_the_bug_gets_no_verdict(void **state)
{
	dial_git(&lab, "branch", "old", commits[2]);

	json_auto_t *test = dial_expect(dial_run(&lab, "bug", "test", "1", "--branch", "old", "--json"), 3);

	assert_string_equal(text_at(test, "result.verdict"), "control-quiet");
}

static void a_fix_passes_from_another_repository_and_is_found_once_merged(void **state)
{
	struct dial_lab fork = lab;

	fork.repository = test_path("a \"fork\"; $(id)");
	dial_git(&lab, "clone", "-q", ".", fork.repository);
	dial_commit(&fork, DIAL_BUGGY, "dial: prepare");

	const char *fix = dial_commit(&fork, DIAL_SOUND, "dial: check the position");
	json_auto_t *test = dial_expect(
		dial_run(&lab, "bug", "test", "1", "--repository", fork.repository, "--branch", DIAL_BRANCH, "--json"),
		0);
	json_auto_t *unfixed = dial_expect(dial_run(&lab, "bug", "bisect", "1", "--fix", "--json"), 1);

	assert_string_equal(text_at(test, "steps.1.commit"), fix);
	assert_string_equal(text_at(unfixed, "result.verdict"), "good-fires");
	dial_git(&lab, "pull", "-q", "--no-rebase", "--no-ff", "--no-edit", fork.repository, DIAL_BRANCH);

	json_auto_t *fixed = dial_expect(dial_run(&lab, "bug", "bisect", "1", "--fix", "--json"), 0);

	assert_string_equal(text_at(fixed, "result.commits.0.commit"), fix);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bisection_outlives_an_interrupt_and_a_killed_daemon),
		cmocka_unit_test(a_second_bisection_needs_no_board),
		cmocka_unit_test(a_patch_that_moves_the_crash_fails),
		cmocka_unit_test(a_branch_from_before_the_bug_gets_no_verdict),
		cmocka_unit_test(a_fix_passes_from_another_repository_and_is_found_once_merged),
	};

	return cmocka_run_group_tests(tests, make_history, NULL);
}
