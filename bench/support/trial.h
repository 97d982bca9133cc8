/* One campaign of `labfuzz campaign run` on an emulated x86_64 board with the small demo kernel, from nothing. */
#ifndef BENCH_SUPPORT_TRIAL_H
#define BENCH_SUPPORT_TRIAL_H

#include "bench/support/pinned.h"

#include <jansson.h>

/* What every guest of these benchmarks has, the peer's too. */
#define TRIAL_MEMORY_MB 1024
#define TRIAL_SANDBOX "namespace"

struct trial {
	const char *name; /* of its result */
	uint64_t duration_ms, seed, cpus;
	bool planted;		    /* with the demo driver */
	unsigned boot_seconds;	    /* each boot takes at least this long */
	const char *descriptions;   /* a folder, or NULL for labfuzz's own */
	const char *disable;	    /* patterns of calls, or NULL for those of a demo driver that is absent */
	const char *cmdline;	    /* or NULL */
	const char *strategies_off; /* or NULL */
	/* Optional. Sees the summary every few seconds; true ends the campaign. */
	bool (*is_enough)(const json_t *summary);

	/* The outcome: "summary" is the campaign's, and "peak_bytes" the most memory that the daemon had resident. */
	json_t *result;
};

#define TRIAL_MAX_SEEDS 100

/* What a benchmark's user chooses of its trials. */
struct trial_choices {
	uint64_t duration_ms, seeds, cpus, at_once;
};

/* Rows of a struct bench_option table. */
/* clang-format off */
#define TRIAL_OPTIONS(choices) \
	{ "duration", OPTION_DURATION, .value = &(choices).duration_ms }, \
	{ "seeds", OPTION_COUNT, &(choices).seeds, 1, TRIAL_MAX_SEEDS }, \
	{ "cpus", OPTION_COUNT, &(choices).cpus, 1, 8 }, \
	{ "jobs", OPTION_COUNT, &(choices).at_once, 1, pinned_core_count() }
/* clang-format on */
#define TRIAL_USAGE "[--duration TIME] [--seeds N] [--cpus N] [--jobs N]"

/* Fills in each trial's result, from the folder or by running it. Each has a host core for each of its CPUs. */
void trials_run(const char *results, struct trial *trials, size_t count, unsigned at_once);

/* The steps of that, for a caller with something else to watch. */
struct trial_run;

/* The caller frees the text. */
char *trial_setup(const struct trial *trial);
struct trial_run *trial_start(struct trial *trial, const char *dir, struct cores cores);
/* Call this a few times a second. Once it returns true, the trial has its result and run is gone. */
bool trial_poll(struct trial_run *run);

/* The corpus that a trial left in dir: [seconds since date, text] for each program, oldest first. */
json_t *trial_corpus(const char *dir, int64_t date);

#endif
