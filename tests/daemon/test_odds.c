/* How many quiet tries are asked for, and what an assay makes of its tries. */
#include "base/rng.h"
#include "daemon/repro/odds.h"
#include "daemon/repro/score.h"
#include "tests/support/test.h"

#include <math.h>

static void a_flakier_reproducer_needs_more_tries(void **state)
{
	/* With h hits of n, k misses in a row have the chance (n+1)! (n-h+k)! / ((n-h)! (n+k+1)!). */
	static const struct {
		unsigned hits, tries, percent, needed;
	} cases[] = {
		{ 3, 3, 99, 5 },  { 2, 3, 99, 11 },    { 1, 3, 99, 32 },    { 1, 1, 99, 13 }, { 3, 3, 90, 2 },
		{ 0, 0, 99, 99 }, { 100, 100, 99, 1 }, { 1, 100, 99, 905 }, { 3, 3, 50, 1 },  { 5, 3, 99, 5 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		unsigned hits = cases[i].hits, tries = cases[i].tries;
		unsigned needed = odds_tries_needed(hits, tries, cases[i].percent);

		if (needed != cases[i].needed)
			test_fail("%u of %u at %u%%: got %u", hits, tries, cases[i].percent, needed);
		assert_true(odds_of_showing(hits, tries, needed) > cases[i].percent / 100.0 - 1e-9);
		assert_true(odds_of_showing(hits, tries, needed - 1) < cases[i].percent / 100.0);
	}
}

static double uniform(struct rng *rng)
{
	return ldexp((double)(rng_next(rng) >> 11), -53);
}

/* Bugs that are still there, with rates from 0 to 1, are measured in three tries and then retested. */
static void the_stated_confidence_holds_for_simulated_bugs(void **state)
{
	struct rng rng = { test_seed() };
	unsigned retested = 0, missed = 0;

	while (retested < 200000) {
		double rate = uniform(&rng);
		unsigned hits = 0;
		enum assay_verdict verdict;

		for (int i = 0; i < 3; i++)
			hits += uniform(&rng) < rate;
		if (!hits)
			continue;
		struct score score = { .wanted_tries = odds_tries_needed(hits, 3, 99) };

		while (!score_verdict(&score, &verdict))
			score_add(&score, uniform(&rng) < rate ? TRIAL_HIT : TRIAL_MISS);
		retested++;
		missed += verdict == ASSAY_QUIET;
	}
	/* About 1,750 are to be expected, give or take 42. */
	assert_in_range(missed, 1500, 2000);
}

static void only_tries_that_ran_count(void **state)
{
	static const struct {
		const char *ends; /* miss, Hit, other crash, void; the last of them decides */
		unsigned wanted_tries, wanted_hits;
		enum assay_verdict verdict;
	} cases[] = {
		{ "mmm", 3, 0, ASSAY_QUIET },	 { "mmH", 3, 0, ASSAY_FIRES },	{ "H", 3, 0, ASSAY_FIRES },
		{ "momvvm", 3, 0, ASSAY_QUIET }, { "ooo", 3, 0, ASSAY_OTHER },	{ "mmvvv", 3, 0, ASSAY_LAB_FAULT },
		{ "oomo", 3, 0, ASSAY_OTHER },	 { "ooH", 3, 0, ASSAY_FIRES },	{ "HmH", 9, 2, ASSAY_FIRES },
		{ "Hmm", 3, 2, ASSAY_FIRES },	 { "Hvvv", 9, 2, ASSAY_FIRES }, { "mmomomom", 5, 0, ASSAY_QUIET },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct score score = { .wanted_tries = cases[i].wanted_tries, .wanted_hits = cases[i].wanted_hits };
		enum assay_verdict verdict;

		for (const char *end = cases[i].ends; *end; end++) {
			if (score_verdict(&score, &verdict))
				test_fail("%s: decided before %s", cases[i].ends, end);
			score_add(&score, *end == 'm'	? TRIAL_MISS
					  : *end == 'H' ? TRIAL_HIT
					  : *end == 'o' ? TRIAL_OTHER
							: TRIAL_VOID);
		}
		if (!score_verdict(&score, &verdict) || verdict != cases[i].verdict)
			test_fail("%s: not %s", cases[i].ends, assay_verdict_name(cases[i].verdict));
	}
}

static void a_flaky_reproducer_is_tried_on_several_boots(void **state)
{
	for (int flaky = 0; flaky < 2; flaky++) {
		struct score score = { .wanted_tries = 32, .flaky = flaky };
		enum assay_verdict verdict;
		unsigned boots = 1;

		while (!score_verdict(&score, &verdict)) {
			if (score_wants_boot(&score)) {
				boots++;
				score.boot_tries = 0;
			}
			score_add(&score, TRIAL_MISS);
		}
		assert_int_equal(boots, flaky ? 3 : 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flakier_reproducer_needs_more_tries),
		cmocka_unit_test(the_stated_confidence_holds_for_simulated_bugs),
		cmocka_unit_test(only_tries_that_ran_count),
		cmocka_unit_test(a_flaky_reproducer_is_tried_on_several_boots),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
