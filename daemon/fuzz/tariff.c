#include "daemon/fuzz/tariff.h"

#define BANDS 4
/* For a call that has not run yet. It is low, so that each gets to run. */
#define FIRST_PRICE_US 200.0
#define LEAST_PRICE_US 10.0
/* A run moves its calls' prices this far towards its own time, which counts as at most MOST_SURPRISE quotes. */
#define PRICE_STEP 0.25
#define MOST_SURPRISE 6.0
#define BOUND_STEP 0.01
/* Finds come in bursts, so yields look back about two minutes. */
#define FADE (63.0 / 64)
/* Bugs hide behind dear calls too, whether or not these find signal. */
#define LEAST_SHARE 0.1

struct tariff {
	double *prices_us;	     /* for each call */
	double bounds_us[BANDS - 1]; /* the highest price of each band but the last */
	struct ledger ledger;
};

struct tariff *tariff_new(const struct sys *sys)
{
	struct tariff *tariff = xcalloc(1, sizeof(*tariff));

	tariff->ledger = (struct ledger){ .kept = FADE, .least_share = LEAST_SHARE };
	tariff->prices_us = xcalloc(sys->ncalls, sizeof(*tariff->prices_us));
	for (size_t i = 0; i < sys->ncalls; i++)
		tariff->prices_us[i] = FIRST_PRICE_US;
	for (unsigned band = 0; band + 1 < BANDS; band++)
		tariff->bounds_us[band] = FIRST_PRICE_US * (4U << band);
	return tariff;
}

void tariff_free(struct tariff *tariff)
{
	free(tariff->prices_us);
	free(tariff);
}

static double price_of(const struct tariff *tariff, const struct prog *prog)
{
	double price_us = 0;

	for (size_t i = 0; i < prog_len(prog); i++)
		price_us += tariff->prices_us[prog_call(prog, i)->id];
	return price_us;
}

struct quote tariff_quote(struct tariff *tariff, const struct prog *prog)
{
	struct quote quote = { price_of(tariff, prog), 0 };

	/* A bound comes to rest where the steps up and down cancel, which is at its quantile. */
	for (unsigned band = 0; band + 1 < BANDS; band++) {
		bool above = quote.price_us > tariff->bounds_us[band];

		quote.band += above;
		tariff->bounds_us[band] *= 1 + BOUND_STEP * ((band + 1.0) / BANDS - !above);
	}
	return quote;
}

bool tariff_accepts(const struct tariff *tariff, struct quote quote, struct rng *rng)
{
	double wanted[LEDGER_KINDS], most = 0;

	ledger_chances(&tariff->ledger, (1U << BANDS) - 1, wanted);
	for (unsigned band = 0; band < BANDS; band++)
		most = MAX(most, wanted[band]);
	return most * (double)rng_below(rng, 1U << 30) / (1U << 30) < wanted[quote.band];
}

/* The dearer a call is thought to be, the more of a surprise is put down to it. */
void tariff_time(struct tariff *tariff, const struct prog *prog, double spent_us)
{
	if (!prog_len(prog))
		return;
	double factor = 1 + PRICE_STEP * (MIN(spent_us / price_of(tariff, prog), MOST_SURPRISE) - 1);

	for (size_t i = 0; i < prog_len(prog); i++) {
		double *price_us = &tariff->prices_us[prog_call(prog, i)->id];
		size_t first = 0;

		while (prog_call(prog, first) != prog_call(prog, i))
			first++;
		if (first == i)
			*price_us = MAX(*price_us * factor, LEAST_PRICE_US);
	}
}

void tariff_count(struct tariff *tariff, unsigned band, struct yield news)
{
	ledger_count(&tariff->ledger, band, news);
}
