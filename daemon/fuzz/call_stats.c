#include "daemon/fuzz/call_stats.h"

#include <math.h>

/* A call that has not been tried counts as this good, so every call gets its turn. */
#define PRIOR_FOUND 4.0
#define PRIOR_US 20e3
/* A call's figures are halved once it has taken this long, so that its first finds do not speak for it for ever. */
#define MEMORY_US 400e3
#define FOCUS_FACTOR 20
/* A bug in an order of calls shows no new signal on the way. */
#define LEAST_FOCUSED_WORTH 0.5
#define MOST_WEIGHT (100 * CALL_USUAL_WEIGHT)

struct call_yield {
	double found, spent_us;
	double least_us; /* about the shortest of the recent programs that had it */
	bool focused;
};

struct call_stats {
	struct call_bias *bias;
	struct call_yield *calls;
};

struct call_stats *call_stats_new(const struct sys *sys)
{
	const struct call_stats stats = { call_bias_new(sys), xcalloc(sys->ncalls, sizeof(struct call_yield)) };

	for (size_t i = 0; i < sys->ncalls; i++)
		stats.calls[i].least_us = 1000.0 * sys->calls[i].timeout_ms;
	return xmemdup(&stats, sizeof(stats));
}

void call_stats_free(struct call_stats *stats)
{
	call_bias_free(stats->bias);
	free(stats->calls);
	free(stats);
}

struct call_bias *call_stats_bias(struct call_stats *stats)
{
	return stats->bias;
}

static void add(struct call_stats *stats, const struct syscall *call, double found, double spent_us)
{
	struct call_yield *yield = &stats->calls[call->id];

	yield->found += found;
	yield->spent_us += spent_us;
	if (yield->spent_us > MEMORY_US && yield->found > 1) {
		yield->found /= 2;
		yield->spent_us /= 2;
	}
	double worth = (1 + yield->found / PRIOR_FOUND) / (1 + yield->spent_us / PRIOR_US);
	double weight = CALL_USUAL_WEIGHT * (yield->focused ? MAX(FOCUS_FACTOR * worth, LEAST_FOCUSED_WORTH) : worth);

	call_bias_set_weight(stats->bias, call, (uint32_t)MIN(1 + weight, MOST_WEIGHT));
}

void call_stats_time(struct call_stats *stats, const struct prog *prog, unsigned duration_us)
{
	for (size_t i = 0; i < prog_len(prog); i++) {
		double *least_us = &stats->calls[prog_call(prog, i)->id].least_us;

		*least_us = duration_us < *least_us ? (*least_us + duration_us) / 2
						    : MIN(duration_us, 2 * *least_us + PRIOR_US);
	}
}

double call_stats_least_us(const struct call_stats *stats, const struct prog *prog)
{
	double least_us = 0;

	for (size_t i = 0; i < prog_len(prog); i++)
		least_us = MAX(least_us, stats->calls[prog_call(prog, i)->id].least_us);
	return least_us;
}

void call_stats_charge(struct call_stats *stats, const struct prog *prog, double spent_us)
{
	for (size_t i = 0; i < prog_len(prog); i++)
		add(stats, prog_call(prog, i), 0, spent_us / (double)prog_len(prog));
}

void call_stats_credit(struct call_stats *stats, const struct prog *prog, uint64_t finders, size_t found)
{
	/* One large find says less about the next one than many small ones do. */
	double share = sqrt((double)found) / MAX(__builtin_popcountll(finders), 1);

	for (size_t i = 0; i < prog_len(prog) && finders >> i; i++)
		add(stats, prog_call(prog, i), finders >> i & 1 ? share : share / 4, 0);
}

void call_stats_focus(struct call_stats *stats, const struct prog *prog)
{
	for (size_t i = 0; i < prog_len(prog); i++) {
		stats->calls[prog_call(prog, i)->id].focused = true;
		add(stats, prog_call(prog, i), 0, 0);
	}
}
