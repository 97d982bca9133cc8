/*
 * The dashboard's API on a large lab, and what viewers cost the fuzzing: make bench-dashboard ARGS="RESULTS
 * [OPTION...]"
 *
 * docs/benchmarks.md has the method. Exits 1 if a target is missed.
 */
#include "base/clock.h"
#include "base/file.h"
#include "bench/support/bench.h"
#include "bench/support/results.h"
#include "bench/support/viewers.h"
#include "tests/support/api.h"
#include "tests/support/crowd.h"
#include "tests/support/planted_lab.h"
#include "tests/support/stored.h"
#include "tests/support/stored_run.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define VIEWERS 50
#define FUZZING_MS 120000
#define WARM_UP_MS 20000
#define SETTLE_MS 1000
#define MOST_MS 100
#define MOST_LOST_PERCENT 5

/* With the one emulated board there are 100. */
static const struct crowd crowd = { .boards = 99, .bugs = 10000, .crashes = 1000000, .runs = 365 };

static char line_route[128];

/* What each page asks for, and how often. The dearest choices stand for the rest. */
static const struct viewed_page pages[] = {
	{ NULL, { "overview", "campaigns/365" }, 0 },
	{ "real", { "boards/real", "boards/b1/events?limit=25" }, 3000 },
	{ "b2", { "boards/b2", "boards/b2/events?event=boot&limit=25&offset=5000" }, 3000 },
	{ NULL, { "bugs?state=open&sort=-last_seen&limit=50" }, 15000 },
	{ NULL, { "bugs?sort=title&limit=50&offset=9900" }, 15000 },
	{ NULL,
	  { "bugs?state=open&search=caller_7+sensor&kernel=k&board=b7&reproducer=none&sort=-crashes&limit=50" },
	  15000 },
	{ NULL, { "bugs/1?logs=false", "bugs/4?logs=false" }, 5000 },
	{ NULL, { "campaigns?limit=25" }, 5000 },
	{ NULL, { "campaigns/366" }, 5000 },
	{ NULL, { "campaigns/364", "campaigns/363" }, 60000 },
	{ NULL, { "builds?limit=25", "builds/1", "builds/367/log?tail=200000" }, 5000 },
	{ NULL, { "corpus/coverage?kernel=real" }, 30000 },
	{ NULL,
	  { "corpus/coverage?kernel=real&path=kernel/sys.c", "corpus/coverage?kernel=real&path=kernel/sys.c&by=line",
	    "corpus/source?kernel=real&path=kernel/sys.c" },
	  30000 },
	{ NULL, { "corpus/calls?kernel=real&sort=-coverage&limit=50" }, 30000 },
	{ NULL, { "corpus/programs?kernel=real&call=openat&limit=20" }, 30000 },
	{ NULL, { "session", "bugs/1/log", line_route }, 0 },
	{ NULL, { "tokens?limit=1000", "actions?limit=50" }, 5000 },
};

/* Filling takes minutes, so RESULTS keeps the filled database. */
static void copy_crowd(const char *results, const char *state_dir)
{
	SCOPED(freep) char *dir = xasprintf("%s/crowd", results), *kept = xasprintf("%s/crowd.db", results);
	SCOPED(freep) char *made = xasprintf("%s/lab.db", dir), *copy = xasprintf("%s/lab.db", state_dir);
	struct error err;

	if (access(kept, F_OK) != 0) {
		fprintf(stderr, "storing %u crashes\n", crowd.crashes);
		free(results_workdir(results, "crowd"));

		struct store *store = stored_open(dir);

		crowd_fill(store, &crowd);
		stored_close(store);
		if (rename(made, kept) != 0)
			bench_fail("cannot rename %s", made);
	}
	bench_check(process_run((const char *const[]){ "cp", kept, copy, NULL }, 10 * MINUTE_MS, NULL, NULL, &err),
		    &err);
}

static double programs_so_far(void)
{
	if (api_get("campaigns/368") != 200)
		bench_fail("%s", api.body);
	return number_at(api.json, "programs");
}

static double rate_during(uint64_t window_ms)
{
	clock_sleep_ms(SETTLE_MS);

	double programs = programs_so_far();
	uint64_t begun_ms = clock_ms();

	clock_sleep_ms(window_ms);
	programs = programs_so_far() - programs;
	return 1000 * programs / (double)(clock_ms() - begun_ms);
}

static void start_lab(struct mock_lab *lab, const char *results)
{
	SCOPED(freep) char *boards = crowd_sections(&crowd), *real = planted_lab_sections("real", ARCH_X86_64, false);
	SCOPED(freep)
	char *sections =
		xasprintf("%s%s[campaign real]\nkernels = real\nboards = real\nretest.budget = 0s\nrepro.share = 0\n"
			  "disable = *$planted* *$PLANTED*\n"
			  "[campaign steady]\nkernels = real\nboards = real\nretest.budget = 0s\nrepro.share = 0\n"
			  "enable = getpid getuid umask",
			  boards, real);

	copy_crowd(results, lab->state_dir);
	mock_lab_write(lab, sections);
	mock_lab_start(lab);
	api_meet(lab->state_dir);
	if (api_post("campaigns", "{'name': 'night'}") != 201 || api_post("campaigns", "{'name': 'real'}") != 201)
		bench_fail("%s", api.body);

	uint64_t begun_ms = clock_ms();

	if (api_get("corpus/coverage?kernel=real") != 200)
		bench_fail("%s", api.body);
	printf("The first request for coverage, which makes the source map, took %.1f s.\n",
	       (double)(clock_ms() - begun_ms) / 1000);
	api_get("corpus/coverage?kernel=real&path=kernel/sys.c");
	snprintf(line_route, sizeof(line_route), "corpus/coverage?kernel=real&path=kernel/sys.c&line=%.0f",
		 number_at(api.json, "rows.0.line"));
	clock_sleep_ms(FUZZING_MS);
}

/* With all calls, the rate of a few seconds varies by half. These never sleep, so only the host's load moves it. */
static void start_steady_fuzzing(struct mock_lab *lab)
{
	if (api_post("campaigns/367/stop", "") != 202 || api_post("campaigns", "{'name': 'steady'}") != 201)
		bench_fail("%s", api.body);
	clock_sleep_ms(WARM_UP_MS);
	if (programs_so_far() == 0)
		bench_fail("the emulated board is not fuzzing:\n%s", test_read(lab->daemon.err_path));
}

/* The rate drifts, so each pair of windows has the viewers first or last in turn. */
static bool measure_rates(struct viewers *viewers, uint64_t pairs, uint64_t window_ms)
{
	double alone = 0, viewed = 0, squares = 0;

	for (uint64_t pair = 0; pair < pairs; pair++) {
		double rates[2];

		for (unsigned turn = 0; turn < 2; turn++) {
			bool is_viewed = (pair + turn) % 2;

			viewers_set_open(viewers, is_viewed);
			rates[is_viewed] = rate_during(window_ms);
		}
		alone += rates[0] / (double)pairs;
		viewed += rates[1] / (double)pairs;
		squares += pow(rates[0] - rates[1], 2) / (double)pairs;
	}
	printf("Programs a second: %.1f alone, and %.1f with %d viewers; the standard error of the loss is %.1f%%.\n",
	       alone, viewed, VIEWERS, 100 * sqrt((squares - pow(alone - viewed, 2)) / (double)(pairs - 1)) / alone);
	return bench_verdict("Rate lost to the viewers", 100 * (alone - viewed) / alone, UNDER, MOST_LOST_PERCENT, "%");
}

static bool measure_replies(struct viewers *viewers, uint64_t rounds)
{
	SCOPED(freep) double *times_ms = xcalloc(rounds, sizeof(*times_ms));
	double worst_ms = 0;

	viewers_set_open(viewers, true);
	api_get("campaigns/367");
	printf("The corpus has %.0f programs.\n", number_at(api.json, "corpus"));
	puts("median    95% request, in ms");
	for (const struct viewed_page *page = pages; page < pages + ARRAY_LEN(pages); page++) {
		for (const char *const *route = page->routes; *route; route++) {
			for (uint64_t i = 0; i < rounds; i++)
				times_ms[i] = viewers_time_request(*route);

			double median_ms = bench_median(times_ms, rounds),
			       high_ms = times_ms[(rounds * 95 + 99) / 100 - 1];

			printf("%6.1f %6.1f %s\n", median_ms, high_ms, *route);
			worst_ms = fmax(worst_ms, high_ms);
		}
	}
	return bench_verdict("The slowest request, at the 95th percentile", worst_ms, UNDER, MOST_MS, "ms");
}

int main(int argc, char **argv)
{
	uint64_t pairs = 20, window_ms = 4000, rounds = 100;
	const struct bench_option options[] = {
		{ "pairs", OPTION_COUNT, &pairs, 2, 10000 },
		{ "window", OPTION_DURATION, .value = &window_ms },
		{ "rounds", OPTION_COUNT, &rounds, 20, 10000 },
		{ 0 },
	};
	char **operands =
		bench_read_options(argc, argv, options, 1, 1,
				   "make bench-dashboard ARGS=\"RESULTS [--pairs N] [--window TIME] [--rounds N]\"");
	struct mock_lab lab = empty_lab_new("lab");

	start_lab(&lab, results_open(operands[0]));

	struct viewers *viewers = viewers_start(pages, ARRAY_LEN(pages), VIEWERS);
	bool met = measure_replies(viewers, rounds);

	start_steady_fuzzing(&lab);
	met &= measure_rates(viewers, pairs, window_ms);
	viewers_stop(viewers);
	mock_lab_stop(&lab);
	return !met;
}
