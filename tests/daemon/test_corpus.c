#include "tests/support/test.h"
#include "tests/support/toy.h"

#define SIGNAL(...) signal_from((const uint64_t[]){ __VA_ARGS__ }, ARRAY_LEN(((const uint64_t[]){ __VA_ARGS__ })))
#define IN_MODULE (7ULL << 32 | 16)
#define HOUR_MS 3600000

/* Frees both. */
static void assert_same(struct signal got, struct signal expected)
{
	assert_int_equal(got.len, expected.len);
	for (size_t i = 0; i < got.len; i++)
		assert_int_equal(got.elements[i], expected.elements[i]);
	signal_free(&got);
	signal_free(&expected);
}

static bool add(struct toy *toy, const char *text, struct signal signal)
{
	SCOPED(prog_freep) struct prog *prog = toy_prog(toy, text);
	bool added = corpus_add(toy->corpus, &(struct corpus_find){ prog, &signal, &signal, .finders = 1 });

	signal_free(&signal);
	return added;
}

static struct prog *pick(struct toy *toy, struct rng *rng, size_t *entry)
{
	return corpus_pick(toy->corpus, &(struct picker){ .rng = rng }, entry, &(uint64_t){ 0 });
}

static struct signal claim(struct toy *toy, struct signal signal)
{
	corpus_claim(toy->corpus, &signal, 0);
	return signal;
}

static struct signal freed_by(struct toy *toy, struct corpus_cursor *cursor, uint64_t now_ms)
{
	SCOPED(signal_free) struct signal covered = { 0 };
	struct signal freed;

	corpus_follow(toy->corpus, cursor, now_ms, &covered, &freed);
	return freed;
}

static void signal_is_a_sorted_set_that_round_trips(void **state)
{
	SCOPED(signal_free) struct signal a = SIGNAL(IN_MODULE, 3, 0, 3, 9);
	SCOPED(signal_free) struct signal b = SIGNAL(3, 4, IN_MODULE);
	SCOPED(buf_free) struct buf stored = { 0 };
	struct signal decoded;

	assert_int_equal(a.len, 4);
	assert_same(signal_common(&a, &b), SIGNAL(3, IN_MODULE));
	signal_encode(&a, &stored);
	assert_false(signal_decode(stored.data, stored.len - 1, &decoded));
	assert_true(signal_decode(stored.data, stored.len, &decoded));
	signal_subtract(&decoded, &b);
	assert_same(decoded, SIGNAL(0, 9));
}

static void only_entries_that_add_signal_are_kept(void **state)
{
	struct toy *toy = *state;

	assert_true(add(toy, "getpid()", SIGNAL(1, 2)));
	assert_false(add(toy, "sync()", SIGNAL(2)));
	assert_false(add(toy, "getpid()", SIGNAL(1, 2, 3)));
	assert_true(add(toy, "sync()", SIGNAL(2, IN_MODULE)));
	assert_int_equal(corpus_size(toy->corpus).entries, 2);
	assert_int_equal(corpus_size(toy->corpus).coverage, 3);
}

static void a_restart_loses_nothing(void **state)
{
	struct toy *toy = *state;
	struct signal covered, freed;
	struct rng rng = { 1 };

	assert_null(pick(toy, &rng, &(size_t){ 0 }));
	assert_true(add(toy, "alarm(0x5)", SIGNAL(1, IN_MODULE)));
	toy_reopen(toy, "first");

	SCOPED(prog_freep) struct prog *picked = pick(toy, &rng, &(size_t){ 0 });

	assert_prog_is(picked, "alarm(0x5)\n");
	corpus_follow(toy->corpus, &(struct corpus_cursor){ 0 }, 0, &covered, &freed);
	assert_same(covered, SIGNAL(1, IN_MODULE));
	assert_same(freed, (struct signal){ 0 });
	assert_null(legacy_take(corpus_legacy(toy->corpus), 1));
}

static struct signal covered_since(struct toy *toy, struct corpus_cursor *cursor)
{
	SCOPED(signal_free) struct signal freed = { 0 };
	struct signal covered;

	corpus_follow(toy->corpus, cursor, 0, &covered, &freed);
	return covered;
}

static void a_new_executor_hears_all_and_an_old_one_the_news(void **state)
{
	struct toy *toy = *state;
	struct corpus_cursor early = { 0 }, late = { 0 };

	assert_true(add(toy, "alarm(0x5)", SIGNAL(5, IN_MODULE)));
	assert_same(covered_since(toy, &early), SIGNAL(5, IN_MODULE));
	assert_true(add(toy, "getpid()", SIGNAL(5, 7)));
	assert_true(add(toy, "sync()", SIGNAL(1)));
	assert_same(covered_since(toy, &late), SIGNAL(1, 5, 7, IN_MODULE));
	assert_same(covered_since(toy, &early), SIGNAL(1, 7));
	assert_same(covered_since(toy, &late), (struct signal){ 0 });
	assert_same(covered_since(toy, &(struct corpus_cursor){ 0 }), SIGNAL(1, 5, 7, IN_MODULE));
}

static void slow_entries_are_picked_less(void **state)
{
	static const unsigned durations_us[] = { 100000, 1000 };
	struct toy *toy = *state;
	struct rng rng = { test_seed() };
	unsigned picks[2] = { 0 };
	size_t entry;

	assert_true(add(toy, "sync()", SIGNAL(1)));
	assert_true(add(toy, "getpid()", SIGNAL(2)));
	for (int i = 0; i < 2000; i++) {
		prog_free(pick(toy, &rng, &entry));
		corpus_charge(toy->corpus, entry, durations_us[entry], 0);
		picks[entry]++;
	}
	assert_in_range(picks[0], 1, picks[1] / 3);
}

static void entries_whose_signal_stays_rare_are_picked_more(void **state)
{
	struct toy *toy = *state;
	SCOPED(signal_free) struct signal common = SIGNAL(1, 2, 3, 4);
	struct rng rng = { test_seed() };
	unsigned picks[12] = { 0 };
	size_t entry;

	assert_true(add(toy, "sync()", SIGNAL(1, 2, 3, 4)) && add(toy, "getpid()", SIGNAL(5, 6, 7, 8)));
	for (uint64_t element = 10; element < 20; element++) {
		SCOPED(freep) char *text = xasprintf("alarm(%#x)", (unsigned)element);
		SCOPED(prog_freep) struct prog *prog = toy_prog(toy, text);

		assert_true(corpus_add(toy->corpus, &(struct corpus_find){ prog, &(struct signal){ &element, 1 },
									   &common, .finders = 1 }));
	}
	for (int i = 0; i < 10000; i++) {
		prog_free(pick(toy, &rng, &entry));
		corpus_charge(toy->corpus, entry, 1000, 0);
		picks[entry]++;
	}
	assert_in_range(picks[0], 1, picks[1] / 2);
}

static void a_new_build_gets_the_programs_but_not_their_signal(void **state)
{
	struct toy *toy = *state;

	assert_true(add(toy, "sync()", SIGNAL(1)) && add(toy, "alarm(0x5)", SIGNAL(2, 3)));
	toy_reopen(toy, "second");

	SCOPED(prog_freep) struct prog *inherited = legacy_take(corpus_legacy(toy->corpus), 1);

	assert_int_equal(corpus_size(toy->corpus).coverage, 0);
	assert_prog_is(inherited, "alarm(0x5)\n");
	prog_free(legacy_take(corpus_legacy(toy->corpus), 1));
	assert_null(legacy_take(corpus_legacy(toy->corpus), 1));
}

static void a_short_night_strands_no_program(void **state)
{
	struct toy *toy = *state;
	size_t inherited = 0;

	assert_true(add(toy, "alarm(0x1)", SIGNAL(1)) && add(toy, "alarm(0x2)", SIGNAL(2)) &&
		    add(toy, "sync()", SIGNAL(3)));
	toy_reopen(toy, "second");
	assert_true(add(toy, "sync()", SIGNAL(1)) && add(toy, "getpid()", SIGNAL(2)));
	toy_reopen(toy, "third");
	for (struct prog *prog; (prog = legacy_take(corpus_legacy(toy->corpus), 1)); prog_free(prog))
		inherited++;
	assert_int_equal(inherited, 4);
}

static void count_row(void *ctx, const struct corpus_row *row)
{
	++*(int *)ctx;
}

static void a_program_without_descriptions_claims_nothing_and_stays_stored(void **state)
{
	struct toy *toy = *state;
	struct error err;
	int rows = 0;

	store_put_entry(toy->store, "first", &(struct corpus_row){ 1, "retired()\nsync()\n", "\1", .signal_len = 1 });
	toy_reopen(toy, "first");

	SCOPED(prog_freep) struct prog *repaired = legacy_take(corpus_legacy(toy->corpus), 1);

	assert_prog_is(repaired, "sync()\n");
	assert_int_equal(corpus_size(toy->corpus).coverage, 0);
	assert_ok(store_each_entry(toy->store, "first", count_row, &rows, &err), &err);
	assert_int_equal(rows, 1);
}

static void an_element_is_claimed_once_until_released(void **state)
{
	struct toy *toy = *state;
	SCOPED(signal_free) struct signal mine = { 0 };

	assert_true(add(toy, "getpid()", SIGNAL(1)));
	mine = claim(toy, SIGNAL(1, 2, 3));
	assert_same(claim(toy, SIGNAL(2, 3, 4)), SIGNAL(4));
	assert_int_equal(corpus_size(toy->corpus).coverage, 1);
	assert_true(add(toy, "sync()", SIGNAL(3)));
	corpus_release(toy->corpus, &mine);
	assert_same(claim(toy, SIGNAL(1, 2, 3, 4)), SIGNAL(2));
}

static void the_claims_of_a_board_that_is_down_lapse(void **state)
{
	struct toy *toy = *state;
	struct corpus_cursor cursor = { 0 };

	assert_same(claim(toy, SIGNAL(1, 2)), SIGNAL(1, 2));
	assert_true(add(toy, "getpid()", SIGNAL(1)));
	assert_same(freed_by(toy, &cursor, 1000), (struct signal){ 0 });
	assert_same(freed_by(toy, &cursor, HOUR_MS), SIGNAL(2));
	assert_same(claim(toy, SIGNAL(1, 2)), SIGNAL(2));
}

static void flaky_signal_waits_longer_each_time(void **state)
{
	struct toy *toy = *state;
	struct corpus_cursor cursor = { 0 };
	uint64_t now_ms = 0, last_wait_ms = 0;

	for (int strike = 0; strike < 4; strike++) {
		SCOPED(signal_free) struct signal flaky = claim(toy, SIGNAL(5));
		uint64_t start_ms = now_ms;
		struct signal freed = { 0 };

		assert_int_equal(flaky.len, 1);
		corpus_set_aside(toy->corpus, &flaky, now_ms);
		assert_same(claim(toy, SIGNAL(5)), (struct signal){ 0 });
		while (!freed.len && now_ms < HOUR_MS)
			signal_replace(&freed, freed_by(toy, &cursor, now_ms += 1000));
		assert_same(freed, SIGNAL(5));
		assert_true(now_ms - start_ms > last_wait_ms);
		last_wait_ms = now_ms - start_ms;
	}
	assert_int_equal(corpus_size(toy->corpus).coverage, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(signal_is_a_sorted_set_that_round_trips),
		toy_test(only_entries_that_add_signal_are_kept),
		toy_test(a_restart_loses_nothing),
		toy_test(a_new_executor_hears_all_and_an_old_one_the_news),
		toy_test(slow_entries_are_picked_less),
		toy_test(entries_whose_signal_stays_rare_are_picked_more),
		toy_test(a_new_build_gets_the_programs_but_not_their_signal),
		toy_test(a_short_night_strands_no_program),
		toy_test(a_program_without_descriptions_claims_nothing_and_stays_stored),
		toy_test(an_element_is_claimed_once_until_released),
		toy_test(the_claims_of_a_board_that_is_down_lapse),
		toy_test(flaky_signal_waits_longer_each_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
