#include "daemon/fuzz/strategy.h"

#include "base/text.h"

#include <fnmatch.h>

/* Recent yields lose a sixteenth after this much of the board's time, so they look back about half a minute. */
#define FADE_EVERY_US 2e6
#define FADE (15.0 / 16)
/* What a strategy is taken to have done before it has been tried. */
#define PRIOR_FOUND 4.0
#define PRIOR_US 50e3
#define PRIOR_PROGRAMS 10.0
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
		[STRATEGY_RARITY] = "rarity",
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
	const struct yield *yield = &schedule->recent[strategy];

	return schedule->evenly ? 1 : (yield->found + PRIOR_FOUND) / (yield->spent_us + PRIOR_US);
}

enum strategy schedule_pick(const struct schedule *schedule, unsigned usable, struct rng *rng)
{
	double chances[SCHEDULED_STRATEGIES] = { 0 }, all_rates = 0, all_chances = 0;

	for (int i = 0; i < SCHEDULED_STRATEGIES; i++)
		all_rates += usable & STRATEGY_BIT(i) ? rate_of(schedule, i) : 0;
	for (int i = 0; i < SCHEDULED_STRATEGIES; i++) {
		const struct yield *yield = &schedule->recent[i];
		double program_us = (yield->spent_us + PRIOR_US) / (yield->programs + PRIOR_PROGRAMS);

		if (usable & STRATEGY_BIT(i))
			all_chances += chances[i] = MAX(rate_of(schedule, i) / all_rates, LEAST_SHARE) / program_us;
	}
	double point = all_chances * (double)rng_below(rng, 1U << 30) / (1U << 30);

	for (int i = 0; i < SCHEDULED_STRATEGIES; i++)
		if ((point -= chances[i]) < 0)
			return i;
	return STRATEGY_GENERATE;
}

static void add_yield(struct yield *yield, struct yield news, double kept)
{
	yield->found = kept * yield->found + news.found;
	yield->spent_us = kept * yield->spent_us + news.spent_us;
	yield->programs = kept * yield->programs + news.programs;
}

void schedule_count(struct schedule *schedule, enum strategy strategy, struct yield news)
{
	add_yield(&schedule->recent[strategy], news, 1);
	add_yield(&schedule->total[strategy], news, 1);
	schedule->unfaded_us += news.spent_us;
	if (schedule->unfaded_us < FADE_EVERY_US)
		return;
	schedule->unfaded_us = 0;
	for (int i = 0; i < STRATEGIES; i++)
		add_yield(&schedule->recent[i], (struct yield){ 0 }, FADE);
}
