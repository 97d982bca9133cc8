/* One run of syz-manager. Its clock starts with its first corpus program, so its start-up costs it nothing. */
#ifndef BENCH_SUPPORT_PEER_RUN_H
#define BENCH_SUPPORT_PEER_RUN_H

#include "bench/support/peer_setup.h"
#include "bench/support/pinned.h"

struct peer_run;

struct peer_run *peer_start(const struct peer *peer, const char *dir, struct cores cores, uint64_t duration_ms);
/*
 * Call this a few times a second. Once it returns the result, run is gone. "corpus" has [seconds, text] for every
 * program that its corpus.db ever held, oldest first. "programs", "coverage" and "crashes" are its own counters.
 * There are also "seconds", "startup_seconds" and "revision".
 */
json_t *peer_poll(struct peer_run *run);

#endif
