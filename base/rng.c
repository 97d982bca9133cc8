#include "base/rng.h"

#include <unistd.h>

uint64_t rng_system_seed(void)
{
	uint64_t seed;

	if (getentropy(&seed, sizeof(seed)) != 0)
		abort();
	return seed;
}

void rng_system_hex(char *out, size_t size)
{
	uint64_t bits = 0;

	for (size_t i = 0; i + 1 < size; i++, bits >>= 4) {
		if (i % 16 == 0)
			bits = rng_system_seed();
		out[i] = "0123456789abcdef"[bits & 15];
	}
	out[size - 1] = '\0';
}
