/*
 * The time to find all planted bugs: make bench-planted ARGS="RESULTS [OPTION...]"
 *
 * docs/benchmarks.md has the method. Exits 1 if the target is missed.
 */
#include "base/arena.h"
#include "bench/support/bench.h"
#include "bench/support/finds.h"
#include "bench/support/results.h"
#include "bench/support/trial.h"
#include "tests/support/background.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define MAX_MEDIAN_MINUTES 10

static bool has_all(const json_t *summary)
{
	return isfinite(finds_all_seconds(summary));
}

static void print_seconds(double seconds)
{
	if (isfinite(seconds))
		printf(" %14.0f", seconds);
	else
		printf(" %14s", "not found");
}

int main(int argc, char **argv)
{
	struct trial_choices chosen = { 15 * MINUTE_MS, .seeds = 5, .cpus = 1, .at_once = 1 };
	const struct bench_option options[] = {
		TRIAL_OPTIONS(chosen),
		{ 0 },
	};
	char **operands =
		bench_read_options(argc, argv, options, 1, 1, "make bench-planted ARGS=\"RESULTS " TRIAL_USAGE "\"");
	SCOPED(arena_free) struct arena arena = { 0 };
	struct trial *trials = arena_array(&arena, chosen.seeds, sizeof(*trials));
	double *seconds = arena_array(&arena, chosen.seeds, sizeof(*seconds));

	for (uint64_t i = 0; i < chosen.seeds; i++)
		trials[i] = (struct trial){
			.name = arena_printf(&arena, "planted-%" PRIu64, i + 1),
			.duration_ms = chosen.duration_ms,
			.seed = i + 1,
			.cpus = chosen.cpus,
			.planted = true,
			.is_enough = has_all,
		};
	trials_run(results_open(operands[0]), trials, chosen.seeds, chosen.at_once);

	printf("Seconds until each bug's first crash, in at most %" PRIu64 ":\nseed", chosen.duration_ms / 1000);
	for (const struct planted_bug *planted = planted_bugs; planted->name; planted++)
		printf(" %14s", planted->name);
	printf(" %14s\n", "all");
	for (uint64_t i = 0; i < chosen.seeds; i++) {
		const json_t *summary = json_at(trials[i].result, "summary");

		printf("%4" PRIu64, trials[i].seed);
		for (const struct planted_bug *planted = planted_bugs; planted->name; planted++)
			print_seconds(finds_seconds(summary, planted));
		seconds[i] = finds_all_seconds(summary);
		print_seconds(seconds[i]);
		putchar('\n');
	}
	return !bench_verdict("median time to find them all", bench_median(seconds, chosen.seeds) / 60, AT_MOST,
			      MAX_MEDIAN_MINUTES, " min");
}
