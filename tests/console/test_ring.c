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
		console_ring_add(ring, piece, len);
		assert_int_equal(console_ring_copy(ring, &cursor, &out), MIN(len, CONSOLE_RING_BYTES));
		assert_int_equal(cursor, end);
		for (size_t i = 0; i < out.len; i++)
			if (out.data[i] != byte_at(end - out.len + i))
				test_fail("round %d: byte %zu is wrong", round, i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(readers_get_the_newest_bytes_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
