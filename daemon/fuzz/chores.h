/*
 * The systematic work on each finding call of a corpus entry. Hints ask the kernel what it compared the call's
 * arguments with, and try those values. A fault sweep fails the call's first allocation, then its second, and so on.
 * One thread uses it.
 */
#ifndef DAEMON_FUZZ_CHORES_H
#define DAEMON_FUZZ_CHORES_H

#include "daemon/fuzz/corpus.h"
#include "daemon/fuzz/lineage.h"

struct chores;

/* Both must outlive it. */
struct chores *chores_new(struct corpus *corpus, struct picker *picker);
void chores_free(struct chores *chores);

/*
 * The next program of STRATEGY_HINTS or STRATEGY_FAULTS, whichever lineage names, or NULL if there is none now. An
 * entry with a call that table lacks is left to the other boards.
 */
struct prog *chores_next(struct chores *chores, const struct call_table *table, struct lineage *lineage);
/* Each of those programs comes back here. result is NULL if it did not run. */
void chores_result(struct chores *chores, const struct lineage *lineage, const struct prog *prog,
		   const struct run_result *result);
/* Before that, for one with flags that a back-off kept from running: it is offered again later. */
void chores_put_off(struct chores *chores, const struct lineage *lineage, const struct prog *prog);
/* A hint has led to this entry. One comparison often guards the next, so its last finder gets hints at once. */
void chores_follow_up(struct chores *chores, const struct lineage *lineage, const struct prog *prog, uint64_t finders);
/* Whether hints wait that follow up a find, or that are for an entry in the picker's focus. */
bool chores_have_urgent_hints(const struct chores *chores);

#endif
