/* The `board` commands that switch, deploy, test and hold, with a daemon and without one. */
#include "tests/support/mock_lab.h"

#include <signal.h>

#define PAIR "@a\n@b\n[campaign night]\nkernels = k\nboards = tag:mock\n"

static void assert_ends(struct outcome outcome, int status, const char *text)
{
	assert_contains(status < 2 ? outcome.out : outcome.err, text);
	assert_int_equal(outcome.status, status);
}

static void check_switching(struct mock_lab *lab)
{
	assert_string_equal(mock_lab_run(lab, NULL, "board", "power", "a", "status").out, "off\n");
	assert_string_equal(mock_lab_moves(lab, "a"), "");
	assert_string_equal(mock_lab_run(lab, NULL, "board", "power", "a", "on").out, "on\n");
	assert_string_equal(mock_lab_run(lab, NULL, "board", "power", "a", "cycle").out, "on\n");
	assert_ends(mock_lab_run(lab, NULL, "board", "power", "a", "off", "--json"), 0, "\"power\": \"off\"");
	assert_ends(mock_lab_run(lab, NULL, "board", "power", "a", "reset"), 3, "board a: ");
	assert_string_equal(mock_lab_moves(lab, "a"), "on\noff\non\noff\n");
	assert_string_equal(mock_lab_moves(lab, "b"), "");
}

static void a_lab_of_its_own_touches_only_the_board_named(void **state)
{
	struct mock_lab lab = mock_lab_new("own");

	mock_lab_write(&lab, PAIR);
	assert_ends(mock_lab_run(&lab, NULL, "board", "list"), 0, "a      arm64  mock  idle");
	assert_ends(mock_lab_run(&lab, NULL, "board", "hold", "b", "--reason", "x", "--for", "1h"), 0, "b is held");
	assert_ends(mock_lab_run(&lab, NULL, "board", "list"), 0, "b      arm64  mock  held");
	check_switching(&lab);
	assert_string_equal(mock_lab_openings(&lab, "b"), "");
}

static void a_daemon_does_the_switching_when_there_is_one(void **state)
{
	struct mock_lab lab = mock_lab_new("daemon");

	mock_lab_write(&lab, PAIR);
	mock_lab_start(&lab);
	check_switching(&lab);
	assert_contains(mock_lab_stop(&lab), "board a: power cycle");
	assert_string_equal(mock_lab_openings(&lab, "a"), "open\n");
}

static void a_fuzzing_board_must_be_held_first(void **state)
{
	struct mock_lab lab = mock_lab_new("held");

	mock_lab_write(&lab, PAIR);
	mock_lab_start(&lab);
	struct background run = mock_lab_background(&lab, "campaign", "run", "night");

	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");
	assert_ends(mock_lab_run(&lab, NULL, "board", "power", "a", "off"), 3, "hold it first");
	assert_ends(mock_lab_run(&lab, NULL, "board", "deploy", "a"), 3, "hold it first");
	assert_ends(mock_lab_run(&lab, NULL, "board", "test", "a"), 3, "hold it first");
	assert_ends(mock_lab_run(&lab, "reboot\n", "board", "console", "a"), 3, "hold it first");
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "power", "a", "status").status, 0);

	assert_ends(mock_lab_run(&lab, NULL, "board", "hold", "a", "--holder", "kim", "--reason", "<b>\033[2J", "--for",
				 "1h"),
		    0, "a is held by kim until 2");
	assert_ends(mock_lab_run(&lab, NULL, "board", "power", "a", "off"), 0, "off");
	assert_ends(mock_lab_run(&lab, NULL, "status"), 0, ": <b>\\x1b[2J\n");
	assert_ends(mock_lab_run(&lab, NULL, "board", "hold", "a", "--holder", "lee", "--reason", "x", "--for", "1h"),
		    3, "held by kim");
	mock_lab_expect(&lab, "campaigns.0.boards.0.state", "\"held\"");

	assert_ends(mock_lab_run(&lab, NULL, "board", "release", "a"), 0, "goes back to its campaign");
	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");
	assert_ends(mock_lab_run(&lab, NULL, "board", "hold", "a", "--reason", "x", "--for", "2s"), 0, "a is held");
	await_text(lab.daemon.err_path, "has expired");
	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");
	assert_int_equal(background_finish(&run, SIGINT).status, 0);
	mock_lab_stop(&lab);
	assert_string_equal(mock_lab_moves(&lab, "b"), "off\non\n");
}

static void a_hold_survives_a_kill_and_explains_an_empty_night(void **state)
{
	struct mock_lab lab = mock_lab_new("kept");

	mock_lab_write(&lab, PAIR);
	mock_lab_start(&lab);
	assert_ends(mock_lab_run(&lab, NULL, "board", "hold", "a", "--holder", "kim", "--reason", "x", "--for", "2d"),
		    0, "kim");
	background_finish(&lab.daemon, SIGKILL);

	json_auto_t *list = outcome_json(mock_lab_run(&lab, NULL, "board", "list", "--json"));
	struct outcome night = mock_lab_run(&lab, NULL, "campaign", "run", "night", "--duration", "1s");

	assert_true(number_at(list, "boards.0.hold.until") - number_at(list, "boards.0.hold.since") == 2 * 86400);
	assert_ends(night, 3, "ran no program before the time was up; board a was held by kim; board b was ");
	assert_string_equal(mock_lab_moves(&lab, "a"), "");
}

static void a_long_operation_blocks_only_its_board_and_can_be_stopped(void **state)
{
	struct mock_lab lab = mock_lab_new("long");

	mock_lab_write(&lab, PAIR);
	mock_lab_start(&lab);
	struct background deploy = mock_lab_background(&lab, "board", "deploy", "a");

	mock_lab_expect(&lab, "boards.0.operation.kind", "\"deploy\"");
	assert_ends(mock_lab_run(&lab, NULL, "board", "power", "a", "off"), 3, "busy with operation 1 (deploy)");
	assert_ends(mock_lab_run(&lab, NULL, "board", "power", "b", "on"), 0, "on");
	assert_ends(background_finish(&deploy, SIGINT), 3, "deploy stopped");

	deploy = mock_lab_background(&lab, "board", "test", "a", "k");
	mock_lab_expect(&lab, "boards.0.operation.kind", "\"test\"");
	mock_lab_stop(&lab);
	assert_ends(background_finish(&deploy, 0), 3, "cannot reach the daemon");
}

static void a_failed_check_exits_1_and_says_what_to_fix(void **state)
{
	struct mock_lab lab = mock_lab_new("check");

	mock_lab_write(&lab,
		       "[board a]\ntemplate = mock\npower.on = false\npower.off = false\nconsole.command = cat\n");
	struct outcome text = mock_lab_run(&lab, NULL, "board", "test", "a");
	struct outcome json = mock_lab_run(&lab, NULL, "board", "test", "a", "--json");
	json_auto_t *test = outcome_json(json);

	assert_ends(text, 1, "FAILED  power ");
	assert_contains(text.out, "to fix: ");
	assert_contains(text.out, "a is not ready to fuzz k");
	assert_int_equal(json.status, 1);
	assert_string_equal(text_at(test, "steps.0.result"), "failed");
	assert_ends(mock_lab_run(&lab, NULL, "board", "deploy", "a"), 3, "deploy failed: board a: ");
}

static void bad_usage_exits_2_and_moves_nothing(void **state)
{
	static const struct {
		const char *words[6], *message;
	} cases[] = {
		{ { "power", "aa", "on" }, "the nearest is 'a'" },
		{ { "power", "a/b", "on" }, "not a board's name" },
		{ { "power", "a", "onn" }, "not 'onn'" },
		{ { "deploy", "a" }, "could run: k, other" },
		{ { "deploy", "a", "othre" }, "the nearest is 'other'" },
		{ { "deploy", "a", "other" }, "no-such-image" },
		{ { "test", "a", "pc" }, "kernel pc is for x86_64" },
		{ { "hold", "a", "--for", "1h" }, "needs --reason" },
		{ { "hold", "a", "--for", "1", "--reason", "x" }, "needs a unit" },
		{ { "hold", "a", "--for", "400d", "--reason", "x" }, "between 1s and 366d" },
		{ { "hold", "a", "--for", "1h", "--reason", "" }, "'reason' must be text" },
		{ { "console", "a", "--linger", "soon" }, "--linger" },
	};
	struct mock_lab lab = mock_lab_new("usage");

	mock_lab_write(
		&lab,
		"@a\n[kernel other]\narch = arm64\nimage = no-such-image\n[kernel pc]\narch = x86_64\nimage = x\n");
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *const *w = cases[i].words;

		assert_ends(run_labfuzz(NULL, "board", w[0], "-c", lab.conf, w[1], w[2], w[3], w[4], w[5]), 2,
			    cases[i].message);
	}
	assert_string_equal(mock_lab_moves(&lab, "a"), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lab_of_its_own_touches_only_the_board_named),
		cmocka_unit_test(a_daemon_does_the_switching_when_there_is_one),
		cmocka_unit_test(a_fuzzing_board_must_be_held_first),
		cmocka_unit_test(a_hold_survives_a_kill_and_explains_an_empty_night),
		cmocka_unit_test(a_long_operation_blocks_only_its_board_and_can_be_stopped),
		cmocka_unit_test(a_failed_check_exits_1_and_says_what_to_fix),
		cmocka_unit_test(bad_usage_exits_2_and_moves_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
