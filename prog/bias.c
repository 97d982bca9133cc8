#include "prog/bias.h"

#include "base/bits.h"

#define MAX_LINKS 32

struct links {
	struct link {
		unsigned call;
		uint32_t strength;
	} * items;
	size_t count;
};

struct call_bias {
	const struct sys *sys;
	uint32_t *weights;
	/* A Fenwick tree: entry i, from 1, holds the weights of the (i & -i) calls that end with call i - 1. */
	uint64_t *sums, total;
	struct links *after, *before;
};

struct call_bias *call_bias_new(const struct sys *sys)
{
	struct call_bias *bias = xcalloc(1, sizeof(*bias));

	bias->sys = sys;
	bias->weights = xcalloc(sys->ncalls, sizeof(*bias->weights));
	bias->sums = xcalloc(sys->ncalls + 1, sizeof(*bias->sums));
	bias->after = xcalloc(sys->ncalls, sizeof(*bias->after));
	bias->before = xcalloc(sys->ncalls, sizeof(*bias->before));
	for (size_t i = 0; i < sys->ncalls; i++)
		call_bias_set_weight(bias, &sys->calls[i], CALL_USUAL_WEIGHT);
	return bias;
}

void call_bias_free(struct call_bias *bias)
{
	if (!bias)
		return;
	for (size_t i = 0; i < bias->sys->ncalls; i++) {
		free(bias->after[i].items);
		free(bias->before[i].items);
	}
	free(bias->after);
	free(bias->before);
	free(bias->sums);
	free(bias->weights);
	free(bias);
}

void call_bias_set_weight(struct call_bias *bias, const struct syscall *call, uint32_t weight)
{
	uint64_t change = (uint64_t)weight - bias->weights[call->id];

	bias->weights[call->id] = weight;
	bias->total += change;
	for (size_t i = call->id + 1; i <= bias->sys->ncalls; i += i & -i)
		bias->sums[i] += change;
}

uint32_t call_bias_weight(const struct call_bias *bias, const struct syscall *call)
{
	return bias->weights[call->id];
}

const struct syscall *call_bias_any(const struct call_bias *bias, struct rng *rng)
{
	uint64_t roll = rng_below(rng, bias->total);
	size_t ncalls = bias->sys->ncalls, passed = 0;

	if (!bias->total)
		return NULL;
	for (size_t step = 1ULL << highest_bit(ncalls); step; step /= 2) {
		if (passed + step <= ncalls && bias->sums[passed + step] <= roll) {
			passed += step;
			roll -= bias->sums[passed];
		}
	}
	return &bias->sys->calls[passed];
}

/* In a full list a newcomer wears down the weakest link, and then takes its place. */
static void strengthen(struct links *links, unsigned call)
{
	size_t weakest = 0;

	for (size_t i = 0; i < links->count; i++) {
		if (links->items[i].call == call) {
			links->items[i].strength += links->items[i].strength < UINT32_MAX;
			return;
		}
		if (links->items[i].strength < links->items[weakest].strength)
			weakest = i;
	}
	if (links->count < MAX_LINKS)
		PUSH(links->items, links->count, ((struct link){ call, 1 }));
	else if (!--links->items[weakest].strength)
		links->items[weakest] = (struct link){ call, 1 };
}

void call_bias_link(struct call_bias *bias, const struct syscall *earlier, const struct syscall *later)
{
	strengthen(&bias->after[earlier->id], later->id);
	strengthen(&bias->before[later->id], earlier->id);
}

/* By the logarithm of the strength, so that a link seen a thousand times leaves room for one seen once. */
static const struct syscall *pick_link(const struct call_bias *bias, struct rng *rng, const struct links *links)
{
	const struct syscall *chosen = NULL;
	uint64_t total = 0;

	for (size_t i = 0; i < links->count; i++) {
		unsigned weight = 32 - __builtin_clz(links->items[i].strength);

		total += weight;
		if (rng_below(rng, total) < weight)
			chosen = &bias->sys->calls[links->items[i].call];
	}
	return chosen;
}

const struct syscall *call_bias_after(const struct call_bias *bias, struct rng *rng, const struct syscall *call)
{
	return pick_link(bias, rng, &bias->after[call->id]);
}

const struct syscall *call_bias_before(const struct call_bias *bias, struct rng *rng, const struct syscall *call)
{
	return pick_link(bias, rng, &bias->before[call->id]);
}
