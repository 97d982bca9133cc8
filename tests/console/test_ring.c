#include "base/rng.h"
#include "console/ring.h"
#include "tests/support/test.h"

static char byte_at(uint64_t position)
{
	return (char)(position % 251);
}

static void readers_get_the_newest_bytes_in_order(void **state)
{
	SCOPED(freep) struct console_ring *ring = xcalloc(1, sizeof(*ring));
	SCOPED(freep) char *piece = xmalloc(CONSOLE_RING_BYTES * 3 / 2);
	struct rng rng = { test_seed() };
	uint64_t cursor = 0, end = 0;

	for (int round = 0; round < 12; round++) {
		SCOPED(buf_free) struct buf out = { 0 };
		size_t len = round == 5 ? CONSOLE_RING_BYTES * 3 / 2 : rng_below(&rng, CONSOLE_RING_BYTES / 2);

		for (size_t i = 0; i < len; i++)
			piece[i] = byte_at(end++);
		console_ring_add(ring, piece, len, 0);
		assert_int_equal(console_ring_copy(ring, &cursor, &out), MIN(len, CONSOLE_RING_BYTES));
		assert_int_equal(cursor, end);
		for (size_t i = 0; i < out.len; i++)
			if (out.data[i] != byte_at(end - out.len + i))
				test_fail("round %d: byte %zu is wrong", round, i);
	}
}

static void bytes_keep_their_time_until_it_is_forgotten(void **state)
{
	SCOPED(freep) struct console_ring *ring = xcalloc(1, sizeof(*ring));
	uint64_t time_ms;

	assert_false(console_ring_arrival(ring, 0, &time_ms));
	console_ring_add(ring, "abc", 3, 1000);
	console_ring_add(ring, "de", 2, 2000);
	assert_true(console_ring_arrival(ring, 2, &time_ms));
	assert_int_equal(time_ms, 1000);
	assert_true(console_ring_arrival(ring, 3, &time_ms));
	assert_int_equal(time_ms, 2000);
	assert_false(console_ring_arrival(ring, 5, &time_ms));
	for (uint64_t i = 0; i < CONSOLE_RING_MARKS; i++)
		console_ring_add(ring, "x", 1, 3000 + 100 * i);
	assert_false(console_ring_arrival(ring, 4, &time_ms));
	assert_true(console_ring_arrival(ring, 6, &time_ms));
	assert_int_equal(time_ms, 3100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(readers_get_the_newest_bytes_in_order),
		cmocka_unit_test(bytes_keep_their_time_until_it_is_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
