/* Counts a corpus's coverage by running it on a fresh guest, whichever fuzzer made it. */
#ifndef BENCH_SUPPORT_RECOUNT_H
#define BENCH_SUPPORT_RECOUNT_H

#include "sys/sys.h"

#include <jansson.h>

/*
 * corpus has [seconds, text] for each program. The result has the "curve" up to last_second, the numbers of "programs",
 * of those "repaired", "unreadable", "refused" and "lost", the "repairs" by kind, and the titles of the "crashes".
 */
json_t *recount(const json_t *corpus, const struct sys *sys, const char *cmdline, uint64_t last_second,
		const char *dir);

#endif
