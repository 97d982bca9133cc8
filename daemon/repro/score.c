#include "daemon/repro/score.h"

#define MAX_SPOILED 3
/* Whether a flaky reproducer hits may be settled for a whole boot, by where memory happens to lie. */
#define FLAKY_BOOTS 3

void score_add(struct score *score, enum trial_end end)
{
	bool counts = end == TRIAL_HIT || end == TRIAL_MISS;

	score->tries += counts;
	score->boot_tries += counts;
	score->hits += end == TRIAL_HIT;
	score->others += end == TRIAL_OTHER;
	score->spoiled = counts ? 0 : score->spoiled + 1;
	score->lab_spoiled = end != TRIAL_OTHER;
}

bool score_wants_boot(const struct score *score)
{
	return score->flaky && score->boot_tries * FLAKY_BOOTS >= score->wanted_tries;
}

bool score_verdict(const struct score *score, enum assay_verdict *verdict)
{
	/* A crash that comes in most tries may be what keeps the bug from showing in the rest. */
	bool masked = score->others >= MAX_SPOILED && score->others > score->tries;

	if (score->hits < MAX(score->wanted_hits, 1) && score->tries < score->wanted_tries &&
	    score->spoiled < MAX_SPOILED && !masked)
		return false;
	if (score->hits)
		*verdict = ASSAY_FIRES;
	else if (score->tries >= score->wanted_tries)
		*verdict = ASSAY_QUIET;
	else
		*verdict = score->lab_spoiled ? ASSAY_LAB_FAULT : ASSAY_OTHER;
	return true;
}
