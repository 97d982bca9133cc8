#include "prog/havoc.h"

#include "prog/gen.h"

#include <string.h>

#define MOST_INSERTED 512
#define MOST_GENERATED 256

/* The end is as likely as all other places together. */
static size_t pick_place(struct rng *rng, size_t len)
{
	return rng_one_in(rng, 2) ? len : rng_below(rng, len + 1);
}

/* bytes must not be part of the input. */
static void insert(struct buf *input, size_t at, const void *bytes, size_t len)
{
	buf_reserve(input, len);
	memmove(input->data + at + len, input->data + at, input->len - at);
	memcpy(input->data + at, bytes, len);
	input->len += len;
}

static void insert_or_overwrite(struct rng *rng, struct buf *input, const void *bytes, size_t len)
{
	if (len > input->len || rng_one_in(rng, 2))
		insert(input, pick_place(rng, input->len), bytes, len);
	else
		memcpy(input->data + gen_skewed(rng, input->len - len + 1), bytes, len);
}

static void insert_new(struct rng *rng, struct buf *input, size_t most)
{
	uint8_t bytes[MOST_INSERTED] = { 0 };
	size_t len = 1 + gen_skewed(rng, most);

	/* Bytes that differ tell a comparison's hint where its operand came from. */
	for (size_t i = 0; i < len; i++)
		bytes[i] = rng_next(rng);
	if (rng_one_in(rng, 3))
		memset(bytes, rng_one_in(rng, 2) ? bytes[0] : (int)gen_number(rng, 8), len);
	insert(input, pick_place(rng, input->len), bytes, len);
}

static struct bytes pick_part(struct rng *rng, struct bytes whole)
{
	size_t len = 1 + gen_skewed(rng, whole.len);

	return (struct bytes){ whole.data + rng_below(rng, whole.len - len + 1), len };
}

static void add_word(const struct havoc *havoc, struct rng *rng, struct buf *input)
{
	struct bytes word = havoc->dictionary.words[rng_below(rng, havoc->dictionary.count)];

	insert_or_overwrite(rng, input, word.data, word.len);
}

/* A length field passes its check only with a value near the number of bytes that follow it. */
static void write_length(struct rng *rng, struct buf *input)
{
	size_t wanted = 1U << rng_below(rng, 3), width = MIN(wanted, input->len),
	       at = gen_skewed(rng, input->len - width + 1);
	uint64_t value = input->len - (rng_one_in(rng, 4) ? 0 : at + width) - gen_skewed(rng, 17);
	bool big_endian = rng_one_in(rng, 4);

	for (size_t i = 0; i < width; i++)
		input->data[at + (big_endian ? width - 1 - i : i)] = (char)(value >> 8 * i);
}

static void remove_or_repeat(struct rng *rng, struct buf *input)
{
	struct bytes part = pick_part(rng, (struct bytes){ (uint8_t *)input->data, input->len });
	size_t at = (const char *)part.data - input->data;

	if (rng_one_in(rng, 3)) {
		SCOPED(freep) void *copy = xmemdup(part.data, part.len);

		insert(input, rng_one_in(rng, 2) ? at : pick_place(rng, input->len), copy, part.len);
		return;
	}
	input->len -= part.len;
	memmove(input->data + at, input->data + at + part.len, input->len - at);
}

void havoc_change(const struct havoc *havoc, struct rng *rng, struct buf *input)
{
	uint64_t roll = rng_below(rng, 100);

	if (havoc->dictionary.count && rng_one_in(rng, 6))
		add_word(havoc, rng, input);
	else if (!input->len || roll < 14)
		insert_new(rng, input, MOST_INSERTED);
	else if (roll < 30)
		remove_or_repeat(rng, input);
	else if (roll < 38)
		write_length(rng, input);
	else
		gen_overwrite(rng, (uint8_t *)input->data, input->len);
	input->len = MIN(input->len, havoc->max_len);
}

void havoc_stack(const struct havoc *havoc, struct rng *rng, struct buf *input)
{
	for (uint64_t left = 2 + gen_skewed(rng, 31); left; left--)
		havoc_change(havoc, rng, input);
}

void havoc_generate(const struct havoc *havoc, struct rng *rng, struct buf *input)
{
	input->len = 0;
	insert_new(rng, input, MOST_GENERATED);
	while (havoc->dictionary.count && rng_one_in(rng, 2))
		add_word(havoc, rng, input);
	input->len = MIN(input->len, havoc->max_len);
}

void havoc_splice(const struct havoc *havoc, struct rng *rng, struct buf *input, struct bytes donor)
{
	if (!donor.len) {
		havoc_change(havoc, rng, input);
	} else if (rng_one_in(rng, 2)) {
		struct bytes part = pick_part(rng, donor);

		insert_or_overwrite(rng, input, part.data, part.len);
	} else {
		input->len = rng_below(rng, MIN(input->len, donor.len) + 1);
		buf_add(input, donor.data + input->len, donor.len - input->len);
	}
	input->len = MIN(input->len, havoc->max_len);
}
