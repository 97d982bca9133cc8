#include "daemon/fuzz/strategy.h"

#include "base/text.h"

#include <fnmatch.h>

/* Recent yields lose a sixteenth after this much of the board's time, so they look back about half a minute. */
#define FADE_EVERY_US 2e6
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

static double rate_of(const struct schedule *schedule, enum strategy strategy)
{
	return schedule->evenly ? 1 : yield_per_us(&schedule->recent[strategy]);
}

enum strategy schedule_pick(const struct schedule *schedule, unsigned usable, struct rng *rng)
{
	double chances[SCHEDULED_STRATEGIES] = { 0 }, all_rates = 0, all_chances = 0;

	for (int i = 0; i < SCHEDULED_STRATEGIES; i++)
		all_rates += usable & STRATEGY_BIT(i) ? rate_of(schedule, i) : 0;
	for (int i = 0; i < SCHEDULED_STRATEGIES; i++) {
		double program_us = yield_program_us(&schedule->recent[i]);

		if (usable & STRATEGY_BIT(i))
			all_chances += chances[i] = MAX(rate_of(schedule, i) / all_rates, LEAST_SHARE) / program_us;
	}
	double point = all_chances * (double)rng_below(rng, 1U << 30) / (1U << 30);

	for (int i = 0; i < SCHEDULED_STRATEGIES; i++)
		if ((point -= chances[i]) < 0)
			return i;
	return STRATEGY_GENERATE;
}

void schedule_count(struct schedule *schedule, enum strategy strategy, struct yield news)
{
	yield_add(&schedule->recent[strategy], news);
	yield_add(&schedule->total[strategy], news);
	schedule->unfaded_us += news.spent_us;
	if (schedule->unfaded_us < FADE_EVERY_US)
		return;
	schedule->unfaded_us = 0;
	for (int i = 0; i < STRATEGIES; i++)
		yield_fade(&schedule->recent[i], FADE);
}
