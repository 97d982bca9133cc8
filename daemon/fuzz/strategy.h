/* The ways to make a program, and how a board's time is shared among them. One thread uses a schedule. */
#ifndef DAEMON_FUZZ_STRATEGY_H
#define DAEMON_FUZZ_STRATEGY_H

#include "base/error.h"
#include "daemon/fuzz/yield.h"
#include "prog/mutate.h"

enum strategy {
	/* Below this, a strategy is one mutation of that enum mutation_kind. */
	STRATEGY_STACK = MUTATIONS_ALONE, /* several mutations at once */
	STRATEGY_GENERATE,
	STRATEGY_HINTS,
	STRATEGY_FAULTS,
	SCHEDULED_STRATEGIES,
	/* These come first, whatever they yield. */
	STRATEGY_INHERITED = SCHEDULED_STRATEGIES,
	STRATEGY_PROBE,
	/* These make no programs, but steer the others. */
	STRATEGY_YIELDS,
	STRATEGY_PRICES,
	STRATEGY_RARITY,
	STRATEGY_MODULES,
	STRATEGY_CALL_WEIGHTS,
	STRATEGY_CALL_LINKS,
	STRATEGIES,
};

/* A set of strategies has this bit for each. */
#define STRATEGY_BIT(strategy) (1U << (strategy))
#define STRATEGY_RACES (STRATEGY_BIT(MUTATE_RACE_PAIR) | STRATEGY_BIT(MUTATE_RACE_SELF) | STRATEGY_BIT(MUTATE_RACE_ALL))

const char *strategy_name(enum strategy strategy);
/* Adds the strategies whose names match the fnmatch patterns, which end with NULL. */
MUST_CHECK bool strategy_parse_set(const char *const *patterns, unsigned *set, struct error *err);

/* A run that takes longer mostly sleeps, while other workers use the CPU. */
#define SLOW_RUN_US 150000

struct schedule {
	struct ledger ledger;
	struct yield total[STRATEGIES];
};

/* One that knows nothing yet. With evenly, it ignores the yields. */
struct schedule schedule_of(bool evenly);
/* One of the usable scheduled strategies, such that each gets time in proportion to its recent yield. */
enum strategy schedule_pick(const struct schedule *schedule, unsigned usable, struct rng *rng);
void schedule_count(struct schedule *schedule, enum strategy strategy, struct yield news);

#endif
