/* A person borrows a fuzzing guest, and the lab grows around it. */
#include "tests/support/demo.h"
#include "tests/support/mock_lab.h"

#include <signal.h>

#define GUEST "template = emulated\ntags = guests\n"

static void write_lab(const struct mock_lab *lab, const char *more)
{
	SCOPED(freep)
	char *text = xasprintf("[template emulated]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n"
			       "[kernel demo]\narch = x86_64\nimage = %s\nroot = %s\n"
			       "[campaign night]\nkernels = demo\nboards = tag:guests\n[board a]\n" GUEST "%s",
			       demo_kernel(ARCH_X86_64), demo_root(ARCH_X86_64), more);

	mock_lab_write(lab, text);
}

static double programs_to_beat;

static bool first_runs(const json_t *status)
{
	return strcmp(text_at(status, "boards.0.state"), "running") == 0 &&
	       number_at(status, "boards.0.programs") > programs_to_beat;
}

static bool both_run(const json_t *status)
{
	return first_runs(status) && number_at(status, "boards.1.programs") > 0;
}

static void use_by_hand(struct mock_lab *lab)
{
	struct outcome deployed = mock_lab_run(lab, NULL, "board", "deploy", "a");

	if (deployed.status)
		test_fail("%s", deployed.err);
	assert_contains(deployed.out, "a runs demo");
	assert_string_equal(mock_lab_run(lab, NULL, "board", "power", "a", "status").out, "on\n");

	struct background viewer = mock_lab_background(lab, "board", "console", "a", "--watch", "--back", "4096");

	assert_int_equal(
		mock_lab_run(lab, "\necho sum=$((40 + 2))\n", "board", "console", "a", "--linger", "0s").status, 0);
	await_text(viewer.out_path, "sum=42");
	assert_int_equal(background_finish(&viewer, SIGINT).status, 0);
}

static void a_new_board_disturbs_nothing_and_a_held_one_rejoins(void **state)
{
	struct mock_lab lab = mock_lab_new("lab");

	write_lab(&lab, "");
	lab.daemon = mock_lab_background(&lab, "campaign", "run", "night");
	json_auto_t *alone = background_await(&lab.daemon, lab.state_dir, first_runs);

	write_lab(&lab, "[board b]\n" GUEST);
	json_auto_t *reloaded = mock_lab_reload(&lab);

	programs_to_beat = number_at(reloaded, "boards.0.programs");
	json_decref(background_await(&lab.daemon, lab.state_dir, first_runs));

	json_auto_t *held = outcome_json(
		mock_lab_run(&lab, NULL, "board", "hold", "a", "--reason", "a look", "--for", "1h", "--json"));

	assert_string_equal(text_at(held, "state"), "held");
	assert_true(number_at(held, "boots") == number_at(alone, "boards.0.boots"));
	assert_true(number_at(held, "programs") > programs_to_beat);
	use_by_hand(&lab);

	json_auto_t *released = outcome_json(mock_lab_run(&lab, NULL, "board", "release", "a", "--json"));

	programs_to_beat = number_at(held, "programs");
	json_auto_t *back = background_await(&lab.daemon, lab.state_dir, both_run);

	assert_true(number_at(released, "programs") == programs_to_beat);
	assert_true(number_at(back, "boards.0.boots") == number_at(held, "boots") + 1);
	assert_int_equal(background_finish(&lab.daemon, SIGINT).status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_new_board_disturbs_nothing_and_a_held_one_rejoins) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
