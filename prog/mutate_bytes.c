/* Mutations of a blob's bytes. */
#include "prog/gen.h"

#include <string.h>

/* Blobs stop growing here, unless their type asks for more. */
#define ENOUGH_BYTES (2 * WIRE_PAGE_SIZE)

/* The start of most blobs is a header, which says the most. */
static size_t pick_offset(struct rng *rng, size_t bound)
{
	return rng_one_in(rng, 2) ? gen_skewed(rng, bound) : rng_below(rng, bound);
}

/* Sets an integer of some width and byte order to an interesting value, or adds a little to it. */
static void change_word(struct rng *rng, uint8_t *data, size_t len)
{
	size_t width = 1U << rng_below(rng, 4);
	bool big_endian = rng_one_in(rng, 6);
	uint64_t value = 0;

	while (width > len)
		width /= 2;
	uint8_t *word =
		data + (rng_one_in(rng, 5) ? pick_offset(rng, len - width + 1) : width * pick_offset(rng, len / width));

	for (size_t i = 0; i < width; i++)
		value |= (uint64_t)word[big_endian ? width - 1 - i : i] << 8 * i;
	value = rng_one_in(rng, 3) ? value + rng_below(rng, 33) - 16 : gen_number(rng, 8 * width);
	for (size_t i = 0; i < width; i++)
		word[big_endian ? width - 1 - i : i] = value >> 8 * i;
}

void gen_overwrite(struct rng *rng, uint8_t *data, size_t len)
{
	size_t at = pick_offset(rng, len), span = 1 + gen_skewed(rng, MIN(len - at, 32));
	uint64_t roll = rng_below(rng, 100);

	if (roll < 25)
		data[at] ^= 1U << rng_below(rng, 8);
	else if (roll < 40)
		data[at] ^= 1 + rng_below(rng, 255);
	else if (roll < 85)
		change_word(rng, data, len);
	else if (roll < 93)
		gen_bytes(rng, data + at, span);
	else
		memmove(data + at, data + rng_below(rng, len - span + 1), span);
}

static bool insert_bytes(struct gen *gen, struct arg *buffer, size_t room)
{
	size_t len = buffer->len, count = 1 + gen_skewed(gen->rng, MIN(room, 64));
	size_t at = gen_percent(gen, 50) ? len : rng_below(gen->rng, len + 1);

	if (!arg_resize_buffer(gen->prog, buffer, len + count))
		return false;
	memmove(buffer->data + at + count, buffer->data + at, len - at);
	gen_bytes(gen->rng, buffer->data + at, count);
	return true;
}

static void remove_bytes(struct gen *gen, struct arg *buffer, size_t spare)
{
	size_t count = 1 + gen_skewed(gen->rng, spare), len = buffer->len - count;
	size_t at = gen_percent(gen, 50) ? len : rng_below(gen->rng, len + 1);

	memmove(buffer->data + at, buffer->data + at + count, len - at);
	buffer->len = len;
}

bool gen_mutate_bytes(struct gen *gen, struct arg *buffer)
{
	uint64_t min = type_min_len(buffer->type), max = MIN(type_max_len(buffer->type), min + ENOUGH_BYTES);

	do {
		uint64_t roll = rng_below(gen->rng, 100);

		if (buffer->len < max && (roll < 15 || !buffer->len)) {
			if (!insert_bytes(gen, buffer, max - buffer->len))
				return false;
		} else if (buffer->len > min && roll >= 88) {
			remove_bytes(gen, buffer, buffer->len - min);
		} else if (buffer->len) {
			gen_overwrite(gen->rng, buffer->data, buffer->len);
		}
	} while (gen_percent(gen, 50));
	return true;
}
