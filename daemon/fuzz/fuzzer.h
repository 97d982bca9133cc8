/*
 * Decides what one board runs next, and learns from the results. It is driven by the board's
 * agent and used on that thread alone; what boards share is behind the corpus and the back-off.
 */
#ifndef DAEMON_FUZZ_FUZZER_H
#define DAEMON_FUZZ_FUZZER_H

#include "board-agents/agent.h"
#include "daemon/fuzz/backoff.h"
#include "daemon/fuzz/corpus.h"

struct fuzzer;

/* All three must outlive it. */
struct fuzzer *fuzzer_new(const struct sys *sys, struct corpus *corpus, struct backoff *backoff, uint64_t seed);
/* Every job must have been answered or lost. */
void fuzzer_free(struct fuzzer *fuzzer);

/* Takes over the table of calls that the board can run. With none (NULL), it has no jobs. */
void fuzzer_set_calls(struct fuzzer *fuzzer, struct call_table *table);

/* As in struct agent_client. */
bool fuzzer_next(struct fuzzer *fuzzer, struct job *job);
void fuzzer_result(struct fuzzer *fuzzer, void *tag, const struct run_result *result);
void fuzzer_lost(struct fuzzer *fuzzer, void *tag);

/* Names the program behind a crash, before the jobs that died with it are reported lost. */
void fuzzer_blame(struct fuzzer *fuzzer, const struct crash *crash, const struct prog *culprit);

#endif
