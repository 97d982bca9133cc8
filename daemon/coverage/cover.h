/* Chooses a small set of entries that leaves every signal element a witness. */
#ifndef DAEMON_COVERAGE_COVER_H
#define DAEMON_COVERAGE_COVER_H

#include "daemon/fuzz/signal.h"

struct candidate {
	const struct signal *claimed;
	struct buf stable; /* what every replay showed, as signal_encode() gives it: all of these are large */
	struct buf flaky;  /* what only some showed, in the same form */
	size_t cost;	   /* the lower wins a tie */
	bool pinned;	   /* it stays, with its claim */

	/* The choice. The caller frees the signal. */
	bool kept;
	struct signal witnessed;
};

/*
 * Each element that is claimed and stable, or stable in two candidates, goes to a kept candidate that showed it. A
 * claimed element that is stable nowhere stays with its claimant, which is kept. Returns how many of those there are.
 * Spare witnesses are kept too: of flaky elements, and where several elements would hang on one candidate.
 */
size_t cover_choose(struct candidate *candidates, size_t count);

#endif
