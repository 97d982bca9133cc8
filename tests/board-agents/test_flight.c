#include "base/rng.h"
#include "board-agents/flight.h"
#include "tests/support/test.h"

#define WORKERS 4

static void programs_land_once_in_any_order(void **state)
{
	enum { TOTAL = 5000 };
	SCOPED(flights_free) struct flights flights = { 0 };
	struct rng rng = { test_seed() };
	bool flying[TOTAL + 2] = { 0 };

	for (uint64_t sent = 1; sent <= TOTAL; sent++) {
		flights_add(&flights, &(struct flight){ .seq = sent });
		flying[sent] = true;
		for (int tries = 0; tries < 3; tries++) {
			uint64_t seq = sent + 1 - rng_below(&rng, MIN(sent + 2, 100));
			struct flight *flight = flights_find(&flights, seq);

			assert_int_equal(flight != NULL, flying[seq]);
			if (flight)
				flights_land(&flights, flight);
			flying[seq] = false;
		}
	}
	const struct flight *flight = NULL;
	size_t count = 0;

	for (uint64_t seq = 1; seq <= TOTAL; seq++) {
		if (!flying[seq])
			continue;
		flight = flights_next(&flights, flight);
		assert_int_equal(flight->seq, seq);
		count++;
	}
	assert_null(flights_next(&flights, flight));
	assert_int_equal(flights.count, count);
}

struct traffic {
	size_t least, most, batches;
};

/* Five simulated seconds at that rate, of which the last is described. */
static struct traffic simulate(struct flights *flights, uint64_t *seq, uint64_t start_ms, unsigned per_second)
{
	struct traffic traffic = { .least = SIZE_MAX };

	for (uint64_t ms = 0; ms < 5000; ms++) {
		size_t wanted = flights_wanted(flights, WORKERS, start_ms + ms);
		size_t answers = (ms + 1) * per_second / 1000 - ms * per_second / 1000;

		if (ms >= 4000) {
			traffic.least = MIN(traffic.least, flights->count);
			traffic.most = MAX(traffic.most, flights->count + wanted);
			traffic.batches += wanted > 0;
		}
		while (wanted--)
			flights_add(flights, &(struct flight){ .seq = ++*seq });
		while (answers-- && flights->count)
			flights_land(flights, flights_next(flights, NULL));
	}
	return traffic;
}

static void the_window_follows_the_rate_and_keeps_workers_busy(void **state)
{
	SCOPED(flights_free) struct flights flights = { 0 };
	uint64_t seq = 0;
	struct traffic slow = simulate(&flights, &seq, 0, 10);
	struct traffic fast = simulate(&flights, &seq, 5000, 4000);
	struct traffic slower = simulate(&flights, &seq, 10000, 400);

	assert_in_range(slow.least, 3 * WORKERS, 6 * WORKERS);
	assert_in_range(fast.most, 950, 1050);
	assert_in_range(fast.least, 500, 700);
	assert_in_range(fast.batches, 5, 15);
	assert_in_range(slower.most, 95, 105);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(programs_land_once_in_any_order),
		cmocka_unit_test(the_window_follows_the_rate_and_keeps_workers_busy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
