/*
 * What a fuzzer has learned about calls: how much each is worth, and which opens the way for which.
 * One bias serves every call table of its descriptions. It has no lock: many threads may generate
 * with it, or one may change it.
 */
#ifndef PROG_BIAS_H
#define PROG_BIAS_H

#include "prog/prog.h"

#define CALL_USUAL_WEIGHT 100

struct call_bias;

/* Every call starts with the usual weight and no links. */
struct call_bias *call_bias_new(const struct sys *sys);
void call_bias_free(struct call_bias *bias);

static inline void call_bias_freep(struct call_bias **bias)
{
	call_bias_free(*bias);
}

/* Calls are picked about in proportion to their weights. One of weight 0 is left for when no other fits. */
void call_bias_set_weight(struct call_bias *bias, const struct syscall *call, uint32_t weight);
uint32_t call_bias_weight(const struct call_bias *bias, const struct syscall *call);
/* Counts one more case in which `later` did something only after `earlier`. A call keeps its strongest links. */
void call_bias_link(struct call_bias *bias, const struct syscall *earlier, const struct syscall *later);

/* For generation. The first picks among all calls by weight; the others among links by strength. NULL for none. */
const struct syscall *call_bias_any(const struct call_bias *bias, struct rng *rng);
const struct syscall *call_bias_after(const struct call_bias *bias, struct rng *rng, const struct syscall *call);
const struct syscall *call_bias_before(const struct call_bias *bias, struct rng *rng, const struct syscall *call);

#endif
