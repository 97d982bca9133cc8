#include "daemon/fuzz/strategy.h"

#include "base/text.h"

#include <fnmatch.h>

_Static_assert(STRATEGIES <= LEDGER_KINDS, "a ledger has room for every strategy");

/* Yields look back about half a minute. */
#define FADE (15.0 / 16)
/* Each keeps this much of the time, so that its yield stays known. Races also find bugs that no signal shows. */
#define LEAST_SHARE 0.015

const char *strategy_name(enum strategy strategy)
{
	static const char *const names[STRATEGIES] = {
		[STRATEGY_STACK] = "stack",
		[STRATEGY_GENERATE] = "generate",
		[STRATEGY_HINTS] = "hints",
		[STRATEGY_FAULTS] = "faults",
		[STRATEGY_INHERITED] = "inherited",
		[STRATEGY_PROBE] = "probe",
		[STRATEGY_YIELDS] = "yields",
		[STRATEGY_PRICES] = "prices",
		[STRATEGY_RARITY] = "rarity",
		[STRATEGY_MODULES] = "modules",
		[STRATEGY_CALL_WEIGHTS] = "call-weights",
		[STRATEGY_CALL_LINKS] = "call-links",
	};

	return strategy < STRATEGY_STACK ? mutation_names[strategy] : names[strategy];
}

bool strategy_parse_set(const char *const *patterns, unsigned *set, struct error *err)
{
	for (; *patterns; patterns++) {
		struct spelling spelling = { .word = *patterns };
		unsigned matched = 0;

		for (int strategy = 0; strategy < STRATEGIES; strategy++) {
			spelling_offer(&spelling, strategy_name(strategy));
			if (fnmatch(*patterns, strategy_name(strategy), 0) == 0)
				matched |= STRATEGY_BIT(strategy);
		}
		if (!matched)
			return error_set(err, ERROR_INPUT, "there is no strategy '%s'; the nearest is '%s'", *patterns,
					 spelling.best);
		*set |= matched;
	}
	return true;
}

struct schedule schedule_of(bool evenly)
{
	return (struct schedule){ .ledger = { .kept = FADE, .least_share = LEAST_SHARE, .evenly = evenly } };
}

enum strategy schedule_pick(const struct schedule *schedule, unsigned usable, struct rng *rng)
{
	double chances[LEDGER_KINDS], all_chances = 0;

	ledger_chances(&schedule->ledger, usable & (STRATEGY_BIT(SCHEDULED_STRATEGIES) - 1), chances);
	for (int i = 0; i < SCHEDULED_STRATEGIES; i++)
		all_chances += chances[i];

	double point = all_chances * (double)rng_below(rng, 1U << 30) / (1U << 30);

	for (int i = 0; i < SCHEDULED_STRATEGIES; i++)
		if ((point -= chances[i]) < 0)
			return i;
	return STRATEGY_GENERATE;
}

void schedule_count(struct schedule *schedule, enum strategy strategy, struct yield news)
{
	ledger_count(&schedule->ledger, strategy, news);
	yield_add(&schedule->total[strategy], news);
}
