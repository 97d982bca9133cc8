/* `campaign run` as cron would use it, with and without a daemon. */
#include "tests/support/background.h"
#include "tests/support/demo.h"

#include <signal.h>

static const char *config_path, *state_dir;

static int write_config(void **state)
{
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:0\n"
			       "[template emulated]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n"
			       "[board a]\ntemplate = emulated\n"
			       "[board b]\ntemplate = emulated\n"
			       "[board broken]\ntemplate = emulated\nqemu.args = -device no-such-device\n"
			       "[kernel demo]\narch = x86_64\nimage = %s\nroot = %s\n"
			       "[kernel absent]\narch = x86_64\nimage = no-such-image\n"
			       "[campaign pair]\nkernels = demo\nboards = a b broken\n"
			       "[campaign short]\nkernels = demo\nboards = a\nminimum = 1h\n"
			       "[campaign hopeless]\nkernels = demo\nboards = broken\n"
			       "[campaign unbuilt]\nkernels = absent\nboards = a\n",
			       demo_kernel(ARCH_X86_64), demo_root(ARCH_X86_64));

	config_path = test_write("lab.conf", text);
	state_dir = test_path("state");
	return 0;
}

static bool answers(const json_t *status)
{
	return json_is_array(json_at(status, "boards"));
}

static bool first_board_runs(const json_t *status)
{
	return number_at(status, "boards.0.programs") > 0;
}

static bool pair_has_a_corpus(const json_t *status)
{
	return first_board_runs(status) && number_at(status, "boards.1.programs") > 0 &&
	       number_at(status, "campaigns.0.corpus") >= 20;
}

static bool second_run_is_queued(const json_t *status)
{
	return json_is_string(json_at(status, "campaigns.1.waiting_for"));
}

static void boards_of_one_kernel_share_a_corpus_beside_a_broken_board(void **state)
{
	struct background daemon = background_labfuzz("daemon", "-c", config_path);

	json_decref(background_await(&daemon, state_dir, answers));

	struct background client = background_labfuzz("campaign", "run", "pair", "-c", config_path, "--json");

	json_decref(background_await(&client, state_dir, pair_has_a_corpus));

	struct outcome again = run_labfuzz(NULL, "campaign", "run", "pair", "-c", config_path);
	struct outcome overlapping = run_labfuzz(NULL, "campaign", "start", "short", "-c", config_path);

	json_decref(background_await(&client, state_dir, second_run_is_queued));

	struct outcome withdrawn = run_labfuzz(NULL, "campaign", "stop", "short", "--json", "-c", config_path);
	struct outcome stopped = background_finish(&client, SIGINT);
	json_auto_t *summary = outcome_json(stopped);

	assert_int_equal(again.status, 3);
	assert_contains(again.err, "already running");
	assert_int_equal(overlapping.status, 0);
	assert_contains(withdrawn.out, "waiting for board a, which campaign pair (run 1) has");

	assert_int_equal(stopped.status, json_array_size(json_at(summary, "bugs")) > 0);
	assert_string_equal(text_at(summary, "state"), "stopped");
	assert_int_equal(json_array_size(json_at(summary, "kernels")), 1);
	assert_true(number_at(summary, "coverage") == number_at(summary, "kernels.0.coverage"));
	assert_true(number_at(summary, "programs") ==
		    number_at(summary, "boards.0.programs") + number_at(summary, "boards.1.programs"));
	assert_true(number_at(summary, "calls") > number_at(summary, "programs"));
	assert_true(number_at(summary, "boards.2.crashes") == 0);
	assert_contains(text_at(summary, "boards.2.cause"), "no-such-device");
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
}

static void fuzzing_for_less_than_the_minimum_exits_3(void **state)
{
	struct background run = background_labfuzz("campaign", "run", "short", "-c", config_path, "--json");

	json_decref(background_await(&run, state_dir, first_board_runs));

	struct outcome stopped = background_finish(&run, SIGTERM);
	json_auto_t *summary = outcome_json(stopped);

	assert_int_equal(stopped.status, 3);
	assert_contains(text_at(summary, "error"), "less than the minimum of 3600 s");
}

static void a_campaign_that_cannot_run_says_why(void **state)
{
	struct outcome hopeless = run_labfuzz(NULL, "campaign", "run", "hopeless", "-c", config_path, "--json");
	struct outcome unbuilt = run_labfuzz(NULL, "campaign", "run", "unbuilt", "-c", config_path);
	json_auto_t *summary = outcome_json(hopeless);

	assert_int_equal(hopeless.status, 3);
	assert_contains(text_at(summary, "error"), "kernel demo ran no program; board broken: ");
	assert_int_equal(json_array_size(json_at(summary, "bugs")), 0);
	assert_int_equal(unbuilt.status, 2);
	assert_contains(unbuilt.err, "no-such-image");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(boards_of_one_kernel_share_a_corpus_beside_a_broken_board),
		cmocka_unit_test(fuzzing_for_less_than_the_minimum_exits_3),
		cmocka_unit_test(a_campaign_that_cannot_run_says_why),
	};

	return cmocka_run_group_tests(tests, write_config, NULL);
}
