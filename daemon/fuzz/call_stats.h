/* What each call has found and cost on one board, and the bias that generation takes from it. For one thread. */
#ifndef DAEMON_FUZZ_CALL_STATS_H
#define DAEMON_FUZZ_CALL_STATS_H

#include "prog/bias.h"

struct call_stats;

struct call_stats *call_stats_new(const struct sys *sys);
void call_stats_free(struct call_stats *stats);
/* It belongs to stats. */
struct call_bias *call_stats_bias(struct call_stats *stats);

/* Learns which calls make every program slow. */
void call_stats_time(struct call_stats *stats, const struct prog *prog, unsigned duration_us);
/* How long the program will take at least, going by its slowest call. */
double call_stats_least_us(const struct call_stats *stats, const struct prog *prog);
/* Shares a run's time among the program's calls. */
void call_stats_charge(struct call_stats *stats, const struct prog *prog, double spent_us);
/* Credits new signal to the calls whose bit is set in finders, and a little of it to the calls before them. */
void call_stats_credit(struct call_stats *stats, const struct prog *prog, uint64_t finders, size_t found);
/* From now on, favours the calls of a program that reaches the focus. */
void call_stats_focus(struct call_stats *stats, const struct prog *prog);

#endif
