/* Campaigns that want the same boards, and loans that go ahead of them. */
#include "tests/support/mock_lab.h"

#include "base/clock.h"
#include "daemon/lab.h"
#include "daemon/loan.h"

#include <signal.h>

#define CAMPAIGN(name, boards, priority) \
	"[campaign " name "]\nkernels = k\nboards = " boards "\npriority = " #priority "\n"
#define PATIENCE_MS 120000

static void command(struct mock_lab *lab, const char *verb, const char *name)
{
	struct outcome outcome = mock_lab_run(lab, NULL, "campaign", verb, name);

	assert_string_equal(outcome.err, "");
	assert_int_equal(outcome.status, 0);
}

static json_t *show(struct mock_lab *lab, const char *run)
{
	return outcome_json(mock_lab_run(lab, NULL, "campaign", "show", run, "--json"));
}

static void boards_go_by_priority_and_then_by_turn(void **state)
{
	struct mock_lab lab = mock_lab_new("order");

	mock_lab_write(&lab, "@a\n" CAMPAIGN("top", "a", 90) CAMPAIGN("low", "a", 10) CAMPAIGN("first", "a", 50)
				     CAMPAIGN("second", "a", 50));
	mock_lab_start(&lab);
	command(&lab, "start", "top");
	mock_lab_expect(&lab, "boards.0.campaign", "1");
	command(&lab, "start", "low");
	command(&lab, "start", "first");
	command(&lab, "start", "second");
	mock_lab_expect(&lab, "campaigns.1.state", "\"queued\"");
	mock_lab_expect(&lab, "campaigns.2.state", "\"queued\"");
	mock_lab_expect(&lab, "campaigns.3.waiting_for", "\"board a, which campaign top (run 1) has\"");

	struct outcome again = mock_lab_run(&lab, NULL, "campaign", "run", "low");
	json_auto_t *waiting = show(&lab, "low");

	assert_int_equal(again.status, 3);
	assert_contains(again.err, "campaign low is already queued, as run 2");
	assert_true(number_at(waiting, "seconds") == 0);
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "list").out, "4  second    queued");

	command(&lab, "stop", "top");
	mock_lab_expect(&lab, "boards.0.campaign", "3");
	command(&lab, "stop", "3");
	mock_lab_expect(&lab, "boards.0.campaign", "4");
	command(&lab, "stop", "second");
	mock_lab_expect(&lab, "boards.0.campaign", "2");
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "stop", "top").err, "neither running nor queued");
	mock_lab_stop(&lab);
}

static void a_higher_priority_takes_boards_and_stops_the_losers_clock(void **state)
{
	struct mock_lab lab = mock_lab_new("preempt");

	mock_lab_write(&lab,
		       "@a\n@b\n" CAMPAIGN("soak", "a b", 10) CAMPAIGN("half", "a", 50) CAMPAIGN("all", "a b", 50));
	mock_lab_start(&lab);
	command(&lab, "start", "soak");
	mock_lab_expect(&lab, "boards.1.state", "\"booting\"");
	command(&lab, "start", "half");
	mock_lab_expect(&lab, "boards.0.campaign", "2");
	mock_lab_expect(&lab, "boards.1.campaign", "1");
	command(&lab, "start", "all");
	mock_lab_expect(&lab, "boards.1.campaign", "3");
	mock_lab_expect(&lab, "boards.0.campaign", "2");
	mock_lab_expect(&lab, "campaigns.2.state", "\"queued\"");
	/* The new run's boot shows that the old one has had its tick. */
	mock_lab_expect(&lab, "boards.1.state", "\"booting\"");

	json_auto_t *before = show(&lab, "soak");

	command(&lab, "stop", "half");
	mock_lab_expect(&lab, "boards.0.campaign", "3");
	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");

	json_auto_t *after = show(&lab, "soak");

	assert_true(number_at(before, "seconds") > 0);
	assert_true(number_at(after, "seconds") == number_at(before, "seconds"));
	assert_true(number_at(after, "boards.0.time.waiting") > number_at(before, "boards.0.time.waiting"));
	command(&lab, "stop", "all");
	mock_lab_expect(&lab, "boards.0.campaign", "1");
	mock_lab_expect(&lab, "boards.1.state", "\"booting\"");
	mock_lab_stop(&lab);
}

static void a_held_board_does_not_use_up_the_time_of_a_run_that_could_wait(void **state)
{
	struct mock_lab lab = mock_lab_new("held");

	mock_lab_write(&lab, "@a\n@b\n" CAMPAIGN("one", "a", 50) CAMPAIGN("two", "a b", 50));
	mock_lab_start(&lab);
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "hold", "b", "--reason", "x", "--for", "1h").status, 0);
	command(&lab, "start", "one");
	mock_lab_expect(&lab, "boards.0.campaign", "1");
	command(&lab, "start", "two");
	mock_lab_expect(&lab, "campaigns.1.state", "\"queued\"");
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "release", "b").status, 0);
	mock_lab_expect(&lab, "boards.1.campaign", "2");
	mock_lab_stop(&lab);
}

static void without_a_daemon_the_first_command_serves_the_others(void **state)
{
	struct mock_lab lab = mock_lab_new("cron");

	mock_lab_write(&lab, "@a\n" CAMPAIGN("one", "a", 50) CAMPAIGN("two", "a", 50));
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "start", "one").err, "no daemon is running");

	struct background twins[] = { mock_lab_background(&lab, "campaign", "run", "one"),
				      mock_lab_background(&lab, "campaign", "run", "one") };
	size_t loser = 0;

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; !process_wait(twins[loser].process, 50, NULL);
	     loser = !loser)
		assert_true(clock_ms() < deadline_ms);

	struct outcome refused = background_finish(&twins[loser], 0);

	assert_int_equal(refused.status, 3);
	assert_contains(refused.err, "campaign one is already running, as run 1");
	lab.daemon = twins[!loser];
	mock_lab_expect(&lab, "boards.0.campaign", "1");

	struct background two = mock_lab_background(&lab, "campaign", "run", "two", "--duration", "2s", "--json");

	mock_lab_expect(&lab, "campaigns.1.state", "\"queued\"");
	command(&lab, "stop", "one");

	json_auto_t *summary = outcome_json(background_finish(&two, 0));

	assert_true(number_at(summary, "seconds") >= 2);
	assert_contains(text_at(summary, "error"), "before the time was up; board a was");

	struct outcome stopped_by_another = background_finish(&lab.daemon, 0);

	assert_contains(stopped_by_another.err, "campaign one stopped: it had run no program");
	assert_int_equal(stopped_by_another.status, 3);
}

static void a_run_that_ends_with_another_commands_lab_is_interrupted(void **state)
{
	struct mock_lab lab = mock_lab_new("guest");

	mock_lab_write(&lab, "@a\n@b\n" CAMPAIGN("host", "a", 50) CAMPAIGN("night", "b", 50));
	lab.daemon = mock_lab_background(&lab, "campaign", "run", "host");
	mock_lab_expect(&lab, "boards.0.campaign", "1");

	struct background night = mock_lab_background(&lab, "campaign", "run", "night", "--quiet");

	mock_lab_expect(&lab, "boards.1.campaign", "2");
	assert_int_equal(background_finish(&lab.daemon, SIGTERM).status, 0);

	struct outcome ended = background_finish(&night, 0);

	assert_contains(ended.err, "campaign night interrupted: the command whose lab it ran in has ended");
	assert_int_equal(ended.status, 3);
}

static void await_run(struct lab *lab, int64_t id, const char *path, const char *text)
{
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS;; clock_sleep_ms(20)) {
		struct error err;
		json_auto_t *run = lab_campaign(lab, id, &err);
		const char *value = json_string_value(json_at(run, path));

		if (value && strcmp(value, text) == 0)
			return;
		if (clock_ms() > deadline_ms)
			test_fail("%s of run %d never became %s", path, (int)id, text);
	}
}

static void loans_take_idle_boards_first_and_then_the_lowest_priority(void **state)
{
	struct mock_lab files = mock_lab_new("loans");
	SCOPED(buf_free) struct buf problems = { 0 };
	const struct loan_request request = { .arch = ARCH_ARM64, .model = "mock", .purpose = "test of a patch" };
	const struct interrupt never = { 0 };
	struct loan first, second;
	struct error err;

	mock_lab_write(&files, "@a\n@b\n@c\n" CAMPAIGN("high", "a", 60) CAMPAIGN("low", "b", 40));
	SCOPED(config_freep) struct config *config = config_load(files.conf, &problems);
	struct lab *lab = lab_open(config, &err);

	assert_ok(lab, &err);
	assert_ok(lab_campaign_start(lab, &(struct campaign_order){ .name = "high" }, &err), &err);
	assert_ok(lab_campaign_start(lab, &(struct campaign_order){ .name = "low" }, &err), &err);
	await_run(lab, 1, "boards.0.state", "booting");
	await_run(lab, 2, "boards.0.state", "booting");
	assert_ok(loan_take(lab, &request, &never, &first, &err), &err);
	assert_ok(loan_take(lab, &request, &never, &second, &err), &err);
	assert_string_equal(board_name(first.board), "c");
	assert_string_equal(board_name(second.board), "b");
	await_run(lab, 2, "boards.0.loan", "test of a patch");
	assert_false(board_borrow(first.board, 1, "power", &err));
	assert_contains(err.text, "in use for the test of a patch");
	assert_false(loan_is_recalled(&second));
	loan_return(&second);
	await_run(lab, 2, "boards.0.state", "booting");

	struct board *idle = first.board;

	loan_return(&first);
	assert_ok(board_hold(idle, "me", "x", 600, &err), &err);
	assert_false(loan_take(lab, &(struct loan_request){ ARCH_ARM64, .board = "c", .purpose = "x" }, &never, &first,
			       &err));
	assert_contains(err.text, "board c is held by me");
	assert_false(loan_take(lab, &(struct loan_request){ ARCH_X86_64, .purpose = "x" }, &never, &first, &err));
	assert_contains(err.text, "lab.conf has no x86_64 board");
	assert_ok(lab_close(lab, &err), &err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(boards_go_by_priority_and_then_by_turn),
		cmocka_unit_test(a_higher_priority_takes_boards_and_stops_the_losers_clock),
		cmocka_unit_test(a_held_board_does_not_use_up_the_time_of_a_run_that_could_wait),
		cmocka_unit_test(without_a_daemon_the_first_command_serves_the_others),
		cmocka_unit_test(a_run_that_ends_with_another_commands_lab_is_interrupted),
		cmocka_unit_test(loans_take_idle_boards_first_and_then_the_lowest_priority),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
