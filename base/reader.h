/*
 * Reads untrusted bytes within bounds. A read past the end yields zero or NULL and sets
 * `failed`, which stays set, so a decoder checks once. Header only: the executor uses it too.
 */
#ifndef BASE_READER_H
#define BASE_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reader {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct reader reader_of(const void *data, size_t len)
{
	return (struct reader){ .at = data, .end = len ? (const uint8_t *)data + len : data };
}

static inline size_t reader_left(const struct reader *in)
{
	return (size_t)(in->end - in->at);
}

static inline const uint8_t *reader_bytes(struct reader *in, uint64_t len)
{
	const uint8_t *bytes = in->at;

	if (len > reader_left(in)) {
		in->failed = true;
		in->at = in->end;
		return NULL;
	}
	in->at += len;
	return bytes;
}

static inline uint8_t reader_byte(struct reader *in)
{
	if (in->at == in->end) {
		in->failed = true;
		return 0;
	}
	return *in->at++;
}

/* Unsigned LEB128. */
static inline uint64_t reader_varint(struct reader *in)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = reader_byte(in);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	in->failed = true;
	return 0;
}

/* A varint. One above max fails the reader. */
static inline uint64_t reader_at_most(struct reader *in, uint64_t max)
{
	uint64_t value = reader_varint(in);

	if (value <= max)
		return value;
	in->failed = true;
	return 0;
}

#endif
