/* Integers and flags that a kernel is likely to accept, or to trip over. */
#include "prog/gen.h"

uint64_t gen_skewed(struct rng *rng, uint64_t bound)
{
	if (bound < 2)
		return 0;

	unsigned bits = 1 + rng_below(rng, 64 - __builtin_clzll(bound - 1));

	return rng_below(rng, bits < 64 ? MIN(bound, 1ULL << bits) : bound);
}

/* -1, 0 or 1, and 0 half of the time. */
static uint64_t nudge(struct rng *rng)
{
	return rng_one_in(rng, 2) ? 0 : rng_one_in(rng, 2) ? 1 : UINT64_MAX;
}

/* The largest signed or unsigned value of some width that fits in bits. */
static uint64_t boundary(struct rng *rng, unsigned bits)
{
	unsigned width = 8U << rng_below(rng, 4);

	return low_bits(UINT64_MAX, MIN(width, bits) - rng_below(rng, 2));
}

uint64_t gen_number(struct rng *rng, unsigned bits)
{
	static const uint64_t round[] = { 10, 100, 1000, 1000000, 999999999, 1000000000, 512, 1024, 4096, 8192, 65536 };
	uint64_t roll = rng_below(rng, 100), value;

	if (roll < 15)
		value = 0;
	else if (roll < 47)
		value = 1 + gen_skewed(rng, 8);
	else if (roll < 62)
		value = rng_below(rng, rng_one_in(rng, 3) ? 256 : 64);
	else if (roll < 74)
		value = (1ULL << rng_below(rng, rng_one_in(rng, 3) ? bits : MIN(bits, 14))) + nudge(rng);
	else if (roll < 80)
		value = round[rng_below(rng, ARRAY_LEN(round))];
	else if (roll < 86)
		value = boundary(rng, bits) + nudge(rng);
	else if (roll < 91)
		value = UINT64_MAX - gen_skewed(rng, 16);
	else if (roll < 96)
		value = gen_skewed(rng, 1 << 16);
	else
		value = rng_next(rng);
	return low_bits(value, bits);
}

static uint64_t in_range(struct gen *gen, const struct type *type)
{
	uint64_t step = MAX(type->integer.step, 1), last = (type->integer.max - type->integer.min) / step;
	uint64_t roll = rng_below(gen->rng, 100), index;

	if (gen_mistake(gen, 100))
		index = rng_one_in(gen->rng, 2) ? last + 1 : UINT64_MAX;
	else if (roll < 8)
		index = last;
	else if (roll < 55)
		index = gen_skewed(gen->rng, MAX(last + 1, last));
	else
		index = rng_below(gen->rng, MAX(last + 1, last));
	return type->integer.min + index * step;
}

uint64_t gen_integer(struct gen *gen, const struct type *type)
{
	if (type->integer.ranged)
		return in_range(gen, type);

	/* Keys, offsets and indexes mean most when two calls agree on them. */
	const struct arg *earlier = gen_percent(gen, 12) ? gen_sample(gen, &gen->integers) : NULL;

	return earlier ? low_bits(earlier->value, type_bits(type)) : gen_number(gen->rng, type_bits(type));
}

/* Sets like open's hold a few values of several bits among many single ones. */
bool gen_flags_combine(const struct type *type)
{
	size_t single_bits = 0;

	if (type->flags.bitmask)
		return true;
	for (size_t i = 0; i < type->flags.nvalues; i++)
		single_bits += !(type->flags.values[i] & (type->flags.values[i] - 1));
	return single_bits >= 6 && 3 * single_bits >= 2 * type->flags.nvalues;
}

uint64_t gen_flags(struct gen *gen, const struct type *type)
{
	size_t nvalues = type->flags.nvalues;
	uint64_t count = 1, value = 0;

	if (gen_mistake(gen, 100))
		return gen_number(gen->rng, type_bits(type));
	if (gen_flags_combine(type))
		count = gen_percent(gen, 18)
				? 0
				: 1 + gen_skewed(gen->rng, gen_percent(gen, 90) ? MIN(nvalues, 4) : nvalues);
	else if (gen_mistake(gen, 16))
		count = 2 * rng_below(gen->rng, 2);
	while (count--)
		value |= type->flags.values[rng_below(gen->rng, nvalues)];
	return value;
}
