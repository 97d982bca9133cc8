#include "daemon/fuzz/yield.h"

#include "base/util.h"

#define FADE_EVERY_US 2e6
#define PRIOR_FOUND 4.0
#define PRIOR_US 50e3
#define PRIOR_PROGRAMS 10.0

void yield_add(struct yield *yield, struct yield news)
{
	yield->found += news.found;
	yield->spent_us += news.spent_us;
	yield->programs += news.programs;
}

void ledger_count(struct ledger *ledger, unsigned kind, struct yield news)
{
	double kept = ledger->kept;

	yield_add(&ledger->recent[kind], news);
	ledger->unfaded_us += news.spent_us;
	if (ledger->unfaded_us < FADE_EVERY_US)
		return;
	ledger->unfaded_us = 0;
	for (struct yield *yield = ledger->recent; yield < ledger->recent + LEDGER_KINDS; yield++)
		*yield = (struct yield){ kept * yield->found, kept * yield->spent_us, kept * yield->programs };
}

static double rate_of(const struct ledger *ledger, const struct yield *yield)
{
	return ledger->evenly ? 1 : (yield->found + PRIOR_FOUND) / (yield->spent_us + PRIOR_US);
}

void ledger_chances(const struct ledger *ledger, unsigned kinds, double chances[LEDGER_KINDS])
{
	double all_rates = 0;

	for (unsigned kind = 0; kind < LEDGER_KINDS; kind++)
		all_rates += chances[kind] = kinds >> kind & 1 ? rate_of(ledger, &ledger->recent[kind]) : 0;
	for (unsigned kind = 0; kind < LEDGER_KINDS; kind++) {
		const struct yield *yield = &ledger->recent[kind];

		if (kinds >> kind & 1)
			chances[kind] = MAX(chances[kind] / all_rates, ledger->least_share) *
					(yield->programs + PRIOR_PROGRAMS) / (yield->spent_us + PRIOR_US);
	}
}
