/* How often each call of a kernel build succeeds, for people to read. Any thread may call these. */
#ifndef DAEMON_FUZZ_TALLY_H
#define DAEMON_FUZZ_TALLY_H

#include "board-agents/run.h"
#include "daemon/store/store.h"
#include "prog/prog.h"

struct tally;

/* store and sys must outlive it. */
struct tally *tally_new(struct store *store, const struct sys *sys, const char *identity);
/* Stores what it has counted since it last did. Takes NULL. */
void tally_close(struct tally *tally);

/* For a run that reported every call. */
void tally_add(struct tally *tally, const struct prog *prog, const struct run_result *result, uint64_t now_ms);

#endif
