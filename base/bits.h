/* Sets of up to 64 small numbers. */
#ifndef BASE_BITS_H
#define BASE_BITS_H

#include <stdint.h>

static inline uint64_t low_bits(uint64_t value, unsigned bits)
{
	return bits < 64 ? value & ((1ULL << bits) - 1) : value;
}

/* Its position, from 0. value must not be 0. */
static inline unsigned highest_bit(uint64_t value)
{
	return 63 - __builtin_clzll(value);
}

#endif
