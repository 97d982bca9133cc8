/* One campaign on a few stand-in boards, of which one after another goes wrong. The tests build on each other. */
#include "base/clock.h"
#include "tests/support/api.h"
#include "tests/support/standin_lab.h"
#include "tests/support/stored.h"

#define BOARDS 3
#define PACE 200
#define SOME_PROGRAMS 50
#define SOME_ENTRIES 20
#define PATIENCE_MS 240000
#define POLL_MS 50

static struct standin_lab lab;

static int start_lab(void **state)
{
	lab = standin_lab_new("lab", BOARDS);
	standins_pace(lab.rack, PACE);
	standin_lab_start(&lab);
	return 0;
}

static int stop_rack(void **state)
{
	process_close(lab.host.daemon.process);
	standins_stop(lab.rack);
	return 0;
}

static void await_log(const char *text)
{
	await_text(lab.host.daemon.err_path, text);
}

static double await_figure(const char *path, double least)
{
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS;; clock_sleep_ms(POLL_MS)) {
		double figure = number_at(standin_lab_campaign(&lab), path);

		if (figure >= least)
			return figure;
		if (clock_ms() > deadline_ms)
			test_fail("%s never reached %.0f:\n%s", path, least, test_read(lab.host.daemon.err_path));
	}
}

static void all_boards_go_on(void)
{
	for (unsigned board = 0; board < BOARDS; board++)
		standin_lab_await_programs(&lab, board, SOME_PROGRAMS);
}

static void assert_bugs(const char *titles)
{
	assert_int_equal(api_get("bugs"), 200);
	assert_string_equal(api_column("bugs", "title"), titles);
}

static void a_campaign_grows_a_corpus(void **state)
{
	await_log("board s0: can run ");
	await_figure("corpus", SOME_ENTRIES);
	await_figure("coverage", SOME_ENTRIES);
	await_figure("boards.0.programs", SOME_PROGRAMS);
	await_figure("boards.2.programs", SOME_PROGRAMS);
	assert_string_equal(text_at(standin_lab_campaign(&lab), "kernels.0.boot_test"), "passed");
}

static void garbage_costs_an_executor(void **state)
{
	uint64_t executors = standin_counts(lab.rack, 0).executors;

	standin_set_fault(lab.rack, 0, STANDIN_GARBAGE, true);
	await_log("board s0: executor-dead: executor: the executor sent a frame of 4022250974 bytes");
	all_boards_go_on();
	assert_true(standin_counts(lab.rack, 0).executors > executors);
	assert_bugs("");
}

static void a_dropped_connection_is_made_again(void **state)
{
	uint64_t executors = standin_counts(lab.rack, 1).executors;

	standin_set_fault(lab.rack, 1, STANDIN_DROP, true);
	await_log("board s1: executor-dead: SSH: ");
	all_boards_go_on();
	assert_true(standin_counts(lab.rack, 1).executors > executors);
	assert_bugs("");
}

static void a_flood_is_told_once_and_hides_no_crash(void **state)
{
	static const char warning[] = "board s2: its console is flooded";

	standin_set_fault(lab.rack, 2, STANDIN_FLOOD, true);
	await_log(warning);
	all_boards_go_on();
	standin_set_fault(lab.rack, 2, STANDIN_CRASH, true);
	await_log("board s2: new bug 1: " STANDIN_CRASH_TITLE);
	standin_set_fault(lab.rack, 2, STANDIN_FLOOD, false);
	all_boards_go_on();
	assert_null(strstr(strstr(test_read(lab.host.daemon.err_path), warning) + 1, warning));
	assert_bugs(STANDIN_CRASH_TITLE);
}

static void a_broken_switch_sidelines_one_board(void **state)
{
	uint64_t boots = standin_counts(lab.rack, 0).boots;

	standin_set_fault(lab.rack, 0, STANDIN_BROKEN_SWITCH, true);
	standin_set_fault(lab.rack, 0, STANDIN_CRASH, true);
	await_log("board s0: lab-fault: power off: power.off-url: ");
	await_log("HTTP status 500");
	standin_set_fault(lab.rack, 0, STANDIN_BROKEN_SWITCH, false);
	all_boards_go_on();
	assert_true(standin_counts(lab.rack, 0).boots > boots);
}

static void count_entry(void *ctx, const struct corpus_row *row)
{
	++*(unsigned *)ctx;
}

static void all_that_was_reported_is_stored(void **state)
{
	SCOPED(freep) char *identity = xstrdup(text_at(standin_lab_campaign(&lab), "kernels.0.build.identity"));
	unsigned reported = (unsigned)await_figure("corpus", SOME_ENTRIES), stored = 0;
	struct error err;

	standin_lab_stop(&lab);

	struct store *store = stored_open(lab.host.state_dir);
	json_auto_t *bug = store_get_bug(store, 1, &err);

	assert_ok(bug, &err);
	assert_ok(store_each_entry(store, identity, count_entry, &stored, &err), &err);
	stored_close(store);
	assert_in_range(stored, reported, UINT32_MAX);
	assert_string_equal(text_at(bug, "title"), STANDIN_CRASH_TITLE);
	assert_int_equal(number_at(bug, "crashes"), 2);
	assert_contains(text_at(bug, "samples.0.program"), "(");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_campaign_grows_a_corpus),
		cmocka_unit_test(garbage_costs_an_executor),
		cmocka_unit_test(a_dropped_connection_is_made_again),
		cmocka_unit_test(a_flood_is_told_once_and_hides_no_crash),
		cmocka_unit_test(a_broken_switch_sidelines_one_board),
		cmocka_unit_test(all_that_was_reported_is_stored),
	};

	return cmocka_run_group_tests(tests, start_lab, stop_rack);
}
