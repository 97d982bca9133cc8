#include "daemon/repro/odds.h"

#include "base/util.h"

#include <assert.h>

/* Against rounding, where the chance is exactly the percentage. */
#define SLACK 1e-12

/* Laplace's rule of succession, after `quiet` more misses. */
static double odds_of_a_miss(unsigned hits, unsigned tries, unsigned quiet)
{
	return (tries - MIN(hits, tries) + quiet + 1.0) / (tries + quiet + 2.0);
}

double odds_of_showing(unsigned hits, unsigned tries, unsigned further)
{
	double hidden = 1;

	for (unsigned quiet = 0; quiet < further; quiet++)
		hidden *= odds_of_a_miss(hits, tries, quiet);
	return 1 - hidden;
}

unsigned odds_tries_needed(unsigned hits, unsigned tries, unsigned percent)
{
	double hidden = 1;
	unsigned quiet = 0;

	assert(percent < 100);
	do
		hidden *= odds_of_a_miss(hits, tries, quiet++);
	while (1 - hidden < percent / 100.0 - SLACK);
	return quiet;
}
