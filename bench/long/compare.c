/*
 * labfuzz and syzkaller side by side: make bench-compare ARGS="SYZKALLER RESULTS [OPTION...]"
 *
 * docs/benchmarks.md has the method. Exits 1 if a target is missed or was not measured.
 */
#include "base/clock.h"
#include "base/file.h"
#include "bench/support/bench.h"
#include "bench/support/match.h"
#include "bench/support/peer_run.h"
#include "bench/support/recount.h"
#include "bench/support/results.h"
#include "bench/support/trial.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define POLL_MS 250
#define MAX_RUNS 100
/* An emulated USB port for each of the peer's procs and each of labfuzz's workers. */
#define MIN_USB_PORTS 4
/* syzkaller leaves out the calls of its auto.txt unless it is told otherwise, so labfuzz does without them too. */
#define AUTOMATIC_CALLS "*$auto *$auto_*"

struct comparison {
	const char *results;
	struct peer peer;
	const char *peer_descriptions;
	const struct sys *own_sys;
};

/* The two swap cores from one seed to the next. */
static json_t *run_both(const struct comparison *comparison, struct trial *trial)
{
	SCOPED(freep) char *dir = results_workdir(comparison->results, trial->name);
	SCOPED(freep) char *our_dir = xasprintf("%s/labfuzz", dir), *peer_dir = xasprintf("%s/syzkaller", dir);
	json_t *peer_result = NULL;
	struct error err;

	bench_check(file_make_dirs(our_dir, 0700, &err) && file_make_dirs(peer_dir, 0700, &err), &err);
	fprintf(stderr, "%s: running\n", trial->name);

	struct peer_run *peer =
		peer_start(&comparison->peer, peer_dir, (struct cores){ trial->seed % 2, 1 }, trial->duration_ms);
	int64_t date = clock_date();
	struct trial_run *ours = trial_start(trial, our_dir, (struct cores){ 1 - trial->seed % 2, 1 });

	for (bool ended = false; !ended || !peer_result; clock_sleep_ms(POLL_MS)) {
		ended = ended || trial_poll(ours);
		if (!peer_result)
			peer_result = peer_poll(peer);
	}
	json_object_set_new(trial->result, "corpus", trial_corpus(our_dir, date));
	return json_pack("{s:o, s:o, s:I}", "ours", trial->result, "peer", peer_result, "date", (json_int_t)date);
}

/* A replay is kept for as long as the run that it is of. */
static json_t *replay_side(const struct comparison *comparison, const struct match *match, const json_t *run,
			   const char *side, const struct sys *sys)
{
	SCOPED(freep) char *name = xasprintf("%s/replay-%s", match->name, side);
	SCOPED(freep) char *setup = xasprintf("the run of %lld", json_integer_value(json_object_get(run, "date")));
	const json_t *corpus = json_object_get(json_object_get(run, side), "corpus");
	json_t *replay = results_load(comparison->results, name, setup);

	if (replay)
		return replay;
	SCOPED(freep) char *dir = results_workdir(comparison->results, name);

	fprintf(stderr, "%s: %zu programs\n", name, json_array_size(corpus));
	replay = recount(corpus, sys, comparison->peer.cmdline, match->seconds, dir);
	results_save(comparison->results, name, setup, replay);
	return replay;
}

static struct match play(const struct comparison *comparison, enum match_kind kind, uint64_t seed, uint64_t duration_ms)
{
	static const char *const kinds[MATCH_KINDS] = { "short", "long", "own" };
	struct match match = { .kind = kind, .seconds = duration_ms / 1000 };

	snprintf(match.name, sizeof(match.name), "%s-%" PRIu64, kinds[kind], seed);

	struct trial trial = {
		.name = match.name,
		.duration_ms = duration_ms,
		.seed = seed,
		.cpus = 1,
		.descriptions = kind == MATCH_OWN ? NULL : comparison->peer_descriptions,
		.disable = kind == MATCH_OWN ? NULL : AUTOMATIC_CALLS,
		.cmdline = comparison->peer.cmdline,
	};
	SCOPED(freep) char *ours = trial_setup(&trial), *theirs = peer_setup(&comparison->peer);
	SCOPED(freep) char *setup = xasprintf("%s%s", ours, theirs);
	json_auto_t *run = results_load(comparison->results, match.name, setup);

	if (!run) {
		run = run_both(comparison, &trial);
		results_save(comparison->results, match.name, setup, run);
	}
	match.ours = json_incref(json_object_get(run, "ours"));
	match.peer = json_incref(json_object_get(run, "peer"));
	match.peer_replay = replay_side(comparison, &match, run, "peer", comparison->peer.sys);
	match.our_replay = replay_side(comparison, &match, run, "ours",
				       kind == MATCH_OWN ? comparison->own_sys : comparison->peer.sys);
	return match;
}

static void find_peer(struct comparison *comparison, const char *tree)
{
	static const char *const needed[] = { PEER_MANAGER, PEER_EXECUTOR, "sys/linux" };
	struct peer *peer = &comparison->peer;
	struct error err;

	peer->tree = realpath(tree, NULL);
	if (!peer->tree)
		bench_fail("%s: %s", tree, strerror(errno));
	for (size_t i = 0; i < ARRAY_LEN(needed); i++) {
		SCOPED(freep) char *path = xasprintf("%s/%s", peer->tree, needed[i]);

		if (access(path, R_OK) != 0)
			bench_fail("%s: %s; %s must be a syzkaller tree that is built for linux/amd64", path,
				   strerror(errno), tree);
	}
	comparison->peer_descriptions = xasprintf("%s/sys/linux", peer->tree);
	peer->sys = sys_load(comparison->peer_descriptions, NULL, ARCH_X86_64, NULL, &err);
	bench_check(peer->sys, &err);
	peer->cmdline = xasprintf("dummy_hcd.num=%" PRIu64, MAX(peer->procs, MIN_USB_PORTS));
}

static void write_plot(const char *results, const struct match *matches, size_t count)
{
	SCOPED(freep) char *path = xasprintf("%s/coverage.svg", results);
	SCOPED(buf_free) struct buf svg = { 0 };
	struct error err;

	match_plot(matches, count, &svg);
	bench_check(file_write(path, svg.data, svg.len, 0644, &err), &err);
	printf("The plot is %s\n", path);
}

int main(int argc, char **argv)
{
	static struct comparison comparison = { .peer.procs = 4 };
	uint64_t runs[MATCH_KINDS] = { [MATCH_SHORT] = 3, [MATCH_LONG] = 1, [MATCH_OWN] = 3 };
	uint64_t short_ms = 15 * MINUTE_MS, long_ms = 90 * MINUTE_MS;
	const struct bench_option options[] = {
		{ "short-runs", OPTION_COUNT, &runs[MATCH_SHORT], 0, MAX_RUNS },
		{ "long-runs", OPTION_COUNT, &runs[MATCH_LONG], 0, MAX_RUNS },
		{ "own-runs", OPTION_COUNT, &runs[MATCH_OWN], 0, MAX_RUNS },
		{ "short-time", OPTION_DURATION, .value = &short_ms },
		{ "long-time", OPTION_DURATION, .value = &long_ms },
		{ "peer-procs", OPTION_COUNT, &comparison.peer.procs, 1, 32 },
		{ "peer-edges", OPTION_SWITCH, .value = &comparison.peer.edges },
		{ 0 },
	};
	char **operands = bench_read_options(
		argc, argv, options, 2, 2,
		"make bench-compare ARGS=\"SYZKALLER RESULTS [--short-runs N] [--long-runs N] "
		"[--own-runs N] [--short-time TIME] [--long-time TIME] [--peer-procs N] [--peer-edges]\"");
	SCOPED(freep) struct match *matches = NULL;
	size_t count = 0;
	struct error err;

	find_peer(&comparison, operands[0]);
	comparison.own_sys = sys_load(NULL, NULL, ARCH_X86_64, NULL, &err);
	bench_check(comparison.own_sys, &err);
	comparison.results = results_open(operands[1]);
	for (enum match_kind kind = 0; kind < MATCH_KINDS; kind++)
		for (uint64_t seed = 1; seed <= runs[kind]; seed++)
			PUSH(matches, count, play(&comparison, kind, seed, kind == MATCH_LONG ? long_ms : short_ms));
	if (!count)
		bench_fail("the options leave no run");

	bool met = match_print_scores(matches, count);

	write_plot(comparison.results, matches, count);
	return !met;
}
