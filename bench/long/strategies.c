/*
 * What each strategy adds, by switching it off: make bench-strategies ARGS="RESULTS [OPTION...] [PATTERN...]"
 *
 * docs/benchmarks.md has the method. There is no target.
 */
#include "base/arena.h"
#include "bench/support/bench.h"
#include "bench/support/results.h"
#include "bench/support/trial.h"
#include "daemon/fuzz/strategy.h"
#include "tests/support/background.h"

#include <inttypes.h>
#include <stdio.h>

struct row {
	double coverage, least, most, programs, bugs;
};

/* Why switching it off would change nothing here, or NULL. */
static const char *why_idle(enum strategy strategy, uint64_t cpus, bool planted)
{
	if (strategy == STRATEGY_INHERITED)
		return "these campaigns start with nothing to inherit";
	if (strategy == STRATEGY_MODULES && !planted)
		return "it needs --planted, which loads a module";
	return cpus == 1 && (STRATEGY_RACES & STRATEGY_BIT(strategy)) ? "it needs --cpus 2 or more" : NULL;
}

/* NULL first, for the campaign that has them all. */
static size_t choose(char **patterns, uint64_t cpus, bool planted, const char **names)
{
	unsigned chosen = *patterns ? 0 : ~0U;
	size_t count = 0;
	struct error err;

	bench_check(strategy_parse_set((const char *const *)patterns, &chosen, &err), &err);
	names[count++] = NULL;
	for (enum strategy strategy = 0; strategy < STRATEGIES; strategy++) {
		if (!(chosen & STRATEGY_BIT(strategy)))
			continue;
		if (why_idle(strategy, cpus, planted))
			printf("%s is not measured: %s\n", strategy_name(strategy), why_idle(strategy, cpus, planted));
		else
			names[count++] = strategy_name(strategy);
	}
	return count;
}

/* Of the trials that lie stride apart. */
static struct row sum_up(const struct trial *trials, size_t stride, size_t seeds)
{
	double coverage[TRIAL_MAX_SEEDS], programs[TRIAL_MAX_SEEDS], bugs[TRIAL_MAX_SEEDS];

	for (size_t i = 0; i < seeds; i++) {
		const json_t *summary = json_at(trials[i * stride].result, "summary");

		coverage[i] = number_at(summary, "coverage");
		programs[i] = number_at(summary, "programs");
		bugs[i] = (double)json_array_size(json_at(summary, "bugs"));
	}
	double median = bench_median(coverage, seeds);

	return (struct row){ median, coverage[0], coverage[seeds - 1], bench_median(programs, seeds),
			     bench_median(bugs, seeds) };
}

static void print_table(const struct trial *trials, size_t nrows, size_t seeds)
{
	const struct row all = sum_up(trials, nrows, seeds);

	printf("%-13s %8s %7s %7s %8s %4s %8s\n", "off", "coverage", "least", "most", "programs", "bugs", "it adds");
	for (size_t i = 0; i < nrows; i++) {
		const struct row row = sum_up(trials + i, nrows, seeds);

		printf("%-13s %8.0f %7.0f %7.0f %8.0f %4g", i ? trials[i].strategies_off : "nothing", row.coverage,
		       row.least, row.most, row.programs, row.bugs);
		if (i)
			printf(" %+7.1f%%%s", 100 * (all.coverage - row.coverage) / all.coverage,
			       row.most >= all.least && row.least <= all.most ? "  the ranges overlap" : "");
		putchar('\n');
	}
	if (seeds == 1)
		puts("One seed cannot tell a difference from chance.");
}

int main(int argc, char **argv)
{
	struct trial_choices chosen = { 5 * MINUTE_MS, .seeds = 3, .cpus = 1, .at_once = 1 };
	uint64_t planted = false;
	const struct bench_option options[] = {
		TRIAL_OPTIONS(chosen),
		{ "planted", OPTION_SWITCH, .value = &planted },
		{ 0 },
	};
	char **operands =
		bench_read_options(argc, argv, options, 1, argc,
				   "make bench-strategies ARGS=\"RESULTS " TRIAL_USAGE " [--planted] [PATTERN...]\"");
	const char *names[STRATEGIES + 1];
	size_t nrows = choose(operands + 1, chosen.cpus, planted, names), count = nrows * chosen.seeds;
	SCOPED(arena_free) struct arena arena = { 0 };
	struct trial *trials = arena_array(&arena, count, sizeof(*trials));

	/* Seed by seed, so that a drift in the host's speed touches every row alike. */
	for (size_t i = 0; i < count; i++) {
		const char *off = names[i % nrows];

		trials[i] = (struct trial){
			.name = arena_printf(&arena, "without-%s-%zu", off ? off : "nothing", i / nrows + 1),
			.duration_ms = chosen.duration_ms,
			.seed = i / nrows + 1,
			.cpus = chosen.cpus,
			.planted = planted,
			.strategies_off = off,
		};
	}
	trials_run(results_open(operands[0]), trials, count, chosen.at_once);
	print_table(trials, nrows, chosen.seeds);
	return 0;
}
