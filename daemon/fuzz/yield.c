#include "daemon/fuzz/yield.h"

#define PRIOR_FOUND 4.0
#define PRIOR_US 50e3
#define PRIOR_PROGRAMS 10.0

void yield_add(struct yield *yield, struct yield news)
{
	yield->found += news.found;
	yield->spent_us += news.spent_us;
	yield->programs += news.programs;
}

void yield_fade(struct yield *yield, double kept)
{
	*yield = (struct yield){ kept * yield->found, kept * yield->spent_us, kept * yield->programs };
}

double yield_per_us(const struct yield *yield)
{
	return (yield->found + PRIOR_FOUND) / (yield->spent_us + PRIOR_US);
}

double yield_program_us(const struct yield *yield)
{
	return (yield->spent_us + PRIOR_US) / (yield->programs + PRIOR_PROGRAMS);
}
