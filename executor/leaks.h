/* Scans for leaked kernel memory with kmemleak, which only writes its findings to a file. For the supervisor. */
#ifndef EXECUTOR_LEAKS_H
#define EXECUTOR_LEAKS_H

#include "executor/link.h"

struct leaks {
	uint64_t start_jiffies; /* older objects are not the programs' */
};

/* Stops the kernel's own scans. False if it has no kmemleak, or that is off. */
bool leaks_prepare(struct leaks *leaks);
/* Takes over five seconds, with heartbeats. Each leak that is new goes to the kernel's log as "BUG: memory leak". */
void leaks_scan(const struct leaks *leaks, struct link *link);

#endif
