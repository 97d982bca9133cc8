/* The programs that a board ran before a crash, likeliest culprit first. */
#ifndef DAEMON_REPRO_SUSPECTS_H
#define DAEMON_REPRO_SUSPECTS_H

#include "daemon/triage/clues.h"
#include "daemon/triage/timeline.h"

struct suspects {
	struct timeline ranked;
	bool named; /* the first is the one that the report's task name gives */
	struct clues *clues;
};

/* Takes over the timeline's programs. Of the crash it reads what clues_new() does. */
struct suspects suspects_rank(const struct sys *sys, struct timeline *timeline, const struct crash *crash);
void suspects_free(struct suspects *suspects);

#endif
