/* A fuzzer whose board goes down under some of its jobs. */
#include "base/clock.h"
#include "daemon/fuzz/fuzzer.h"
#include "daemon/store/catalog_rows.h"
#include "tests/support/test.h"
#include "tests/support/toy.h"

#define JOBS 3000
/* A crash so long ago leaves a second of its hold. */
#define CRASH_AGE_MS (5 * 60 * 1000 - 1000)

/*
 * How often the hint of ioctl$A is sent, where the board goes down under it the first `losses` times. With `held`, the
 * call is held back at first.
 */
static unsigned count_hints(struct toy *toy, unsigned losses, bool held)
{
	SCOPED(freep) bool *enabled = memset(xmalloc(toy->sys->ncalls), true, toy->sys->ncalls);
	struct backoff *backoff = backoff_new("toy", toy->corpus);
	struct fuzzer *fuzzer = fuzzer_new(&(struct fuzzer_plan){ toy->sys, toy->corpus, backoff, enabled,
								  .strategies_off = STRATEGY_BIT(STRATEGY_PROBE),
								  .seed = test_seed() });
	const struct comparison comparison = { 0x5eed1234, 0x77, .size = 4, .is_const = true };
	const struct call_result call = { .comparisons = &comparison, .ncomparisons = 1 };
	SCOPED(prog_freep) struct prog *entry = toy_prog(toy, "ioctl$A(0x77)");
	SCOPED(prog_freep) struct prog *hint = toy_prog(toy, "ioctl$A(0x5eed1234)");
	SCOPED(buf_free) struct buf wire = { 0 }, wanted = { 0 };
	const struct signal signal = { &(uint64_t){ 1 }, 1 };
	unsigned sent = 0;

	prog_encode(hint, &wanted);
	assert_true(corpus_add(toy->corpus, &(struct corpus_find){ entry, &signal, &signal, .finders = 1 }));
	fuzzer_meet(fuzzer, &(struct executor_info){ .cpus = 1, .workers = 4, .features = WIRE_HAS_COMPARISONS });
	if (held)
		backoff_learn(backoff, &(struct lesson){ "a crash", .culprit = entry }, clock_ms() - CRASH_AGE_MS);
	for (int i = 0; i < (held ? 20 : 1) * JOBS; i++, wire.len = 0) {
		struct job job = { .wire = &wire };
		size_t culprit;

		while (i == JOBS && backoff_match(backoff, entry, clock_ms(), &culprit)) {
			assert_int_equal(sent, 0);
			clock_sleep_ms(50);
		}
		/* All that it tried may have been held. */
		if (!fuzzer_next(fuzzer, &job)) {
			assert_true(held);
			continue;
		}
		if (wire.len == wanted.len && memcmp(wire.data, wanted.data, wire.len) == 0 && sent++ < losses)
			fuzzer_lost(fuzzer, job.tag);
		else
			fuzzer_result(fuzzer, job.tag,
				      &(struct run_result){ .duration_us = 1000, .calls = &call, .ncalls = 1 });
	}
	fuzzer_free(fuzzer);
	backoff_free(backoff);
	return sent;
}

static void a_hint_that_was_lost_runs_again(void **state)
{
	assert_int_equal(count_hints(*state, 1, false), 2);
}

static void a_hint_that_keeps_being_lost_is_given_up(void **state)
{
	assert_int_equal(count_hints(*state, JOBS, false), 3);
}

static void hints_wait_for_the_end_of_a_hold(void **state)
{
	assert_int_equal(count_hints(*state, 0, true), 1);
}

static void a_leak_scan_that_is_due_outlasts_its_executor(void **state)
{
	struct toy *toy = *state;
	SCOPED(freep) bool *enabled = memset(xmalloc(toy->sys->ncalls), true, toy->sys->ncalls);
	SCOPED(buf_free) struct buf wire = { 0 };
	const struct executor_info board = { .cpus = 1, .workers = 4, .features = WIRE_HAS_LEAK_SCANS };
	struct backoff *backoff = backoff_new("toy", toy->corpus);
	struct fuzzer *fuzzer =
		fuzzer_new(&(struct fuzzer_plan){ toy->sys, toy->corpus, backoff, enabled, .leak_scan_ms = 200 });
	struct job job = { .wire = &wire };

	fuzzer_meet(fuzzer, &board);
	clock_sleep_ms(250);
	fuzzer_meet(fuzzer, &board);
	assert_true(fuzzer_next(fuzzer, &job));
	assert_true(job.flags & WIRE_RUN_FIND_LEAKS);
	fuzzer_result(fuzzer, job.tag, &(struct run_result){ 0 });
	fuzzer_free(fuzzer);
	backoff_free(backoff);
}

static void check_tally(void *ctx, const char *call, int64_t runs, int64_t successes)
{
	assert_int_equal(successes, strcmp(call, "getpid") == 0 ? runs : 0);
	*(int64_t *)ctx += runs;
}

/* On this board only getpid() succeeds, and calls are reported only on request. */
static void a_sample_of_the_runs_tells_which_calls_succeed(void **state)
{
	struct toy *toy = *state;
	SCOPED(freep) bool *enabled = memset(xmalloc(toy->sys->ncalls), true, toy->sys->ncalls);
	SCOPED(buf_free) struct buf wire = { 0 };
	struct backoff *backoff = backoff_new("toy", toy->corpus);
	struct tally *tally = tally_new(toy->store, toy->sys, "one");
	struct fuzzer *fuzzer = fuzzer_new(&(struct fuzzer_plan){ toy->sys, toy->corpus, backoff, enabled,
								  .strategies_off = STRATEGY_BIT(STRATEGY_PROBE),
								  .seed = test_seed(), .tally = tally });
	int64_t reported = 0, counted = 0;
	struct error err;

	fuzzer_meet(fuzzer, &(struct executor_info){ .cpus = 1, .workers = 4 });
	for (int i = 0; i < JOBS; i++, wire.len = 0) {
		struct job job = { .wire = &wire };

		assert_true(fuzzer_next(fuzzer, &job));
		SCOPED(prog_freep) struct prog *prog = prog_decode(toy->sys, wire.data, wire.len, &err);
		const struct call_result first = { .returned = true,
						   .error = strcmp(prog_call(prog, 0)->name, "getpid") != 0 };
		bool is_asked = job.flags & WIRE_RUN_ALL_CALLS;

		reported += is_asked;
		fuzzer_result(fuzzer, job.tag,
			      &(struct run_result){ .duration_us = 1000, .calls = &first, .ncalls = is_asked });
	}
	fuzzer_free(fuzzer);
	backoff_free(backoff);
	tally_close(tally);
	assert_ok(store_flush(toy->store, &err) && store_each_tally(toy->store, "one", check_tally, &counted, &err),
		  &err);
	assert_in_range(reported, JOBS / 20, JOBS / 4);
	assert_int_equal(counted, reported);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(a_hint_that_was_lost_runs_again),
		toy_test(a_hint_that_keeps_being_lost_is_given_up),
		toy_test(hints_wait_for_the_end_of_a_hold),
		toy_test(a_leak_scan_that_is_due_outlasts_its_executor),
		toy_test(a_sample_of_the_runs_tells_which_calls_succeed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
