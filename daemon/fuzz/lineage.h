/* Where an exploring program came from, and how it is to be run. Plain data. */
#ifndef DAEMON_FUZZ_LINEAGE_H
#define DAEMON_FUZZ_LINEAGE_H

#include "daemon/fuzz/strategy.h"

#define LINEAGE_NO_PARENT SIZE_MAX

struct lineage {
	enum strategy strategy;
	size_t parent;	/* a corpus entry */
	unsigned flags; /* enum wire_run_flag */
	size_t call;	/* the one that the flags ask about */
	unsigned band;	/* of a generated or mutated program: see tariff.h */
	bool urgent;	/* of a question for hints: see chores.h */
};

#endif
