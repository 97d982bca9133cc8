/* Fast seeded random numbers (wyrand). Any seed is valid; one thread uses a generator at a time. */
#ifndef BASE_RNG_H
#define BASE_RNG_H

#include "base/util.h"

struct rng {
	uint64_t state;
};

static inline uint64_t rng_next(struct rng *rng)
{
	rng->state += 0xa0761d6478bd642fULL;
	unsigned __int128 product = (unsigned __int128)rng->state * (rng->state ^ 0xe7037ed1a0b428dbULL);

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* In [0, bound), or 0 where bound is 0. */
static inline uint64_t rng_below(struct rng *rng, uint64_t bound)
{
	return (uint64_t)(((unsigned __int128)rng_next(rng) * bound) >> 64);
}

static inline bool rng_one_in(struct rng *rng, uint64_t n)
{
	return rng_below(rng, n) == 0;
}

/* From the system's generator: for seeds, nonces and secrets. */
uint64_t rng_system_seed(void);
/* Fills out with size - 1 hexadecimal digits and a NUL. */
void rng_system_hex(char *out, size_t size);

#endif
