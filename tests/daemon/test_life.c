/* What builds do to a bug's state. */
#include "tests/daemon/life_lab.h"

static struct kernel_build *fix_bug_one(void)
{
	first_night(BUGGY);
	set(1, .fix = the.hashes[FIX]);

	struct kernel_build *build = next_night("next", FIX);

	assert_true(retest(build, 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "fixed");
	return build;
}

static void a_bug_is_fixed_and_a_revert_brings_it_back(void **state)
{
	first_night(BUGGY);
	set(1, .fix = FIX_TITLE);
	assert_true(retest(next_night("next", UNRELATED), 1, ASSAY_FIRES));
	assert_string_equal(state_of(1), "fix-pending");

	assert_true(retest(next_night("next", LATER), 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "fixed");
	assert_string_equal(tonight("fixed"), "1");
	restart();

	struct kernel_build *reverted = next_night("next", REVERT);

	assert_string_equal(due_on(reverted), "1");
	assert_true(life_wants_retest(the.triage.life, 1, reverted));

	struct filing filing = crash(reverted, "one");

	assert_true(filing.is_regression && !filing.is_new);
	assert_true(retest(reverted, 1, ASSAY_FIRES));
	assert_false(crash(reverted, "one").is_regression);
	assert_string_equal(state_of(1), "regression");
	assert_string_equal(tonight("returned"), "1");
	assert_string_equal(tonight("fixed"), "");
	assert_string_equal(history_of(1), "found fix-named fixed regression");
}

static void quiet_alone_is_not_fixed(void **state)
{
	first_night(BUGGY);
	assert_true(retest(next_night("stable", FIX), 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "open");

	assert_true(retest(next_night("next", UNRELATED), 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "stopped");
	assert_string_equal(tonight("stopped"), "1");

	set(1, .fix = the.hashes[FIX]);

	struct kernel_build *lacking = next_night("next", UNRELATED);

	assert_true(retest(lacking, 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "stopped");
	assert_string_equal(tonight("stopped"), "");
	assert_false(crash(lacking, "one").is_regression);
	assert_string_equal(state_of(1), "fix-pending");
	assert_string_equal(history_of(1), "found stopped fix-named resumed eluded");
}

static void a_fix_that_does_not_work_is_said_to_fail(void **state)
{
	first_night(BUGGY);
	set(1, .fix = the.hashes[UNRELATED]);

	struct kernel_build *build = next_night("next", UNRELATED);

	crash(build, "one");
	assert_true(retest(build, 1, ASSAY_FIRES));
	assert_string_equal(state_of(1), "fix-fails");
	assert_string_equal(tonight("fix_fails"), "1");

	/* Neither the same code under a new commit nor another kernel can vouch for it. */
	struct kernel_build *same_code = next_night("next", FIX);

	same_code->identity = build->identity;
	assert_true(retest(same_code, 1, ASSAY_QUIET));
	assert_true(retest(next_night("stable", FIX), 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "fix-fails");

	set(1, .fix = the.hashes[FIX]);
	assert_string_equal(state_of(1), "fix-pending");
	assert_true(retest(next_night("next", LATER), 1, ASSAY_QUIET));
	assert_string_equal(history_of(1), "found fix-named fix-fails fix-named fixed");
}

static void a_build_without_the_fix_is_no_regression(void **state)
{
	fix_bug_one();
	for (int night = 0; night < 2; night++) {
		struct kernel_build *stable = next_night("stable", UNRELATED), *older = next_night("next", BUGGY);

		assert_false(life_wants_retest(the.triage.life, 1, stable));
		assert_false(crash(stable, "one").is_regression);
		assert_false(crash(older, "one").is_regression);
	}
	assert_false(crash(next_night("vendor", PREBUILT), "one").is_regression);
	assert_string_equal(state_of(1), "fixed");
	assert_string_equal(history_of(1), "found fix-named fixed lacks-fix lacks-fix lacks-fix");
	assert_true(crash(next_night("stable", LATER), "one").is_regression);
}

static void a_crash_after_a_quiet_retest_undoes_it(void **state)
{
	struct kernel_build *build = fix_bug_one();
	const struct crash damaged = { .title = (char *)"one", .kind = "BUG", .text = (char *)"", .corrupted = true };

	assert_false(file_crash(build, &damaged).is_regression);
	assert_string_equal(state_of(1), "fixed");
	the.retested = 1;
	assert_true(file_crash(build, &damaged).is_regression);
	assert_string_equal(tonight("fixed"), "");
	assert_string_equal(tonight("returned"), "1");
}

static void a_branch_that_drops_the_fix_has_a_regression(void **state)
{
	fix_bug_one();
	assert_false(crash(next_night("stable", REBASED), "one").is_regression);

	struct kernel_build *rebased = next_night("next", REBASED);

	assert_true(life_wants_retest(the.triage.life, 1, rebased));
	assert_true(crash(rebased, "one").is_regression);
}

static void a_reproducer_that_the_bug_eludes_closes_nothing(void **state)
{
	crash(fix_bug_one(), "one");
	assert_true(retest(next_night("next", LATER), 1, ASSAY_QUIET));
	assert_string_equal(history_of(1), "found fix-named fixed regression eluded");
	assert_true(retest(next_night("next", REVERT), 1, ASSAY_FIRES));
	assert_true(retest(next_night("next", REVERT), 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "fixed");
}

static void a_kernel_that_never_had_the_bug_closes_nothing(void **state)
{
	first_night(BUGGY);
	set(1, .fix = FIX_TITLE);

	struct kernel_build *stable = next_night("stable", FIX);

	assert_true(retest(stable, 1, ASSAY_UNABLE));
	assert_string_equal(due_on(stable), "1");
	assert_true(retest(stable, 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "fix-pending");
}

static void falling_back_to_an_older_build_closes_no_regression(void **state)
{
	struct kernel_build *good = fix_bug_one();

	assert_true(retest(next_night("next", REVERT), 1, ASSAY_FIRES));
	assert_string_equal(due_on(good), "1");
	assert_true(retest(good, 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "regression");
	assert_true(retest(next_night("next", REVERT), 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "fixed");
}

static void without_commits_a_person_says_that_it_is_fixed(void **state)
{
	struct kernel_build *old = first_night(PREBUILT), *mended = next_night("next", PREBUILT);

	set(1, .fix = FIX_TITLE);
	assert_true(retest(mended, 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "stopped");
	assert_contains(text_at(the.bug, "history.2.text"), "the build has no commits");

	set(1, .state = "fixed");
	assert_false(crash(old, "one").is_regression);
	assert_true(life_wants_retest(the.triage.life, 1, mended));
	assert_true(crash(next_night("next", PREBUILT), "one").is_regression);
}

static void without_a_reproducer_a_person_says_so_too(void **state)
{
	crash(next_night("next", BUGGY), "one");
	set(1, .fix = FIX_TITLE);

	struct kernel_build *build = next_night("next", FIX);

	assert_string_equal(due_on(build), "");
	assert_string_equal(state_of(1), "fix-pending");
	set(1, .state = "fixed");
	assert_false(crash(next_night("next", UNRELATED), "one").is_regression);
	assert_true(crash(build, "one").is_regression);
}

static void a_working_tree_changes_no_state(void **state)
{
	fix_bug_one();

	struct kernel_build *tree = next_night("next", REVERT);

	tree->trial = true;
	assert_string_equal(due_on(tree), "");
	assert_true(crash(tree, "one").is_regression);
	assert_false(retest(tree, 1, ASSAY_FIRES));
	assert_string_equal(history_of(1), "found fix-named fixed");
	assert_string_equal(state_of(1), "fixed");
}

static void a_bug_of_a_working_tree_is_new_until_the_lab_has_it(void **state)
{
	struct kernel_build *nightly = next_night("next", BUGGY), *tree = next_night("next", BUGGY);

	tree->trial = true;
	crash(nightly, "one");
	assert_false(crash(tree, "one").is_new);
	assert_true(crash(tree, "two").is_new);
	restart();
	assert_true(crash(tree, "two").is_new);
	assert_string_equal(history_of(2), "found-in-tree");

	assert_int_equal(search(tree), 2);
	assert_int_equal(search(tree), 0);
	assert_int_equal(search(nightly), 1);

	assert_true(crash(nightly, "two").is_new);
	assert_false(crash(nightly, "two").is_new);
	assert_string_equal(history_of(2), "found-in-tree found");
}

static void retests_are_due_once_a_build_and_carried_over(void **state)
{
	struct kernel_build *first = first_night(BUGGY);

	for (const char *const *title = (const char *const[]){ "two", "three", "four", NULL }; *title; title++) {
		int64_t bug = crash(first, *title).bug;

		assert_int_equal(search(first), bug);
	}
	assert_string_equal(due_on(first), "");
	set(4, .state = "invalid");

	struct kernel_build *second = next_night("next", UNRELATED);

	assert_string_equal(due_on(second), "1 2 3");
	assert_true(retest(second, 1, ASSAY_OTHER));
	assert_false(retest(second, 2, ASSAY_LAB_FAULT));
	assert_false(retest(second, 3, ASSAY_INTERRUPTED));
	restart();
	assert_string_equal(state_of(1), "open");
	assert_string_equal(due_on(second), "2 3");
	assert_string_equal(due_on(next_night("next", FIX)), "2 3 1");
	set(1, .fix = the.hashes[UNRELATED]);
	assert_string_equal(due_on(second), "1 2 3");
}

static void a_history_that_cannot_be_read_fixes_nothing(void **state)
{
	first_night(BUGGY);
	set(1, .fix = FIX_TITLE);

	struct kernel_build *build = next_night("next", FIX);
	struct build_part lost = build->parts[0];

	lost.repository = test_path("gone");
	build->parts = &lost;
	assert_false(retest(build, 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "fix-pending");
	assert_string_equal(due_on(build), "1");
}

static void news_has_rising_ids_across_a_restart(void **state)
{
	struct error err;

	fix_bug_one();

	json_auto_t *before = store_get_events(the.toy->store, 0, 100, &err);

	restart();
	crash(next_night("next", REVERT), "one");
	crash(next_night("next", REVERT), "two");

	json_auto_t *after = store_get_events(the.toy->store, (int64_t)number_at(before, "2.id"), 100, &err);

	assert_string_equal(listed(before, "event"), "found fix-named fixed");
	assert_string_equal(listed(after, "event"), "regression found");
	assert_string_equal(listed(after, "title"), "one two");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		life_test(a_bug_is_fixed_and_a_revert_brings_it_back),
		life_test(quiet_alone_is_not_fixed),
		life_test(a_fix_that_does_not_work_is_said_to_fail),
		life_test(a_build_without_the_fix_is_no_regression),
		life_test(a_crash_after_a_quiet_retest_undoes_it),
		life_test(a_branch_that_drops_the_fix_has_a_regression),
		life_test(a_reproducer_that_the_bug_eludes_closes_nothing),
		life_test(a_kernel_that_never_had_the_bug_closes_nothing),
		life_test(falling_back_to_an_older_build_closes_no_regression),
		life_test(without_commits_a_person_says_that_it_is_fixed),
		life_test(without_a_reproducer_a_person_says_so_too),
		life_test(a_working_tree_changes_no_state),
		life_test(a_bug_of_a_working_tree_is_new_until_the_lab_has_it),
		life_test(retests_are_due_once_a_build_and_carried_over),
		life_test(a_history_that_cannot_be_read_fixes_nothing),
		life_test(news_has_rising_ids_across_a_restart),
	};

	return cmocka_run_group_tests(tests, life_lab_make_history, NULL);
}
