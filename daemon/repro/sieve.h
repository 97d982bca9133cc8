/*
 * Finds which of some units a bug needs, given that all of them together meet it. A hit may cost a boot and a
 * miss never does, so it asks questions whose expected answer is a miss. It grows a set from the likeliest unit
 * until that hits, which rules out all the rest at once, and then takes the likely units away one by one.
 * Where that hits too and few units are left, it tries their subsets from the smallest, which costs one hit at most.
 */
#ifndef DAEMON_REPRO_SIEVE_H
#define DAEMON_REPRO_SIEVE_H

#include "base/util.h"

struct sieve;

/* The size that follows `size` where a set grows from `floor` in about `strides` steps to each twentyfold. */
size_t sieve_grow(size_t size, size_t floor, unsigned strides);

/*
 * order lists the units 0 to count - 1, likeliest first. The first `known` are needed, and not enough.
 * The more strides, the fewer hits and the more misses.
 */
struct sieve *sieve_new(const size_t *order, size_t count, size_t known, unsigned strides);
/* Takes NULL. */
void sieve_free(struct sieve *sieve);

/* An entry for each unit, true for those to try; or NULL once the last set that hit has nothing to spare. */
const bool *sieve_question(struct sieve *sieve);
void sieve_answer(struct sieve *sieve, bool hit);

#endif
