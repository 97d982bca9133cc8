/* Campaigns across the end of their process. */
#include "tests/support/mock_lab.h"

#include "base/clock.h"
#include "daemon/store/store.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define CAMPAIGNS \
	"[campaign night]\nkernels = k\nboards = tag:mock\n[campaign next]\nkernels = k\nboards = a\nend = 6:30\n"
#define BOOTING "\"booting\""

static json_t *show(struct mock_lab *lab, const char *run)
{
	return outcome_json(mock_lab_run(lab, NULL, "campaign", "show", run, "--json"));
}

/* Boards that never boot count nothing, so the figures of a real night are put into the stored summary. */
static void amend(struct mock_lab *lab, const char *figures, const char *board_figures)
{
	struct error err;
	struct store *store = store_open(lab->state_dir, &err);
	json_auto_t *summary = store ? store_get_campaign(store, 1, &err) : NULL;
	json_t *board;
	size_t i;

	assert_ok(summary, &err);
	assert_int_equal(json_object_update_new(summary, json_loads(figures, 0, NULL)), 0);
	json_array_foreach(json_at(summary, "boards"), i, board)
		assert_int_equal(json_object_update_new(board, json_loads(board_figures, 0, NULL)), 0);
	store_put_campaign(store, summary);
	assert_ok(store_close(store, &err), &err);
}

static struct mock_lab lab_with_a_night(const char *name)
{
	struct mock_lab lab = mock_lab_new(name);

	mock_lab_write(&lab, "@a\n@b\n" CAMPAIGNS);
	mock_lab_start(&lab);
	assert_int_equal(mock_lab_run(&lab, NULL, "campaign", "start", "night", "--duration", "1h").status, 0);
	mock_lab_expect(&lab, "boards.0.state", BOOTING);
	return lab;
}

static void a_killed_daemon_resumes_its_runs_and_their_commands_follow(void **state)
{
	struct mock_lab lab = lab_with_a_night("killed");
	struct background next = mock_lab_background(&lab, "campaign", "run", "next", "--json");
	json_auto_t *before = mock_lab_await(&lab, "campaigns.1.state", "\"queued\"");

	background_finish(&lab.daemon, SIGKILL);
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "show", "night").out, "waiting for a daemon");

	struct outcome refused = mock_lab_run(&lab, NULL, "campaign", "run", "night");

	assert_int_equal(refused.status, 3);
	assert_contains(refused.err, "already queued, as run 1 of a daemon that is not running");
	mock_lab_start(&lab);
	mock_lab_expect(&lab, "boards.0.state", BOOTING);
	mock_lab_expect(&lab, "campaigns.1.restarts", "1");
	assert_int_equal(mock_lab_run(&lab, NULL, "campaign", "stop", "next").status, 0);

	struct outcome ended = background_finish(&next, 0);
	json_auto_t *summary = outcome_json(ended);
	int64_t end = (int64_t)number_at(summary, "end");

	assert_int_equal(ended.status, 3);
	assert_contains(ended.err, "campaign next stopped: it never had a board");
	assert_string_equal(text_at(summary, "state"), "stopped");
	assert_true(json_equal(json_at(summary, "started"), json_at(before, "campaigns.1.started")));
	assert_true(json_equal(json_at(summary, "end"), json_at(before, "campaigns.1.end")));
	assert_in_range(end - (int64_t)number_at(summary, "started"), 0, 25 * 3600);
	mock_lab_stop(&lab);
}

/* Whoever opens a file that is leased waits until the lease is given up. */
static int lease(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	signal(SIGIO, SIG_IGN);
	assert_int_equal(fcntl(fd, F_SETLEASE, F_WRLCK), 0);
	return fd;
}

static void a_run_that_is_slow_to_resume_keeps_its_place(void **state)
{
	struct mock_lab lab = mock_lab_new("order");
	const char *module = test_write("order/modules/slow.ko", "read for the build's identity");

	test_write("order/modules/modules.dep", "");
	mock_lab_write(&lab,
		       "@a\n[kernel slow]\narch = arm64\nimage = Image\nmodule-tree = modules\n"
		       "[campaign first]\nkernels = slow\nboards = a\n[campaign second]\nkernels = k\nboards = a\n");
	mock_lab_start(&lab);
	assert_int_equal(mock_lab_run(&lab, NULL, "campaign", "start", "first").status, 0);
	mock_lab_expect(&lab, "boards.0.state", BOOTING);
	assert_int_equal(mock_lab_run(&lab, NULL, "campaign", "start", "second").status, 0);
	mock_lab_expect(&lab, "campaigns.1.state", "\"queued\"");
	mock_lab_stop(&lab);

	int fd = lease(module);

	mock_lab_start(&lab);
	mock_lab_expect(&lab, "campaigns.1.waiting_for", "\"the runs ahead of it to be resumed\"");
	close(fd);
	mock_lab_expect(&lab, "campaigns.1.waiting_for", "\"board a, which campaign first (run 1) has\"");
	mock_lab_stop(&lab);
}

static void a_run_goes_on_with_the_time_left_and_the_counts_so_far(void **state)
{
	struct mock_lab lab = lab_with_a_night("counts");

	mock_lab_stop(&lab);
	amend(&lab,
	      "{\"seconds\": 3598, \"bugs\": [{\"id\": 1, \"title\": \"t\", \"new\": true, \"status\": \"new\","
	      " \"crashes\": 4, \"repro_seconds\": null}]}",
	      "{\"programs\": 100, \"calls\": 700, \"boots\": 3, \"time\": {\"fuzzing\": 3000, \"booting\": 598}}");
	mock_lab_write(&lab, "@a\n" CAMPAIGNS);
	mock_lab_start(&lab);
	mock_lab_expect(&lab, "campaigns", "[]");

	json_auto_t *night = show(&lab, "night");

	assert_string_equal(text_at(night, "state"), "done");
	assert_true(number_at(night, "seconds") >= 3600);
	assert_true(number_at(night, "programs") == 200 && number_at(night, "calls") == 1400);
	assert_true(number_at(night, "kernels.0.programs") == 200);
	assert_string_equal(text_at(night, "boards.0.name"), "b");
	assert_string_equal(text_at(night, "boards.0.state"), "left");
	assert_true(number_at(night, "boards.1.boots") == 3 && number_at(night, "boards.1.fuzzing_seconds") == 3000);
	assert_true(number_at(night, "boards.1.time.booting") > 598);
	assert_true(number_at(night, "bugs.0.crashes") == 4);
	assert_true(json_is_null(json_at(night, "previous")));

	assert_int_equal(mock_lab_run(&lab, NULL, "campaign", "run", "night", "--duration", "1s").status, 3);

	json_auto_t *later =
		outcome_json(mock_lab_run(&lab, NULL, "campaign", "run", "night", "--duration", "1s", "--json"));

	assert_true(number_at(later, "id") == 3 && number_at(later, "previous.id") == 1);
	mock_lab_stop(&lab);
}

static void an_end_that_passed_meanwhile_ends_the_run_without_a_boot(void **state)
{
	struct mock_lab lab = lab_with_a_night("late");
	SCOPED(freep) char *past = xasprintf("{\"end\": %lld}", (long long)clock_date() - 1);

	mock_lab_stop(&lab);
	amend(&lab, past, "{}");

	const char *moves = mock_lab_moves(&lab, "a");

	mock_lab_start(&lab);
	mock_lab_expect(&lab, "campaigns", "[]");
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "show", "1").out, "ran no program before the time was up");
	mock_lab_stop(&lab);
	assert_string_equal(mock_lab_moves(&lab, "a"), moves);
}

static void a_waiting_run_can_be_stopped_or_lose_its_section(void **state)
{
	struct mock_lab lab = lab_with_a_night("dormant");

	assert_int_equal(mock_lab_run(&lab, NULL, "campaign", "start", "next").status, 0);
	mock_lab_stop(&lab);
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "stop", "night").out, "(run 1): stopped");
	mock_lab_write(&lab, "@a\n[campaign night]\nkernels = k\nboards = a\n");
	mock_lab_start(&lab);

	json_auto_t *night = show(&lab, "1"), *next = show(&lab, "2");

	assert_string_equal(text_at(night, "state"), "stopped");
	assert_string_equal(text_at(next, "state"), "interrupted");
	assert_contains(text_at(next, "error"), "has no [campaign next]");
	mock_lab_stop(&lab);
}

static void a_run_with_a_lab_of_its_own_ends_with_its_process(void **state)
{
	struct mock_lab lab = mock_lab_new("own");

	mock_lab_write(&lab, "@a\n" CAMPAIGNS);
	lab.daemon = mock_lab_background(&lab, "campaign", "run", "night");
	mock_lab_expect(&lab, "boards.0.state", BOOTING);
	background_finish(&lab.daemon, SIGKILL);
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "list").out, "interrupted");
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "run", "night", "--duration", "1s").out, "(run 2)");
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "show", "1").out, "the process that ran it was killed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_killed_daemon_resumes_its_runs_and_their_commands_follow),
		cmocka_unit_test(a_run_that_is_slow_to_resume_keeps_its_place),
		cmocka_unit_test(a_run_goes_on_with_the_time_left_and_the_counts_so_far),
		cmocka_unit_test(an_end_that_passed_meanwhile_ends_the_run_without_a_boot),
		cmocka_unit_test(a_waiting_run_can_be_stopped_or_lose_its_section),
		cmocka_unit_test(a_run_with_a_lab_of_its_own_ends_with_its_process),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
