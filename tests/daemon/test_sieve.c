#include "base/rng.h"
#include "daemon/repro/sieve.h"
#include "tests/support/test.h"

#define MAX_UNITS 64

struct cost {
	unsigned hits, misses;
};

static uint64_t all_of(size_t count)
{
	return UINT64_MAX >> (MAX_UNITS - count);
}

/* Checks that the last set that hit is the needed one. */
static struct cost sift(uint64_t needed, size_t count, unsigned strides)
{
	size_t order[MAX_UNITS];
	uint64_t best = all_of(count);
	struct cost cost = { 0 };

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	struct sieve *sieve = sieve_new(order, count, 0, strides);

	for (const bool *question; (question = sieve_question(sieve));) {
		uint64_t set = 0;

		for (size_t i = 0; i < count; i++)
			set |= (uint64_t)question[i] << i;
		bool hit = (set & needed) == needed;

		assert_true(set && set != best && !(set & ~best));
		best = hit ? set : best;
		cost.hits += hit;
		cost.misses += !hit;
		sieve_answer(sieve, hit);
	}
	sieve_free(sieve);
	assert_int_equal(best, needed);
	return cost;
}

static void it_ends_at_the_needed_units(void **state)
{
	struct rng rng = { test_seed() };

	for (uint64_t needed = 1; needed < 1 << 9; needed++)
		sift(needed, 9, 2 + needed % 20);
	for (int i = 0; i < 300; i++) {
		uint64_t needed = 0;

		for (int units = 0; units <= i % 8; units++)
			needed |= 1ULL << rng_next(&rng) % MAX_UNITS;
		sift(needed, MAX_UNITS, 2 + i % 47);
	}
}

static void a_good_order_costs_few_hits(void **state)
{
	assert_int_equal(sift(0x1f, 40, 48).hits, 1);
	assert_int_equal(sift(0x0f | 1 << 12, 40, 48).hits, 2);
	assert_int_equal(sift(all_of(6), 6, 48).hits, 0);
}

static void fewer_strides_take_fewer_tries(void **state)
{
	struct cost coarse = sift(1ULL << 50, MAX_UNITS, 2), fine = sift(1ULL << 50, MAX_UNITS, 48);

	assert_true(coarse.misses < fine.misses / 2);
	assert_true(coarse.hits >= fine.hits);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_ends_at_the_needed_units),
		cmocka_unit_test(a_good_order_costs_few_hits),
		cmocka_unit_test(fewer_strides_take_fewer_tries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
