#include "base/arena.h"
#include "base/map.h"
#include "base/reader.h"
#include "base/rng.h"
#include "tests/support/test.h"

static void varints_round_trip_and_stay_in_bounds(void **state)
{
	static const uint64_t numbers[] = { 0, 127, 128, 1ULL << 32, UINT64_MAX };
	SCOPED(buf_free) struct buf bytes = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		buf_put_varint(&bytes, numbers[i]);
	assert_int_equal(bytes.len, 1 + 1 + 2 + 5 + 10);

	struct reader whole = reader_of(bytes.data, bytes.len), cut = reader_of(bytes.data, bytes.len - 1);

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
		assert_int_equal(reader_varint(&whole), numbers[i]);
		reader_varint(&cut);
	}
	assert_false(whole.failed);
	assert_true(cut.failed);
	assert_null(reader_bytes(&whole, 1));
	assert_true(whole.failed);
}

static void a_buffer_grows_under_formatted_text(void **state)
{
	SCOPED(buf_free) struct buf text = { 0 };

	assert_string_equal(buf_str(&text), "");
	buf_printf(&text, "%1000s|%d", "", 42);
	buf_consume(&text, 999);
	assert_string_equal(buf_str(&text), " |42");
}

static void arena_memory_is_zeroed_aligned_and_apart(void **state)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	uint8_t *pieces[200];

	for (size_t i = 0; i < ARRAY_LEN(pieces); i++) {
		pieces[i] = arena_array(&arena, i + 1, 37);
		assert_int_equal((uintptr_t)pieces[i] % 8, 0);
		assert_int_equal(pieces[i][0] | pieces[i][(i + 1) * 37 - 1], 0);
		memset(pieces[i], (int)i + 1, (i + 1) * 37);
	}
	for (size_t i = 0; i < ARRAY_LEN(pieces); i++) {
		assert_int_equal(pieces[i][0], i + 1);
		assert_int_equal(pieces[i][(i + 1) * 37 - 1], i + 1);
	}
}

static void a_map_agrees_with_an_array(void **state)
{
	SCOPED(map_free) struct map map = { 0 };
	struct rng rng = { test_seed() };
	uint64_t counts[3000] = { 0 };
	size_t distinct = 0, visited = 0, cursor = 0;

	for (int i = 0; i < 5000; i++) {
		uint64_t key = rng_below(&rng, ARRAY_LEN(counts));

		distinct += counts[key]++ == 0;
		++*map_put(&map, key << 32);
	}
	for (uint64_t key = 0; key < ARRAY_LEN(counts); key++) {
		const uint64_t *found = map_find(&map, key << 32);

		assert_int_equal(found ? *found : 0, counts[key]);
	}
	while (map_next(&map, &cursor))
		visited++;
	assert_int_equal(visited, distinct);
}

static void an_error_gains_context_and_is_cut_to_fit(void **state)
{
	struct error err;

	assert_false(error_set(&err, ERROR_LAB, "line %d is busy", 17));
	assert_false(error_prefix(&err, "board %s", "a"));
	assert_string_equal(err.text, "board a: line 17 is busy");
	assert_int_equal(err.kind, ERROR_LAB);
	assert_false(error_prefix(&err, "%2000s", ""));
	assert_int_equal(strlen(err.text), sizeof(err.text) - 1);
	assert_false(error_set(&err, ERROR_LAB, "%*s€", (int)sizeof(err.text) - 3, ""));
	assert_int_equal(strlen(err.text), sizeof(err.text) - 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varints_round_trip_and_stay_in_bounds),
		cmocka_unit_test(a_buffer_grows_under_formatted_text),
		cmocka_unit_test(arena_memory_is_zeroed_aligned_and_apart),
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(an_error_gains_context_and_is_cut_to_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
