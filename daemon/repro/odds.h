/*
 * How far a quiet run can be trusted. A reproducer that hit in `hits` of `tries` has an unknown rate, of which
 * every value was equally likely before those tries. So 3 of 3 does not count as certain.
 */
#ifndef DAEMON_REPRO_ODDS_H
#define DAEMON_REPRO_ODDS_H

/* The chance that a bug that is still there shows itself at least once in `further` tries. */
double odds_of_showing(unsigned hits, unsigned tries, unsigned further);
/* The fewest tries for which that chance reaches the percentage, which is below 100. At least 1. */
unsigned odds_tries_needed(unsigned hits, unsigned tries, unsigned percent);

#endif
