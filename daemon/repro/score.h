/* What the tries of an assay add up to. Plain data: it knows no board or clock. */
#ifndef DAEMON_REPRO_SCORE_H
#define DAEMON_REPRO_SCORE_H

#include "daemon/repro/assay.h"

/* Start with a zeroed struct, and set the first three fields. */
struct score {
	unsigned wanted_tries, wanted_hits;
	bool flaky; /* it has missed where the bug was there */

	unsigned tries, hits, others;
	unsigned spoiled;    /* tries in a row that another crash or the lab has ended */
	bool lab_spoiled;    /* the last of them was the lab's doing */
	unsigned boot_tries; /* on this boot */
};

void score_add(struct score *score, enum trial_end end);
/* Whether the next try is better made on another boot. */
bool score_wants_boot(const struct score *score);
/* False while it takes more tries to tell. */
bool score_verdict(const struct score *score, enum assay_verdict *verdict);

#endif
