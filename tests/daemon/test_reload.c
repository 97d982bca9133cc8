/* SIGHUP, as seen from the boards' switches and consoles. */
#include "tests/support/mock_lab.h"

#include <signal.h>

#define NIGHT "[campaign night]\nkernels = k\nboards = tag:mock\n"
#define BOOTING "\"booting\""

static void await_moves(const struct mock_lab *lab, const char *board, const char *moves)
{
	SCOPED(freep) char *name = xasprintf("%s/%s.moves", lab->name, board);

	await_text(test_path(name), moves);
}

static void boards_come_go_and_change_in_a_running_campaign(void **state)
{
	struct mock_lab lab = mock_lab_new("running");

	mock_lab_write(&lab, "@same\n@changed\n@gone\n@untagged\n" NIGHT);
	lab.daemon = mock_lab_background(&lab, "campaign", "run", "night", "--json");
	mock_lab_expect(&lab, "boards.1.state", BOOTING);
	await_moves(&lab, "changed", "on\n");
	mock_lab_expect(&lab, "boards.0.state", BOOTING);
	await_moves(&lab, "same", "on\n");

	mock_lab_write(&lab, NIGHT "@new\n@same\nboot-timeout = 1800s # as before\ntags = mock extra\n"
				   "@changed\nboot-timeout = 20m\n@untagged\ntags = other\n");
	json_auto_t *status = mock_lab_reload(&lab);

	assert_true(json_is_true(json_at(status, "reload.applied")));
	assert_int_equal(json_array_size(json_at(status, "boards")), 4);
	assert_string_equal(text_at(status, "boards.1.tags.1"), "extra");
	assert_string_equal(text_at(status, "campaigns.0.boards.2.state"), "left");
	assert_true(json_is_null(json_at(status, "boards.3.campaign")));
	mock_lab_expect(&lab, "boards.0.state", BOOTING);
	await_moves(&lab, "changed", "off\non\noff\non\n");
	assert_string_equal(mock_lab_openings(&lab, "changed"), "open\nopen\n");
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "power", "gone", "on").status, 2);

	mock_lab_write(&lab, "@same\n@changed\n@gone\n" NIGHT);
	json_decref(mock_lab_reload(&lab));
	mock_lab_expect(&lab, "campaigns.0.boards.2.state", BOOTING);

	struct outcome ended = background_finish(&lab.daemon, SIGINT);
	json_auto_t *summary = outcome_json(ended);

	assert_int_equal(ended.status, 0);
	assert_int_equal(json_array_size(json_at(summary, "boards")), 5);
	assert_contains(ended.err, "board changed: restarting, since boot-timeout has changed");
	assert_string_equal(mock_lab_moves(&lab, "same"), "off\non\n");
	assert_string_equal(mock_lab_openings(&lab, "same"), "open\n");
	assert_string_equal(mock_lab_openings(&lab, "untagged"), "open\n");
}

static void a_bad_file_leaves_the_old_settings_in_force(void **state)
{
	struct mock_lab lab = mock_lab_new("bad");

	mock_lab_write(&lab, "@a\n");
	mock_lab_start(&lab);
	mock_lab_write(&lab, "@b\nboot-timeuot = 1m\n[kernel]\n");
	json_auto_t *refused = mock_lab_reload(&lab);
	struct outcome text = run_labfuzz(NULL, "status", "--state", lab.state_dir);

	assert_string_equal(text_at(refused, "boards.0.name"), "a");
	assert_int_equal(json_array_size(json_at(refused, "reload.errors")), 2);
	assert_contains(text.out, "the old settings are in force");
	assert_contains(text.out, "the nearest is 'boot-timeout'");
	assert_string_equal(run_labfuzz(NULL, "board", "power", "a", "on", "--state", lab.state_dir).out, "on\n");

	mock_lab_write(&lab, "descriptions = elsewhere\n@a\n@b\n");
	json_auto_t *mended = mock_lab_reload(&lab);

	assert_int_equal(json_array_size(json_at(mended, "reload.errors")), 0);
	assert_contains(text_at(mended, "reload.warnings.0"), "descriptions has changed, which takes a restart");
	assert_string_equal(text_at(mended, "boards.1.name"), "b");
	assert_contains(mock_lab_stop(&lab), "unknown key 'boot-timeuot'");
	assert_string_equal(mock_lab_moves(&lab, "a"), "on\n");
	assert_string_equal(mock_lab_moves(&lab, "b"), "");
}

static void a_changed_board_keeps_its_hold_and_ends_its_operation(void **state)
{
	struct mock_lab lab = mock_lab_new("busy");

	mock_lab_write(&lab, "@a\n");
	mock_lab_start(&lab);
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "hold", "a", "--reason", "x", "--for", "1h").status, 0);

	struct background deploy = mock_lab_background(&lab, "board", "deploy", "a");

	mock_lab_expect(&lab, "boards.0.operation.kind", "\"deploy\"");
	mock_lab_write(&lab, "@a\nboot-timeout = 20m\n");
	json_auto_t *status = mock_lab_reload(&lab);
	struct outcome ended = background_finish(&deploy, 0);

	assert_int_equal(ended.status, 3);
	assert_contains(ended.err, "a reload");
	assert_string_equal(text_at(status, "boards.0.state"), "held");
	mock_lab_stop(&lab);
}

static void a_board_moves_between_campaigns_but_is_never_in_two(void **state)
{
	struct mock_lab lab = mock_lab_new("move");

	mock_lab_write(
		&lab,
		"@a\n@b\n@c\n[campaign one]\nkernels = k\nboards = a\n[campaign two]\nkernels = k\nboards = b c\n");
	mock_lab_start(&lab);
	struct background one = mock_lab_background(&lab, "campaign", "run", "one");

	mock_lab_expect(&lab, "boards.0.campaign", "1");
	struct background two = mock_lab_background(&lab, "campaign", "run", "two");

	mock_lab_expect(&lab, "boards.2.state", BOOTING);
	mock_lab_write(
		&lab,
		"@a\n@b\n@c\n[campaign one]\nkernels = k\nboards = a b c\n[campaign two]\nkernels = k\nboards = b\n");
	json_auto_t *status = mock_lab_reload(&lab);

	assert_true(number_at(status, "boards.1.campaign") == 2);
	assert_true(number_at(status, "boards.2.campaign") == 1);
	mock_lab_expect(&lab, "campaigns.0.boards.1.state", BOOTING);
	assert_int_equal(background_finish(&two, SIGINT).status, 0);
	mock_lab_expect(&lab, "boards.1.campaign", "1");
	assert_int_equal(background_finish(&one, SIGINT).status, 0);
	mock_lab_stop(&lab);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(boards_come_go_and_change_in_a_running_campaign),
		cmocka_unit_test(a_bad_file_leaves_the_old_settings_in_force),
		cmocka_unit_test(a_changed_board_keeps_its_hold_and_ends_its_operation),
		cmocka_unit_test(a_board_moves_between_campaigns_but_is_never_in_two),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
