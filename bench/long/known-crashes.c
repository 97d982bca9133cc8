/*
 * The board time that known crashes cost with slow boots: make bench-known-crashes ARGS="RESULTS [OPTION...]"
 *
 * docs/benchmarks.md has the method. Exits 1 if the target is missed, or a run missed a planted bug.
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

#define BOOT_SECONDS 60
#define MAX_LOST_PERCENT 20

/* All the time without programs, less the least that the first boot and each new bug's can take. */
static double lost_seconds(const json_t *summary)
{
	double seconds = number_at(summary, "seconds");
	double lost = seconds - number_at(summary, "boards.0.fuzzing_seconds") - fmin(BOOT_SECONDS, seconds);
	json_t *bug;
	size_t i;

	json_array_foreach(json_at(summary, "bugs"), i, bug)
		lost -= fmin(BOOT_SECONDS, seconds - number_at(bug, "found_seconds"));
	return fmax(lost, 0);
}

int main(int argc, char **argv)
{
	struct trial_choices chosen = { 60 * MINUTE_MS, .seeds = 1, .cpus = 1, .at_once = 1 };
	const struct bench_option options[] = {
		TRIAL_OPTIONS(chosen),
		{ 0 },
	};
	char **operands = bench_read_options(argc, argv, options, 1, 1,
					     "make bench-known-crashes ARGS=\"RESULTS " TRIAL_USAGE "\"");
	SCOPED(arena_free) struct arena arena = { 0 };
	struct trial *trials = arena_array(&arena, chosen.seeds, sizeof(*trials));
	double *percents = arena_array(&arena, chosen.seeds, sizeof(*percents));
	bool found_all = true;

	for (uint64_t i = 0; i < chosen.seeds; i++)
		trials[i] = (struct trial){
			.name = arena_printf(&arena, "known-crashes-%" PRIu64, i + 1),
			.duration_ms = chosen.duration_ms,
			.seed = i + 1,
			.cpus = chosen.cpus,
			.planted = true,
			.boot_seconds = BOOT_SECONDS,
		};
	trials_run(results_open(operands[0]), trials, chosen.seeds, chosen.at_once);

	puts("seed seconds fuzzing boots bugs repeats         lost");
	for (uint64_t i = 0; i < chosen.seeds; i++) {
		const json_t *summary = json_at(trials[i].result, "summary");
		size_t bugs = json_array_size(json_at(summary, "bugs"));

		percents[i] = 100 * lost_seconds(summary) / number_at(summary, "seconds");
		found_all &= isfinite(finds_all_seconds(summary)) != 0;
		printf("%4" PRIu64 " %7.0f %7.0f %5.0f %4zu %7.0f %11.1f%%\n", trials[i].seed,
		       number_at(summary, "seconds"), number_at(summary, "boards.0.fuzzing_seconds"),
		       number_at(summary, "boards.0.boots"), bugs,
		       number_at(summary, "boards.0.crashes") - (double)bugs, percents[i]);
	}
	if (!found_all)
		puts("A run missed a planted bug, and holding back too much is no way to meet the target.");
	return !bench_verdict("median share of board time lost to known crashes",
			      found_all ? bench_median(percents, chosen.seeds) : NAN, UNDER, MAX_LOST_PERCENT, "%");
}
