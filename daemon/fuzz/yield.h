/* What some kind of program has found, and the runs and the board's time that it took, its vettings included. */
#ifndef DAEMON_FUZZ_YIELD_H
#define DAEMON_FUZZ_YIELD_H

struct yield {
	double found, spent_us, programs;
};

void yield_add(struct yield *yield, struct yield news);
/* Keeps that part of it. */
void yield_fade(struct yield *yield, double kept);

/* These take what has not been tried to be good, so that it gets its turn. */
double yield_per_us(const struct yield *yield);
double yield_program_us(const struct yield *yield);

#endif
