#include "daemon/fuzz/tariff.h"
#include "tests/support/test.h"
#include "tests/support/toy.h"

#define OFFERS 200000
#define KINDS 4

static const char *const texts[KINDS] = { "getpid()", "getpid()\nalarm(0x1)", "getpid()\nioctl$A(0x1)",
					  "getpid()\nsync()" };
static const double times_us[KINDS] = { 500, 2000, 8000, 32000 };

/* Offers the kinds equally often, and gives each one's share of the time in the second half, in percent. */
static void share_out(struct toy *toy, const double found_per_second[KINDS], unsigned percents[KINDS])
{
	struct tariff *tariff = tariff_new(toy->sys);
	struct rng rng = { test_seed() };
	struct prog *progs[KINDS];
	double spent_us[KINDS] = { 0 }, all_us = 0;

	for (int kind = 0; kind < KINDS; kind++)
		progs[kind] = toy_prog(toy, texts[kind]);
	for (int i = 0; i < OFFERS; i++) {
		size_t kind = rng_below(&rng, KINDS);
		/* Runs differ by up to a tenth, as they do on a board. */
		double us = times_us[kind] * (0.9 + 0.002 * (double)rng_below(&rng, 100));
		struct quote quote = tariff_quote(tariff, progs[kind]);

		if (!tariff_accepts(tariff, quote, &rng))
			continue;
		tariff_time(tariff, progs[kind], us);
		tariff_count(tariff, quote.band, (struct yield){ found_per_second[kind] * us / 1e6, us, 1 });
		spent_us[kind] += i > OFFERS / 2 ? us : 0;
		all_us += i > OFFERS / 2 ? us : 0;
	}
	for (int kind = 0; kind < KINDS; kind++) {
		percents[kind] = (unsigned)(100 * spent_us[kind] / all_us);
		prog_free(progs[kind]);
	}
	tariff_free(tariff);
}

/* Run as offered, the dearest would take 75%. */
static void programs_that_find_as_much_a_second_share_the_time(void **state)
{
	unsigned percents[KINDS];

	share_out(*state, (double[]){ 50, 50, 50, 50 }, percents);
	for (int kind = 0; kind < KINDS; kind++)
		assert_in_range(percents[kind], 12, 45);
}

static void dear_programs_get_the_time_when_they_alone_find_anything(void **state)
{
	unsigned percents[KINDS];

	share_out(*state, (double[]){ 0, 0, 0, 50 }, percents);
	assert_in_range(percents[KINDS - 1], 60, 95);
}

static void dear_programs_that_find_nothing_still_run(void **state)
{
	unsigned percents[KINDS];

	share_out(*state, (double[]){ 50, 0, 0, 0 }, percents);
	assert_in_range(percents[KINDS - 1], 3, 25);
}

static void a_price_goes_to_the_call_that_took_the_time(void **state)
{
	struct tariff *tariff = tariff_new(((struct toy *)*state)->sys);
	SCOPED(prog_freep) struct prog *cheap = toy_prog(*state, "getpid()\nalarm(0x1)");
	SCOPED(prog_freep) struct prog *dear = toy_prog(*state, "getpid()\nsync()");
	SCOPED(prog_freep) struct prog *unseen = toy_prog(*state, "sync()\nsync()");

	for (int i = 0; i < 100; i++) {
		tariff_time(tariff, cheap, 1000);
		tariff_time(tariff, dear, 50000);
	}
	assert_in_range(tariff_quote(tariff, cheap).price_us, 900, 1100);
	assert_in_range(tariff_quote(tariff, unseen).price_us, 90000, 110000);
	tariff_free(tariff);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(programs_that_find_as_much_a_second_share_the_time),
		toy_test(dear_programs_get_the_time_when_they_alone_find_anything),
		toy_test(dear_programs_that_find_nothing_still_run),
		toy_test(a_price_goes_to_the_call_that_took_the_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
