/* What people may say of a bug, and what follows from it. */
#include "daemon/life/fix.h"
#include "daemon/store/retention_rows.h"
#include "tests/daemon/life_lab.h"

static struct kernel_build *three_bugs(void)
{
	struct kernel_build *build = next_night("next", BUGGY);

	crash(build, "one");
	crash(build, "two");
	crash(build, "three");
	return build;
}

static bool is_needed(const struct kernel_build *build)
{
	struct error err;
	bool needed;

	assert_ok(store_bugs_need_build(the.toy->store, build->identity, 0, &needed, &err), &err);
	return needed;
}

static void crashes_of_a_duplicate_count_towards_the_original(void **state)
{
	struct kernel_build *build = three_bugs();

	set(3, .duplicate_of = 2);
	set(2, .duplicate_of = 1);
	restart();

	struct filing filing = crash(build, "three");

	assert_int_equal(filing.bug, 1);
	assert_string_equal(filing.title, "one");
	assert_int_equal(field_integer(read_bug(1), "crashes"), 4);
	assert_int_equal(number_at(the.bug, "duplicates.0"), 2);
	assert_int_equal(search(build), 1);
	assert_int_equal(search(build), 0);

	set(3, .state = "open");
	assert_int_equal(field_integer(read_bug(1), "crashes"), 2);
	assert_int_equal(json_array_size(json_object_get(read_bug(3), "samples")), 2);
	assert_int_equal(crash(build, "three").bug, 3);
	assert_int_equal(search(build), 3);
}

static void a_duplicate_can_bring_its_original_back(void **state)
{
	three_bugs();
	set(2, .duplicate_of = 1);
	set(1, .state = "fixed", .fix = the.hashes[FIX]);
	assert_false(crash(next_night("next", UNRELATED), "two").is_regression);
	assert_true(crash(next_night("next", REVERT), "two").is_regression);
	assert_string_equal(state_of(1), "regression");
	assert_string_equal(state_of(2), "duplicate");
}

static int64_t reproducer_of(int64_t bug)
{
	struct error err;
	json_auto_t *lives = store_flush(the.toy->store, &err) ? store_get_lives(the.toy->store, bug, &err) : NULL;

	assert_ok(lives, &err);
	return field_integer(json_array_get(lives, 0), "reproducer_of");
}

static void a_duplicate_lends_its_reproducer(void **state)
{
	struct kernel_build *first = first_night(BUGGY), *second = next_night("next", FIX);

	crash(first, "two");
	set(1, .duplicate_of = 2);
	assert_string_equal(due_on(second), "2");
	assert_int_equal(reproducer_of(2), 1);
	assert_int_equal(search(first), 2);
	assert_int_equal(reproducer_of(2), 2);
}

static void an_invalid_bug_is_counted_and_left_alone(void **state)
{
	struct kernel_build *build = three_bugs();

	set(1, .state = "invalid",
	    .note = "\xef\xbb\xbf"
		    "Our own\r\ntest hook.\033[2J\r\n",
	    .author = "ann");
	set(2, .duplicate_of = 1);
	restart();
	assert_true(crash(build, "one").is_invalid);
	assert_true(crash(build, "two").is_invalid);
	assert_false(crash(build, "three").is_invalid);
	assert_int_equal(search(build), 3);
	assert_int_equal(search(build), 0);
	assert_string_equal(history_of(1), "found invalid note");
	assert_string_equal(text_at(the.bug, "history.2.text"), "Our own\ntest hook.\\x1b[2J");
	assert_string_equal(text_at(the.bug, "history.2.author"), "ann");
	assert_int_equal(field_integer(the.bug, "crashes"), 4);
}

static void a_reopened_bug_loses_its_fix(void **state)
{
	first_night(BUGGY);
	set(1, .fix = FIX_TITLE);

	struct kernel_build *build = next_night("next", FIX);

	assert_true(retest(build, 1, ASSAY_QUIET));
	set(1, .state = "open");
	assert_string_equal(state_of(1), "open");
	assert_string_equal(due_on(build), "1");
	assert_true(retest(build, 1, ASSAY_QUIET));
	assert_string_equal(history_of(1), "found fix-named fixed reopened fix-withdrawn stopped");
}

static void only_open_bugs_hold_on_to_builds(void **state)
{
	struct kernel_build *first = first_night(BUGGY), *second = next_night("next", BUGGY);

	assert_false(is_needed(second));
	crash(second, "two");
	set(2, .duplicate_of = 1);
	assert_true(is_needed(first) && is_needed(second));
	set(1, .state = "fixed");
	assert_false(is_needed(first) || is_needed(second));
}

static void a_refused_change_leaves_nothing(void **state)
{
	static const struct {
		int64_t bug;
		struct life_change change;
		const char *error;
	} cases[] = {
		{ 1, { .duplicate_of = 1, .note = "x" }, "of itself" },
		{ 1, { .duplicate_of = 3, .note = "x" }, "bug 3 is itself a duplicate of bug 1" },
		{ 1, { .duplicate_of = 9 }, "there is no bug 9" },
		{ 9, { .note = "x" }, "there is no bug 9" },
		{ 0, { .note = "x" }, "there is no bug 0" },
		{ 1, { .state = "closed", .note = "x" }, "'closed' is not a state" },
		{ 1, { .state = "duplicate" }, "needs the number of its original" },
		{ 3, { .state = "fixed", .duplicate_of = 1 }, "both fixed and a duplicate" },
		{ 1, { .state = "invalid", .fix = "x" }, "an invalid bug has no fix" },
		{ 2, { .fix = "x" }, "name it for bug 1" },
		{ 1, { .state = "fixed", .fix = "a\nb" }, "one line" },
		{ 1, { .state = "fixed", .note = " \r\n" }, "the note is empty" },
		{ 1, { .author = "ann" }, "nothing to set" },
	};

	three_bugs();
	set(2, .duplicate_of = 1);
	set(3, .duplicate_of = 2);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err = { 0 };

		assert_false(life_set(the.triage.life, cases[i].bug, &cases[i].change, &err));
		assert_contains(err.text, cases[i].error);
		assert_int_equal(err.kind, ERROR_INPUT);
	}
	assert_string_equal(state_of(1), "open");
	assert_string_equal(history_of(1), "found");
}

static void a_fix_is_read_as_people_paste_it(void **state)
{
	static const struct {
		const char *text, *commit, *title; /* neither for one that is refused */
	} cases[] = {
		{ " 0123ABCdef\r\n", "0123abcdef", "" },
		{ "0123abcdef01 (\"cam: a (\"b\")\")", "0123abcdef01", "cam: a (\"b\")" },
		{ "Fixes: 0123abc (\"x\")", "0123abc", "x" },
		{ "commit 0123abc", "0123abc", "" },
		{ "commit a check", "", "commit a check" },
		{ "add a check", "", "add a check" },
		{ "--all; $(reboot)", "", "--all; $(reboot)" },
		{ "abc12", NULL, NULL },
		{ "abc12 (\"title\")", NULL, NULL },
		{ " ", NULL, NULL },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err;
		json_auto_t *fix = fix_parse(cases[i].text, &err);

		if (cases[i].commit
			    ? !field_is(fix, "commit", cases[i].commit) || !field_is(fix, "title", cases[i].title)
			    : fix != NULL)
			test_fail("%s: got '%s' and '%s'", cases[i].text, field_text(fix, "commit"),
				  field_text(fix, "title"));
	}
}

static void a_title_finds_a_fix_whose_hash_is_unknown_here(void **state)
{
	first_night(BUGGY);
	set(1, .fix = "0123456789ab (\"" FIX_TITLE "\")");
	assert_true(retest(next_night("next", FIX), 1, ASSAY_QUIET));
	assert_string_equal(state_of(1), "fixed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		life_test(crashes_of_a_duplicate_count_towards_the_original),
		life_test(a_duplicate_can_bring_its_original_back),
		life_test(a_duplicate_lends_its_reproducer),
		life_test(an_invalid_bug_is_counted_and_left_alone),
		life_test(a_reopened_bug_loses_its_fix),
		life_test(only_open_bugs_hold_on_to_builds),
		life_test(a_refused_change_leaves_nothing),
		cmocka_unit_test(a_fix_is_read_as_people_paste_it),
		life_test(a_title_finds_a_fix_whose_hash_is_unknown_here),
	};

	return cmocka_run_group_tests(tests, life_lab_make_history, NULL);
}
