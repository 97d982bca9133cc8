/* How a board tries the reproducers of other labs. The test stands in for the agent and the clock. */
#include "daemon/hub/tryout.h"
#include "daemon/store/hub_rows.h"
#include "daemon/store/tryout_rows.h"
#include "tests/support/background.h"
#include "tests/support/toy.h"

#define TICK_MS 100
#define TWO_STEPS \
	"# options: sandbox=root overlap=0 copies=1 rounds=1 linger_ms=0\nalarm(0x1)\n\n# pause: ms=700\nsync()\n"
#define GREEDY \
	"# options: copies=99999 rounds=4000000000 linger_ms=4000000000\nalarm(0x%x)\n\n# pause: ms=4000000000\nsync()\n"

static uint64_t now_ms = 1000000;

static void flush(const struct toy *toy)
{
	struct error err;

	assert_ok(store_flush(toy->store, &err), &err);
}

static void set_direction(const struct toy *toy, const char *reproducers)
{
	json_auto_t *settings = reproducers ? json_pack("{s:s}", "reproducers", reproducers) : NULL;

	store_put_hub_settings(toy->store, settings);
	flush(toy);
}

static void receive(const struct toy *toy, const char *arch, const char *text)
{
	static uint64_t hash;
	struct hub_item item = { arch, text, "their title", "elsewhere", ++hash };

	store_put_hub_step(toy->store, &(struct hub_place){ 0 }, &(struct hub_step){ .items = &item, .nitems = 1 });
	set_direction(toy, "receive");
}

/* off is NULL, or a call that the board does not run. */
static struct tryout *seat(const struct toy *toy, const char *kernel, const char *identity, const char *off)
{
	struct tryout *tryout =
		tryout_new(&(struct tryout_plan){ toy->store, toy->sys, "a", "model", kernel, identity });
	SCOPED(freep) const char **why_off = xcalloc(toy->sys->ncalls, sizeof(*why_off));

	for (size_t i = 0; off && i < toy->sys->ncalls; i++)
		why_off[i] = strcmp(toy->sys->calls[i].name, off) == 0 ? "left out" : NULL;
	tryout_allow(tryout, why_off);
	return tryout;
}

static void tryout_freep(struct tryout **tryout)
{
	tryout_free(*tryout);
}

struct stretch {
	unsigned jobs;
	uint64_t busy_ms;
	struct buf calls; /* the first letter of each job's first call */
};

/* Answers each job at once, for that long or until there have been max_jobs. */
static struct stretch pass(const struct toy *toy, struct tryout *tryout, uint64_t ms, unsigned max_jobs)
{
	struct stretch stretch = { 0 };

	for (uint64_t end_ms = now_ms + ms; now_ms < end_ms && stretch.jobs < max_jobs;) {
		SCOPED(buf_free) struct buf wire = { 0 };
		struct job job = { .wire = &wire };
		bool was_running = tryout_is_running(tryout);
		struct error err;

		if (tryout_next(tryout, &job, now_ms)) {
			SCOPED(prog_freep) struct prog *prog = prog_decode(toy->sys, wire.data, wire.len, &err);

			assert_ptr_equal(job.tag, tryout);
			assert_int_equal(WIRE_RUN_SANDBOX_OF(job.flags), WIRE_SANDBOX_DEFAULT);
			buf_putc(&stretch.calls, prog_call(prog, 0)->name[0]);
			stretch.jobs++;
			tryout_result(tryout, now_ms);
			continue;
		}
		if (was_running != tryout_is_running(tryout))
			flush(toy);
		stretch.busy_ms += tryout_is_running(tryout) ? TICK_MS : 0;
		now_ms += TICK_MS;
	}
	flush(toy);
	return stretch;
}

static unsigned count_jobs(const struct toy *toy, struct tryout *tryout, unsigned max_jobs)
{
	struct stretch stretch = pass(toy, tryout, 20000, max_jobs);

	buf_free(&stretch.calls);
	return stretch.jobs;
}

static void expect_newest(const struct toy *toy, const char *key, const char *value)
{
	struct error err;

	flush(toy);

	json_auto_t *list = store_get_tryouts(toy->store, 1, &err);
	SCOPED(freep) char *text = json_dumps(json_object_get(json_array_get(list, 0), key), JSON_ENCODE_ANY);

	assert_contains(text, value);
}

static void a_quiet_one_runs_in_order_once_for_each_build(void **state)
{
	struct toy *toy = *state;
	SCOPED(tryout_freep) struct tryout *first = seat(toy, "next", "monday", NULL);
	SCOPED(tryout_freep) struct tryout *same = seat(toy, "next", "monday", NULL);
	SCOPED(tryout_freep) struct tryout *later = seat(toy, "next", "tuesday", NULL);

	receive(toy, "arm64", "getpid()\n");
	assert_int_equal(count_jobs(toy, first, 1), 0);
	receive(toy, "x86_64", TWO_STEPS);
	expect_newest(toy, "result", "waiting");

	struct stretch stretch = pass(toy, first, 20000, 1000);

	/* Rounds of 700 ms, until one ends after 5 s. */
	assert_string_equal(buf_str(&stretch.calls), "asasasasasasasas");
	buf_free(&stretch.calls);
	expect_newest(toy, "result", "quiet");
	expect_newest(toy, "bug", "null");
	assert_int_equal(count_jobs(toy, same, 1000), 0);
	assert_int_equal(count_jobs(toy, later, 1000), 16);
}

static void one_that_crashes_is_done_with_for_that_kernel(void **state)
{
	struct toy *toy = *state;
	SCOPED(tryout_freep) struct tryout *first = seat(toy, "next", "monday", NULL);
	SCOPED(tryout_freep) struct tryout *later = seat(toy, "next", "tuesday", NULL);
	SCOPED(tryout_freep) struct tryout *other = seat(toy, "stable", "old", NULL);

	receive(toy, "x86_64", TWO_STEPS);
	assert_int_equal(count_jobs(toy, first, 2), 2);
	tryout_incident(first, &(struct incident){ .named_seq = 50, .last_seq = 50 }, "our title", 7);
	assert_false(tryout_is_running(first));
	flush(toy);
	assert_int_equal(count_jobs(toy, later, 1000), 0);
	assert_int_equal(count_jobs(toy, other, 1000), 16);
	expect_newest(toy, "result", "crashed");
	expect_newest(toy, "bug", "7");
}

static void a_crash_of_another_program_is_not_credited(void **state)
{
	struct toy *toy = *state;
	SCOPED(tryout_freep) struct tryout *tryout = seat(toy, "next", "monday", NULL);

	receive(toy, "x86_64", TWO_STEPS);
	for (int attempt = 0; attempt < 3; attempt++) {
		assert_int_equal(count_jobs(toy, tryout, 2), 2);
		tryout_incident(tryout, &(struct incident){ .named_seq = 48, .last_seq = 50 }, "our title", 7);
		expect_newest(toy, "result", "interrupted");
	}
	assert_int_equal(count_jobs(toy, tryout, 2), 0);
}

static void one_that_needs_a_forbidden_call_never_runs(void **state)
{
	struct toy *toy = *state;
	SCOPED(tryout_freep) struct tryout *narrow = seat(toy, "next", "monday", "sync");
	SCOPED(tryout_freep) struct tryout *wide = seat(toy, "next", "monday", NULL);

	receive(toy, "x86_64", TWO_STEPS);
	assert_int_equal(count_jobs(toy, narrow, 1000), 0);
	expect_newest(toy, "result", "unfit");
	expect_newest(toy, "note", "the board does not run sync");
	assert_int_equal(count_jobs(toy, wide, 1000), 16);
}

static void one_with_an_unknown_call_is_not_called_quiet(void **state)
{
	struct toy *toy = *state;
	SCOPED(tryout_freep) struct tryout *tryout = seat(toy, "next", "monday", NULL);

	receive(toy, "x86_64", "alarm(0x1)\nmystery()\n");
	assert_int_equal(count_jobs(toy, tryout, 1000), 0);
	expect_newest(toy, "result", "unfit");
	expect_newest(toy, "note", "a call that the descriptions lack");
}

static void none_runs_once_the_lab_stops_receiving(void **state)
{
	struct toy *toy = *state;
	SCOPED(tryout_freep) struct tryout *tryout = seat(toy, "next", "monday", NULL);

	receive(toy, "x86_64", TWO_STEPS);
	set_direction(toy, "send");
	assert_int_equal(count_jobs(toy, tryout, 1000), 0);
	set_direction(toy, NULL);
	assert_int_equal(count_jobs(toy, tryout, 1000), 0);
	set_direction(toy, "both");
	assert_int_equal(count_jobs(toy, tryout, 1000), 16);
}

static void a_new_one_goes_before_those_that_earlier_builds_had(void **state)
{
	struct toy *toy = *state;
	SCOPED(tryout_freep) struct tryout *first = seat(toy, "next", "monday", NULL);
	SCOPED(tryout_freep) struct tryout *later = seat(toy, "next", "tuesday", NULL);

	receive(toy, "x86_64", TWO_STEPS);
	assert_int_equal(count_jobs(toy, first, 1000), 16);
	receive(toy, "x86_64", "sync()\n");

	struct stretch stretch = pass(toy, later, 20000, 1);

	assert_string_equal(buf_str(&stretch.calls), "s");
	buf_free(&stretch.calls);
}

static void greedy_ones_get_a_tenth_of_the_board(void **state)
{
	struct toy *toy = *state;
	SCOPED(tryout_freep) struct tryout *tryout = seat(toy, "next", "monday", NULL);

	for (unsigned i = 0; i < 100; i++) {
		SCOPED(freep) char *text = xasprintf(GREEDY, i);

		receive(toy, "x86_64", text);
	}
	struct stretch stretch = pass(toy, tryout, 3600000, 100000);

	/* A tenth of the hour, the first minute, and at most one try of 34 s that began in time. */
	assert_in_range(stretch.busy_ms, 360000, 360000 + 60000 + 34000);
	assert_memory_equal(stretch.calls.data, "aaaaaaaassssssssa", 17);
	buf_free(&stretch.calls);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(a_quiet_one_runs_in_order_once_for_each_build),
		toy_test(one_that_crashes_is_done_with_for_that_kernel),
		toy_test(a_crash_of_another_program_is_not_credited),
		toy_test(one_that_needs_a_forbidden_call_never_runs),
		toy_test(one_with_an_unknown_call_is_not_called_quiet),
		toy_test(none_runs_once_the_lab_stops_receiving),
		toy_test(a_new_one_goes_before_those_that_earlier_builds_had),
		toy_test(greedy_ones_get_a_tenth_of_the_board),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
