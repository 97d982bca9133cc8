#include "daemon/fields.h"
#include "daemon/repro/desk.h"
#include "tests/support/background.h"
#include "tests/support/toy.h"

static const struct applicant pi = { "pi-1", "pi", "next", 100, 0 }, nuc = { "nuc-1", "nuc", "next-x86", 100, 0 };

static void desk_closep(struct desk **desk)
{
	desk_close(*desk);
}

/* With bugs 1 to 3 on file, and two boards seated. */
static struct desk *open_desk(struct toy *toy)
{
	const struct sample_row sample = { .board = "", .kernel = "", .identity = "", .report = "", .log = "" };
	struct error err;

	for (char title[] = "1"; title[0] <= '3'; title[0]++)
		store_put_crash(toy->store, &(struct bug_row){ title[0] - '0', title, "BUG", 1, NULL }, &sample, 0);
	assert_ok(store_flush(toy->store, &err), &err);

	struct desk *desk = desk_open(toy->store, &err);

	assert_ok(desk, &err);
	desk_count_seat(desk, 2);
	return desk;
}

static json_t *stored(struct toy *toy, int64_t id)
{
	struct error err;

	assert_ok(store_flush(toy->store, &err), &err);
	return store_get_bug(toy->store, id, &err);
}

/* The bug that the board is given, or 0. It ends the task with a reproducer of that kind, or NULL for none. */
static int64_t work(struct desk *desk, const struct applicant *board, const char *kind)
{
	struct task task;

	if (!desk_take(desk, board, &task))
		return 0;
	int64_t bug = task.bug;

	if (kind)
		desk_update(desk, &task,
			    json_pack("{s:{s:s, s:s}}", "reproducer", "kind", kind, "model", board->model));
	desk_give_back(desk, &task, true,
		       task.replay ? json_pack("{s:s, s:s}", "model", board->model, "result", "fires") : NULL);
	return bug;
}

static void a_search_runs_where_it_crashed_and_a_replay_everywhere_else(void **state)
{
	SCOPED(desk_closep) struct desk *desk = open_desk(*state);

	desk_note_crash(desk, 1, &(struct applicant){ .model = "pi", .kernel = "next" });
	assert_int_equal(work(desk, &nuc, NULL), 0);
	assert_int_equal(work(desk, &(struct applicant){ "pi-2", "pi", "stable", 100, 0 }, NULL), 0);
	assert_int_equal(work(desk, &pi, "c"), 1);
	desk_note_crash(desk, 1, &(struct applicant){ .model = "pi", .kernel = "next" });
	assert_int_equal(work(desk, &pi, NULL), 0);
	assert_int_equal(work(desk, &nuc, NULL), 1);
	assert_int_equal(work(desk, &nuc, NULL), 0);

	json_auto_t *bug = stored(*state, 1);

	assert_int_equal(json_array_size(json_at(bug, "repro.replays")), 1);
	assert_string_equal(text_at(bug, "repro.replays.0.result"), "fires");
}

static void an_emulated_board_with_the_same_kernel_searches_first(void **state)
{
	const struct applicant guest = { "qemu-1", "qemu", "next", 100, 0 };
	SCOPED(desk_closep) struct desk *desk = open_desk(*state);
	struct task task;

	desk_count_stand_in(desk, guest.model, guest.kernel, 1);
	desk_note_crash(desk, 1, &pi);
	assert_int_equal(work(desk, &pi, NULL), 0);
	assert_true(desk_take(desk, &guest, &task) && task.rehearsal);
	desk_update(desk, &task,
		    json_pack("{s:{s:b}, s:{s:s}}", "rehearsal", "hit", true, "progress", "draft", "sync()"));
	desk_give_back(desk, &task, false, NULL);
	assert_int_equal(work(desk, &guest, NULL), 0);
	assert_true(desk_take(desk, &pi, &task) && !task.rehearsal);
	assert_string_equal(text_at(task.repro, "progress.draft"), "sync()");
	desk_give_back(desk, &task, true, NULL);

	desk_note_crash(desk, 2, &nuc);
	assert_int_equal(work(desk, &nuc, NULL), 2);
	desk_note_crash(desk, 3, &pi);
	desk_count_stand_in(desk, guest.model, guest.kernel, -1);
	assert_int_equal(work(desk, &pi, NULL), 3);
}

static void later_crashes_give_a_failed_search_three_attempts(void **state)
{
	SCOPED(desk_closep) struct desk *desk = open_desk(*state);
	unsigned searches = 0;

	for (int i = 0; i < 6; i++) {
		desk_note_crash(desk, 1, &(struct applicant){ .model = "pi", .kernel = "next" });
		searches += work(desk, &pi, NULL) != 0;
	}
	assert_int_equal(searches, 3);
}

static void the_share_bounds_all_but_requests(void **state)
{
	const struct applicant half = { "pi-1", "pi", "next", 50, 0 };
	SCOPED(desk_closep) struct desk *desk = open_desk(*state);
	struct task first;

	desk_note_crash(desk, 1, &(struct applicant){ .model = "pi", .kernel = "next" });
	desk_note_crash(desk, 2, &(struct applicant){ .model = "pi", .kernel = "next" });
	assert_true(desk_take(desk, &half, &first));
	assert_int_equal(work(desk, &half, NULL), 0);
	desk_request(desk, 3, "pi", "next");
	assert_int_equal(desk_next_request(desk, 0), 3);
	assert_int_equal(work(desk, &(struct applicant){ "pi-2", "pi", "next", 0, 0 }, NULL), 3);
	desk_end_request(desk, 3, NULL);
	assert_int_equal(desk_next_request(desk, 0), 0);
	desk_give_back(desk, &first, true, NULL);
	assert_int_equal(work(desk, &half, NULL), 2);
}

static void a_later_search_never_loses_a_c_file(void **state)
{
	SCOPED(desk_closep) struct desk *desk = open_desk(*state);
	const char *const kinds[] = { "c", "program", NULL };
	uint64_t since_ms;

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		desk_request(desk, 1, "pi", "next");
		assert_int_equal(work(desk, &pi, kinds[i]), 1);
		assert_string_equal(desk_reproducer(desk, 1, &since_ms), "c");
	}
}

static void what_a_killed_lab_was_doing_is_queued_again(void **state)
{
	SCOPED(desk_closep) struct desk *killed = open_desk(*state);
	struct task search, replay, again;

	desk_note_crash(killed, 1, &(struct applicant){ .model = "pi", .kernel = "next" });
	work(killed, &pi, "c");
	desk_note_crash(killed, 2, &(struct applicant){ .model = "pi", .kernel = "next" });
	assert_true(desk_take(killed, &pi, &search) && desk_take(killed, &nuc, &replay));
	desk_update(killed, &search, json_pack("{s:{s:i}}", "progress", "rung", 4));
	json_decref(search.repro);
	json_decref(replay.repro);

	SCOPED(desk_closep) struct desk *desk = open_desk(*state);

	desk_note_crash(desk, 2, &(struct applicant){ .model = "pi", .kernel = "stable" });
	assert_true(desk_take(desk, &(struct applicant){ "pi-1", "pi", "stable", 100, 0 }, &again));
	assert_int_equal(field_integer(json_object_get(again.repro, "progress"), "rung"), 4);
	desk_give_back(desk, &again, false, NULL);
	assert_int_equal(work(desk, &nuc, NULL), 1);
}

static void the_trigger_is_the_last_program_of_the_reproducer(void **state)
{
	struct toy *toy = *state;
	SCOPED(desk_closep) struct desk *desk = open_desk(toy);
	struct task task;

	desk_note_crash(desk, 1, &pi);
	assert_true(desk_take(desk, &pi, &task));
	assert_null(desk_trigger(desk, 1, toy->sys));
	desk_update(desk, &task,
		    json_pack("{s:{s:s, s:s}}", "reproducer", "kind", "program", "program", "getpid()\n\nsync()\n"));
	desk_give_back(desk, &task, true, NULL);

	SCOPED(prog_freep) struct prog *trigger = desk_trigger(desk, 1, toy->sys);

	assert_prog_is(trigger, "sync()\n");
	assert_null(desk_trigger(desk, 2, toy->sys));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(the_trigger_is_the_last_program_of_the_reproducer),
		toy_test(a_search_runs_where_it_crashed_and_a_replay_everywhere_else),
		toy_test(an_emulated_board_with_the_same_kernel_searches_first),
		toy_test(later_crashes_give_a_failed_search_three_attempts),
		toy_test(the_share_bounds_all_but_requests),
		toy_test(a_later_search_never_loses_a_c_file),
		toy_test(what_a_killed_lab_was_doing_is_queued_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
