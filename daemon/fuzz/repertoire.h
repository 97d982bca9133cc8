/*
 * The calls that one board can run, and why the others are off. It starts from what the executor says of its kernel
 * and sandbox, and probes the calls that make resources. One thread uses it.
 */
#ifndef DAEMON_FUZZ_REPERTOIRE_H
#define DAEMON_FUZZ_REPERTOIRE_H

#include "board-agents/run.h"
#include "prog/prog.h"

struct repertoire;

/* enabled has an entry for each call. sys must outlive it. Without probing, only the executor's word counts. */
struct repertoire *repertoire_new(const struct sys *sys, const bool *enabled, bool probing);
void repertoire_free(struct repertoire *repertoire);

/* For the executor's hello, then NULL. They last as long as the repertoire. */
const char *const *repertoire_globs(const struct repertoire *repertoire);
/* Call for each new executor. What probes have shown is kept while the board's devices stay the same. */
void repertoire_meet(struct repertoire *repertoire, const struct executor_info *info);

/* NULL while no call is left, or no executor has been met. It lasts until the next change to the repertoire. */
const struct call_table *repertoire_table(const struct repertoire *repertoire);
/* An entry for each call, NULL where it is on. It lasts as long as the table. */
const char *const *repertoire_why_off(const struct repertoire *repertoire);
/* Whether probing has ended. If so, *calls_hash names the set of calls that are on. */
bool repertoire_is_final(const struct repertoire *repertoire, uint64_t *calls_hash);
/* True once after each time that the repertoire has become final for an executor with other devices. */
bool repertoire_take_news(struct repertoire *repertoire);

/* A program to run with WIRE_RUN_ALL_CALLS, which the caller frees, or NULL. */
struct prog *repertoire_next_probe(struct repertoire *repertoire, struct rng *rng);
/* Each probe comes back here, unchanged. result is NULL if it did not run. */
void repertoire_probed(struct repertoire *repertoire, const struct prog *probe, const struct run_result *result);

#endif
