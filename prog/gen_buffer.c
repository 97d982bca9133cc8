/* New blobs, strings and file names. */
#include "prog/gen.h"

#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Only this much of a new blob is filled in. The zeros after it seldom need to be sent. */
#define MAX_FILLED_BYTES 128
#define MAX_TEXT_BYTES (NAME_MAX + 8)
/* An earlier name longer than this gets no child. */
#define MAX_PARENT_BYTES 16

static uint8_t word_character(struct rng *rng)
{
	static const char characters[] = "abcdefxyz0123456789 -_,:=#%\n";

	return characters[rng_below(rng, sizeof(characters) - 1)];
}

void gen_bytes(struct rng *rng, uint8_t *bytes, size_t len)
{
	uint64_t roll = rng_below(rng, 100);

	if (roll < 15) {
		for (size_t i = 0; i < len; i++)
			bytes[i] = word_character(rng);
		return;
	}

	/* What is described as a blob is often a struct of small integers. */
	size_t width = roll < 50 ? 4 : 8;

	for (size_t at = 0; at < len; at += width) {
		uint64_t word = htole64(roll < 65 ? gen_number(rng, 8 * width) : roll < 92 ? rng_next(rng) : 0);

		memcpy(bytes + at, &word, MIN(width, len - at));
	}
}

static uint64_t input_len(struct gen *gen)
{
	uint64_t roll = rng_below(gen->rng, 100);

	if (roll < 3)
		return 0;
	if (roll < 35)
		return 4U << rng_below(gen->rng, 4);
	if (roll < 94)
		return 1 + gen_skewed(gen->rng, 128);
	if (roll < 97)
		return 256U << rng_below(gen->rng, 6);
	return 1 + rng_below(gen->rng, WIRE_PAGE_SIZE + 512);
}

/* Longer than inputs: many calls refuse a buffer that cannot hold a whole record. */
static uint64_t output_len(struct gen *gen)
{
	uint64_t roll = rng_below(gen->rng, 100);

	if (roll < 20)
		return gen_skewed(gen->rng, 64);
	if (roll < 45)
		return rng_below(gen->rng, 300);
	if (roll < 95)
		return 8U << rng_below(gen->rng, 7);
	return WIRE_PAGE_SIZE << (roll == 99 ? rng_below(gen->rng, 4) : 0);
}

static uint64_t within_type(struct gen *gen, const struct type *type, uint64_t len)
{
	uint64_t min = type_min_len(type), max = type_max_len(type);

	if (len >= min && len <= max)
		return len;
	return len > max && gen_percent(gen, 25) ? max : min + gen_skewed(gen->rng, MIN(max - min, len) + 1);
}

/* The length of a name that cannot lead out of the working directory, or 0. Programs from elsewhere have others. */
static size_t safe_name_len(const struct arg *name)
{
	size_t len = name ? strnlen((const char *)name->data, name->len) : 0;

	if (!len || len >= MAX_TEXT_BYTES || name->data[0] != '.' || memmem(name->data, len, "..", 2))
		return 0;
	return len;
}

static size_t make_file_name(struct gen *gen, char text[MAX_TEXT_BYTES])
{
	const struct arg *earlier = gen_sample(gen, &gen->file_names);
	size_t len = safe_name_len(earlier);

	if (len && gen_percent(gen, 65)) {
		memcpy(text, earlier->data, len);
		if (len > MAX_PARENT_BYTES || gen_percent(gen, 88))
			return len;
	} else {
		text[0] = '.';
		len = 1;
		if (gen_percent(gen, 10))
			return gen_mistake(gen, 4) ? 0 : len;
		if (gen_mistake(gen, 200)) {
			text[len++] = '/';
			memset(text + len, 'a', NAME_MAX + 1);
			return len + NAME_MAX + rng_below(gen->rng, 2);
		}
	}
	return len + snprintf(text + len, MAX_TEXT_BYTES - len, "/file%u", (unsigned)gen_skewed(gen->rng, 4));
}

/* Mostly one of a few names, so that one call finds what another made. No slashes: it may be taken for a path. */
static size_t make_word(struct gen *gen, char text[MAX_TEXT_BYTES])
{
	if (gen_percent(gen, 65))
		return snprintf(text, MAX_TEXT_BYTES, "name%u", (unsigned)gen_skewed(gen->rng, 4));

	size_t len = gen_skewed(gen->rng, gen_percent(gen, 95) ? 16 : MAX_TEXT_BYTES);

	for (size_t i = 0; i < len; i++)
		text[i] = word_character(gen->rng);
	return len;
}

/* Pads or cuts to a length that the type allows, keeping room for `zeros` NULs. */
static bool set_text(struct gen *gen, struct arg *arg, const void *text, size_t len, size_t zeros)
{
	uint64_t size = MIN(MAX(len + zeros, type_min_len(arg->type)), type_max_len(arg->type));

	if (!arg_resize_buffer(gen->prog, arg, size))
		return false;
	if (len && size > zeros)
		memcpy(arg->data, text, MIN(len, size - zeros));
	return true;
}

bool gen_buffer(struct gen *gen, struct arg *arg)
{
	const struct type *type = arg->type;
	char text[MAX_TEXT_BYTES];

	if (arg->dir == DIR_OUT)
		return arg_resize_buffer(gen->prog, arg, within_type(gen, type, output_len(gen)));
	if (type->buffer.compressed)
		return gen_image(gen, arg);
	if (type->buffer.code)
		return gen_code(gen, arg);
	if (type->buffer.glob) {
		struct bytes path = call_table_glob(gen->table, gen->rng, type->buffer.glob);

		return set_text(gen, arg, path.data, path.len, 1);
	}
	if (type->buffer.nvalues) {
		const struct bytes *value = &type->buffer.values[rng_below(gen->rng, type->buffer.nvalues)];

		return set_text(gen, arg, value->data, value->len, 0);
	}
	if (type->buffer.kind != BUFFER_BLOB) {
		size_t len = type->buffer.kind == BUFFER_FILENAME ? make_file_name(gen, text) : make_word(gen, text);

		return set_text(gen, arg, text, len, !type->buffer.no_zero);
	}
	if (!arg_resize_buffer(gen->prog, arg, within_type(gen, type, input_len(gen))))
		return false;
	gen_bytes(gen->rng, arg->data, MIN(arg->len, MAX_FILLED_BYTES));
	return true;
}
