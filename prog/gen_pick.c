/* Which call comes next. */
#include "prog/gen.h"

#define MAX_WEIGHED_TRIES 16
/* Weights choose among this many of the calls that fit. */
#define WEIGHED_CANDIDATES 4

/* By weight among all calls. A board may lack most of the heavy ones, so this does not try for long. */
static const struct syscall *pick_any(struct gen *gen)
{
	for (unsigned tries = gen->bias ? MAX_WEIGHED_TRIES : 0; tries; tries--) {
		const struct syscall *call = call_bias_any(gen->bias, gen->rng);

		if (call && call_table_generates(gen->table, call))
			return call;
	}
	return call_table_any(gen->table, gen->rng);
}

/* One of a few users of `kind`, or else relatives of `earlier`, by weight. NULL where none has any. */
static const struct syscall *pick_weighed(struct gen *gen, const struct resource *kind, const struct syscall *earlier)
{
	const struct syscall *chosen = NULL;
	uint64_t total = 0;

	for (unsigned i = 0; i < WEIGHED_CANDIDATES; i++) {
		const struct syscall *call = kind ? call_table_user(gen->table, gen->rng, kind)
						  : call_table_relative(gen->table, gen->rng, earlier);

		if (!call || !gen->bias)
			return call;

		uint32_t weight = call_bias_weight(gen->bias, call);

		total += weight;
		if (rng_below(gen->rng, total) < weight)
			chosen = call;
	}
	return chosen;
}

static const struct syscall *earlier_call(struct gen *gen)
{
	return gen->prog->calls[gen->at - 1 - gen_skewed(gen->rng, gen->at)]->desc;
}

/* A call that an earlier one opens the way for, or one that opens the way for the next. */
static const struct syscall *pick_linked(struct gen *gen)
{
	const struct syscall *call = NULL;

	if (gen->at < gen->prog->ncalls && gen_percent(gen, 40))
		call = call_bias_before(gen->bias, gen->rng, gen->prog->calls[gen->at]->desc);
	else if (gen->at)
		call = call_bias_after(gen->bias, gen->rng, earlier_call(gen));
	return call && call_table_generates(gen->table, call) && call_bias_weight(gen->bias, call) ? call : NULL;
}

const struct syscall *gen_pick_call(struct gen *gen)
{
	const struct syscall *call = gen->bias && gen_percent(gen, 30) ? pick_linked(gen) : NULL;

	gen->wanted = gen->latest;
	if (call)
		return call;
	if (gen->nresources && gen_percent(gen, 70)) {
		gen->wanted = gen->latest && gen_percent(gen, 65)
				      ? gen->latest
				      : &gen->resources[rng_below(gen->rng, gen->nresources)];
		call = pick_weighed(gen, gen->wanted->kind, NULL);
	}
	if (call)
		return call;
	gen->wanted = NULL;
	if (gen->at && gen_percent(gen, 55))
		call = pick_weighed(gen, NULL, earlier_call(gen));
	return call ? call : pick_any(gen);
}
