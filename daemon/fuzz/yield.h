/* What kinds of program have found for the board's time, and how to share the time among them. */
#ifndef DAEMON_FUZZ_YIELD_H
#define DAEMON_FUZZ_YIELD_H

#include <stdbool.h>

#define LEDGER_KINDS 32

/* The runs and the time include the vettings. */
struct yield {
	double found, spent_us, programs;
};

void yield_add(struct yield *yield, struct yield news);

/* The recent yields of kinds that compete for the time. Set the first three and leave the rest zero. */
struct ledger {
	double kept;	    /* the part of each yield that stays after every two seconds of the board's time */
	double least_share; /* of the time, which each kind keeps whatever it finds */
	bool evenly;	    /* ignore what they find */
	struct yield recent[LEDGER_KINDS];
	double unfaded_us;
};

void ledger_count(struct ledger *ledger, unsigned kind, struct yield news);
/*
 * kinds has a bit for each that takes part. Programs in the proportions of chances give each of them time in proportion
 * to its yield. What has not been tried is taken to be good, so that it gets its turn.
 */
void ledger_chances(const struct ledger *ledger, unsigned kinds, double chances[LEDGER_KINDS]);

#endif
