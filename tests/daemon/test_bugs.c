#include "daemon/triage/bugs.h"
#include "tests/support/test.h"
#include "tests/support/toy.h"

static void bugs_closep(struct bugs **bugs)
{
	bugs_close(*bugs);
}

static struct bugs *open_bugs(struct toy *toy)
{
	struct error err;
	struct bugs *bugs = bugs_open(toy->store, toy->dir, &err);

	assert_ok(bugs, &err);
	return bugs;
}

static struct filing file_crash(struct bugs *bugs, const char *title, bool corrupted, const char *board)
{
	static const char console[] = "boot\r\n\033[2J\xff\r\n";
	const struct crash crash = {
		.title = (char *)title, .kind = "BUG", .corrupted = corrupted, .text = (char *)"x\n"
	};
	const struct incident incident = { .crash = &crash, .console = console, .console_len = sizeof(console) - 1 };
	struct filing filing;

	assert_true(
		bugs_file(bugs, &incident, &(struct scene){ .board = board, .kernel = "k", .identity = "i" }, &filing));
	return filing;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void one_title_is_one_bug_across_restarts(void **state)
{
	const char *title = "BUG in \"it's\"; DROP TABLE bugs";
	struct toy *toy = *state;
	SCOPED(bugs_closep) struct bugs *bugs = open_bugs(toy);
	struct error err;

	assert_true(file_crash(bugs, title, false, "a").is_new);
	assert_int_equal(file_crash(bugs, "another", false, "a").bug, 2);
	bugs_close(bugs);
	toy_reopen(toy, "first");
	bugs = open_bugs(toy);

	struct filing again = file_crash(bugs, title, false, "b");
	json_auto_t *bug = store_get_bug(toy->store, again.bug, &err);

	assert_false(again.is_new);
	assert_int_equal(bugs_count(bugs), 2);
	assert_ok(bug, &err);
	assert_string_equal(text_of(bug, "title"), title);
	assert_int_equal(json_integer_value(json_object_get(bug, "crashes")), 2);
	assert_string_equal(text_of(json_array_get(json_object_get(bug, "samples"), 0), "log"),
			    "boot\n\\x1b[2J\\xff\n");
}

static void the_first_and_latest_samples_are_kept(void **state)
{
	struct toy *toy = *state;
	SCOPED(bugs_closep) struct bugs *bugs = open_bugs(toy);
	SCOPED(buf_free) struct buf kept = { 0 };
	struct error err;
	json_t *sample;
	size_t i;

	for (char board[] = "a"; board[0] <= 'l'; board[0]++)
		file_crash(bugs, "title", false, board);

	json_auto_t *bug = store_get_bug(toy->store, 1, &err);

	json_array_foreach(json_object_get(bug, "samples"), i, sample)
		buf_puts(&kept, text_of(sample, "board"));
	assert_string_equal(buf_str(&kept), "lkjihcba");
	assert_int_equal(json_integer_value(json_object_get(bug, "crashes")), 12);
}

static void a_damaged_report_joins_a_bug_but_founds_none(void **state)
{
	SCOPED(bugs_closep) struct bugs *bugs = open_bugs(*state);

	file_crash(bugs, "known", false, "a");
	assert_string_equal(file_crash(bugs, "known", true, "a").title, "known");
	assert_string_equal(file_crash(bugs, "knwn", true, "a").title, "corrupted report");
}

static int64_t file_as(struct bugs *bugs, struct crash crash)
{
	const struct scene scene = { .board = "a", .kernel = "k", .identity = "i" };
	struct filing filing = { 0 };

	crash.kind = "BUG";
	crash.text = (char *)"x\n";
	return bugs_file(bugs, &(struct incident){ .crash = &crash }, &scene, &filing) ? filing.bug : 0;
}

#define TITLED(text) .title = (char *)(text)
#define LIST(...) \
	{ \
		(char **)(const char *[]){ __VA_ARGS__ }, ARRAY_LEN(((const char *[]){ __VA_ARGS__ })) \
	}

static void alternative_titles_and_stacks_join_crashes_across_restarts(void **state)
{
	const struct crash kasan = { TITLED("KASAN: wild Read in cam_read"),
				     .alt_titles = LIST("bad-access in cam_read"),
				     .frames = LIST("cam_read", "cam_fetch", "cam_dispatch", "cam_ioctl") };
	const struct crash oops = { TITLED("Oops in cam_read"), .alt_titles = LIST("bad-access in cam_read") };
	const struct crash torn = { TITLED("KASAN: wi"), .corrupted = true,
				    .frames = LIST("cam_read", "cam_fetch", "cam_dispatch") };
	struct toy *toy = *state;
	SCOPED(bugs_closep) struct bugs *bugs = open_bugs(toy);
	struct error err;

	assert_int_equal(file_as(bugs, kasan), 1);
	bugs_close(bugs);
	toy_reopen(toy, "first");
	bugs = open_bugs(toy);
	assert_int_equal(bugs_match(bugs, &(struct incident){ .crash = &oops }), 1);
	assert_int_equal(file_as(bugs, oops), 1);
	assert_int_equal(file_as(bugs, torn), 1);
	assert_int_equal(file_as(bugs, (struct crash){ TITLED("WARNING in cam_read"), .frames = kasan.frames }), 2);

	json_auto_t *bug = store_get_bug(toy->store, 1, &err);
	SCOPED(freep) char *titles = json_dumps(json_object_get(bug, "alt_titles"), 0);

	assert_string_equal(titles, "[\"bad-access in cam_read\", \"Oops in cam_read\"]");
}

static void ignored_titles_are_not_filed(void **state)
{
	SCOPED(bugs_closep) struct bugs *bugs = open_bugs(*state);

	bugs_set_ignored(bugs, (const char *const[]){ "WARNING in cam_*", "BUG in f [cam]", "bad-access in g", NULL });
	assert_int_equal(file_as(bugs, (struct crash){ TITLED("WARNING in cam_read") }), 0);
	assert_int_equal(file_as(bugs, (struct crash){ TITLED("BUG in f [cam]") }), 0);
	assert_int_equal(file_as(bugs, (struct crash){ TITLED("Oops in g"), .alt_titles = LIST("bad-access in g") }),
			 0);
	assert_int_equal(file_as(bugs, (struct crash){ TITLED("WARNING in mic_read") }), 1);
}

static void only_the_kernels_faults_are_filed(void **state)
{
	static const char *const titles[] = {
		[VERDICT_SILENT] = "no output from test machine",
		[VERDICT_RESET] = "unexpected kernel reboot",
		[VERDICT_STUCK] = "test machine is not executing programs",
		[VERDICT_LAB_FAULT] = NULL,
	};
	const struct scene scene = { .board = "a", .kernel = "k", .identity = "i" };
	SCOPED(bugs_closep) struct bugs *bugs = open_bugs(*state);

	for (size_t verdict = VERDICT_SILENT; verdict < ARRAY_LEN(titles); verdict++) {
		struct filing filing;
		bool filed =
			bugs_file(bugs, &(struct incident){ .verdict = verdict, .detail = "why" }, &scene, &filing);

		assert_int_equal(filed, titles[verdict] != NULL);
		if (filed)
			assert_string_equal(filing.title, titles[verdict]);
	}
	assert_int_equal(bugs_count(bugs), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(one_title_is_one_bug_across_restarts),
		toy_test(the_first_and_latest_samples_are_kept),
		toy_test(a_damaged_report_joins_a_bug_but_founds_none),
		toy_test(alternative_titles_and_stacks_join_crashes_across_restarts),
		toy_test(ignored_titles_are_not_filed),
		toy_test(only_the_kernels_faults_are_filed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
