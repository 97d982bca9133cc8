#include "base/clock.h"
#include "base/rng.h"
#include "board-agents/record_write.h"
#include "board-agents/watch.h"
#include "tests/support/test.h"

#include <pthread.h>

#define PROGRAM_BYTES 1000
#define MEGABYTE (1U << 20)

/* The same for the same seq, and as good as incompressible. */
static void make_program(uint64_t seq, uint64_t program[PROGRAM_BYTES / 8])
{
	struct rng rng = { seq * 1000003 };

	for (size_t i = 0; i < PROGRAM_BYTES / 8; i++)
		program[i] = rng_next(&rng);
}

static void add_programs(struct record *record, uint64_t first, uint64_t last)
{
	uint64_t program[PROGRAM_BYTES / 8];

	for (uint64_t seq = first; seq <= last; seq++) {
		make_program(seq, program);
		record_add_program(record, seq, seq % 4, program, sizeof(program));
	}
}

static bool holds(struct record *record, uint64_t seq)
{
	SCOPED(buf_free) struct buf wire = { 0 };
	uint64_t program[PROGRAM_BYTES / 8];

	if (!record_find_program(record, seq, &wire))
		return false;
	make_program(seq, program);
	assert_int_equal(wire.len, sizeof(program));
	assert_memory_equal(wire.data, program, sizeof(program));
	return true;
}

struct tally {
	uint64_t first_seq, last_seq, last_ms;
	size_t programs, texts;
};

static void count_in_order(void *ctx, const struct record_entry *entry)
{
	struct tally *tally = ctx;

	assert_true(entry->time_ms >= tally->last_ms);
	tally->last_ms = entry->time_ms;
	if (entry->kind != RECORD_PROGRAM) {
		tally->texts++;
		return;
	}
	assert_true(entry->seq > tally->last_seq);
	assert_int_equal(entry->flags, entry->seq % 4);
	if (!tally->programs++)
		tally->first_seq = entry->seq;
	tally->last_seq = entry->seq;
}

static struct tally walk(struct record *record, uint64_t span_ms)
{
	struct tally tally = { 0 };

	record_walk(record, span_ms, count_in_order, &tally);
	return tally;
}

static void describe(void *text, const struct record_entry *entry)
{
	buf_printf(text, "%d:%.*s ", entry->kind, (int)entry->len, entry->data);
}

static void all_kinds_share_one_timeline(void **state)
{
	struct record *record = record_new(MEGABYTE, RECORD_KEEP_MS);
	SCOPED(buf_free) struct buf text = { 0 };

	record_add_text(record, RECORD_EVENT, "on", 2);
	record_add_program(record, 1, 0, "one", 3);
	record_add_text(record, RECORD_CONSOLE, "line", 4);
	record_add_program(record, 2, 0, NULL, 0);
	record_walk(record, UINT64_MAX, describe, &text);
	assert_string_equal(buf_str(&text), "2:on 0:one 1:line 0: ");
	record_free(record);
}

static void programs_are_found_across_blocks_until_a_clear(void **state)
{
	struct record *record = record_new(64 * MEGABYTE, RECORD_KEEP_MS);

	add_programs(record, 1, 3000);
	for (uint64_t seq = 1; seq <= 3000; seq++)
		assert_true(holds(record, seq));
	assert_false(holds(record, 0));
	assert_false(holds(record, 3001));
	record_pin(record, 5);
	assert_int_equal(walk(record, UINT64_MAX).programs, 3000);
	record_clear(record);
	assert_false(holds(record, 5));
	assert_int_equal(walk(record, UINT64_MAX).programs, 0);
	record_free(record);
}

static void entries_are_compressed(void **state)
{
	struct record *record = record_new(64 * MEGABYTE, RECORD_KEEP_MS);
	uint64_t program[PROGRAM_BYTES / 8];

	for (uint64_t seq = 1; seq <= 10000; seq++) {
		make_program(seq % 10, program);
		record_add_program(record, seq, 0, program, sizeof(program));
	}
	assert_in_range(record_bytes(record), 1, MEGABYTE);
	record_free(record);
}

static void the_size_is_bounded_and_stuck_programs_stay(void **state)
{
	struct record *record = record_new(MEGABYTE, RECORD_KEEP_MS);

	add_programs(record, 1, 10);
	record_pin(record, 7);
	record_pin(record, 3);
	record_pin(record, 3);
	add_programs(record, 11, 5000);
	assert_in_range(record_bytes(record), MEGABYTE / 2, MEGABYTE);
	assert_true(holds(record, 3) && holds(record, 7) && holds(record, 5000));
	assert_false(holds(record, 4));
	assert_int_equal(walk(record, UINT64_MAX).first_seq, 3);
	record_free(record);
}

static void old_entries_go_first_and_only_when_there_are_many(void **state)
{
	struct record *record = record_new(128 * MEGABYTE, 20);

	add_programs(record, 1, 1000);
	clock_sleep_ms(30);
	add_programs(record, 1001, 1500);
	assert_true(holds(record, 1));
	add_programs(record, 1501, 4000);
	assert_false(holds(record, 1));
	record_free(record);

	record = record_new(128 * MEGABYTE, RECORD_KEEP_MS);
	add_programs(record, 1, 4000);
	assert_true(holds(record, 1));
	record_free(record);
}

static void a_walk_leaves_out_what_is_older_than_its_span(void **state)
{
	struct record *record = record_new(MEGABYTE, RECORD_KEEP_MS);

	add_programs(record, 1, 10);
	record_pin(record, 2);
	clock_sleep_ms(30);
	struct tally tally = walk(record, 20);

	assert_int_equal(tally.programs, 1);
	assert_int_equal(tally.first_seq, 2);
	record_free(record);
}

static void *add_console_lines(void *record)
{
	static const char line[PROGRAM_BYTES] = "line";

	for (int i = 0; i < 1000; i++)
		record_add_text(record, RECORD_CONSOLE, line, sizeof(line));
	return NULL;
}

static void join_console_thread(void *record, const struct record_entry *entry)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, add_console_lines, record), 0);
	pthread_join(thread, NULL);
}

static void the_console_does_not_wait_for_a_reader(void **state)
{
	struct record *record = record_new(MEGABYTE, RECORD_KEEP_MS);

	add_programs(record, 1, 1);
	record_walk(record, UINT64_MAX, join_console_thread, record);
	assert_int_equal(walk(record, UINT64_MAX).texts, 1000);
	record_free(record);
}

static void entries_do_not_age_while_the_record_is_held(void **state)
{
	struct record *record = record_new(MEGABYTE, RECORD_KEEP_MS);
	uint64_t start_ms = clock_ms();

	add_programs(record, 1, 1);
	record_hold(record, true);
	uint64_t span_ms = clock_ms() - start_ms + 1;

	clock_sleep_ms(span_ms + 2);
	assert_int_equal(walk(record, span_ms).last_seq, 1);
	record_hold(record, false);
	assert_int_equal(walk(record, span_ms).last_seq, 0);
	record_free(record);
}

static void add_length(void *ctx, const struct record_entry *entry)
{
	((size_t *)ctx)[entry->kind] += entry->len;
}

static void a_flood_is_recorded_only_in_part(void **state)
{
	static const char line[] = "[    9.000000] i2c 0-0050: spurious interrupt, status 0x00000000\r\n";
	uint64_t start_ms = clock_ms();
	struct record *record = record_new(512 * MEGABYTE, RECORD_KEEP_MS);
	struct watch *watch = watch_new(record);
	size_t bytes[RECORD_EVENT + 1] = { 0 };

	/* Well beyond the rate, however slow the host. */
	for (size_t fed = 0; fed < 4 * MEGABYTE + 128 * (clock_ms() - start_ms); fed += strlen(line))
		watch_feed(watch, line, strlen(line));
	record_walk(record, UINT64_MAX, add_length, bytes);
	assert_in_range(bytes[RECORD_CONSOLE], MEGABYTE / 2, MEGABYTE + 64 * (clock_ms() - start_ms + 1));
	assert_true(bytes[RECORD_EVENT] > 0);
	watch_free(watch);
	record_free(record);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_kinds_share_one_timeline),
		cmocka_unit_test(entries_do_not_age_while_the_record_is_held),
		cmocka_unit_test(programs_are_found_across_blocks_until_a_clear),
		cmocka_unit_test(entries_are_compressed),
		cmocka_unit_test(a_flood_is_recorded_only_in_part),
		cmocka_unit_test(the_size_is_bounded_and_stuck_programs_stay),
		cmocka_unit_test(old_entries_go_first_and_only_when_there_are_many),
		cmocka_unit_test(a_walk_leaves_out_what_is_older_than_its_span),
		cmocka_unit_test(the_console_does_not_wait_for_a_reader),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
