/*
 * Decides what one board runs next, and learns from the results. It is driven by the board's
 * agent and used on that thread alone; what boards share is behind the corpus and the back-off.
 */
#ifndef DAEMON_FUZZ_FUZZER_H
#define DAEMON_FUZZ_FUZZER_H

#include "board-agents/agent.h"
#include "daemon/fuzz/backoff.h"
#include "daemon/fuzz/corpus.h"
#include "daemon/fuzz/strategy.h"
#include "daemon/fuzz/tally.h"
#include "prog/havoc.h"

struct fuzzer;

/* What it points to must outlive the fuzzer. */
struct fuzzer_plan {
	const struct sys *sys;
	struct corpus *corpus;
	struct backoff *backoff;
	const bool *enabled;	    /* for each call */
	const struct signal *focus; /* or NULL */
	unsigned strategies_off;    /* a set of strategies */
	uint64_t leak_scan_ms;	    /* the time between kmemleak scans, or 0 for none */
	uint64_t seed;
	struct tally *tally;	   /* or NULL */
	const struct havoc *havoc; /* where sys is input_sys(), and otherwise NULL */
};

struct fuzzer *fuzzer_new(const struct fuzzer_plan *plan);
/* Every job must have been answered or lost. */
void fuzzer_free(struct fuzzer *fuzzer);

/* The patterns that the executor is to expand, then NULL. */
const char *const *fuzzer_globs(const struct fuzzer *fuzzer);
/* An executor has started. The fuzzer has no jobs before the first, or where the board can run no call. */
void fuzzer_meet(struct fuzzer *fuzzer, const struct executor_info *info);
/* Once probing has ended, gives why each call is off (NULL for on), until the next call here. Otherwise NULL. */
const char *const *fuzzer_take_why_off(struct fuzzer *fuzzer);
/* An entry for each strategy. */
const struct yield *fuzzer_yields(const struct fuzzer *fuzzer);

/* As in struct agent_client. */
bool fuzzer_next(struct fuzzer *fuzzer, struct job *job);
void fuzzer_result(struct fuzzer *fuzzer, void *tag, const struct run_result *result);
void fuzzer_lost(struct fuzzer *fuzzer, void *tag);

/* Names the program behind a crash, before the jobs that died with it are reported lost. */
void fuzzer_blame(struct fuzzer *fuzzer, const struct lesson *lesson);

#endif
