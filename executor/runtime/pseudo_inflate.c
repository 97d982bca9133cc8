/*
 * DEFLATE (RFC 1951) in a zlib wrapper (RFC 1950), for disk images: many megabytes, nearly all zeros.
 * zlib itself is out of reach, since a C reproducer has libc alone and these threads have no heap.
 *
 * The closing checksum is not read. That lets a description spell an image as a stored block.
 */
#include "executor/runtime/pseudo_support.h"

#include <errno.h>
#include <string.h>

#define INFLATE_WINDOW_BYTES 32768U
#define INFLATE_PAGE_BYTES 4096U
#define INFLATE_MAX_CODE_BITS 15
#define INFLATE_LITERALS 288
#define INFLATE_DISTANCES 32
#define INFLATE_LENGTH_CODES 19
#define INFLATE_END_OF_BLOCK 256

struct inflater {
	const uint8_t *in, *end;
	uint32_t bits;
	unsigned nbits;
	long fd, error; /* the first error ends every loop */
	size_t size;
	size_t zeros_from; /* every byte from here on is zero */
	uint8_t window[INFLATE_WINDOW_BYTES];
};

/* A canonical Huffman code: how many codes each length has, and the symbols in the order of their codes. */
struct inflate_code {
	uint16_t counts[INFLATE_MAX_CODE_BITS + 1];
	uint16_t symbols[INFLATE_LITERALS];
};

static unsigned inflate_fail(struct inflater *z, long error)
{
	if (!z->error)
		z->error = error;
	return 0;
}

static unsigned inflate_bits(struct inflater *z, unsigned count)
{
	for (; z->nbits < count; z->nbits += 8) {
		if (z->in == z->end)
			return inflate_fail(z, -EBADMSG);
		z->bits |= (uint32_t)*z->in++ << z->nbits;
	}
	unsigned value = z->bits & ((1U << count) - 1);
	z->bits >>= count;
	z->nbits -= count;
	return value;
}

/* Writes the page that the last byte went to. */
static void inflate_flush(struct inflater *z)
{
	size_t start = (z->size - 1) & ~(size_t)(INFLATE_PAGE_BYTES - 1);

	if (z->zeros_from <= start)
		return;
	long len = (long)(z->zeros_from - start);
	long written = raw(SYS_pwrite64, z->fd, z->window + start % INFLATE_WINDOW_BYTES, len, start);
	if (written != len)
		inflate_fail(z, written < 0 ? written : -ENOSPC);
}

static void inflate_put(struct inflater *z, unsigned byte)
{
	z->window[z->size++ % INFLATE_WINDOW_BYTES] = (uint8_t)byte;
	if (byte)
		z->zeros_from = z->size;
	if (z->size % INFLATE_PAGE_BYTES == 0)
		inflate_flush(z);
}

static void inflate_repeat(struct inflater *z, size_t distance, size_t len)
{
	if (distance > z->size)
		inflate_fail(z, -EBADMSG);
	else if (z->size - z->zeros_from >= INFLATE_WINDOW_BYTES)
		z->size += len; /* the window is all zeros, and stays so */
	else
		while (len--)
			inflate_put(z, z->window[(z->size - distance) % INFLATE_WINDOW_BYTES]);
}

static void inflate_make_code(struct inflater *z, struct inflate_code *code, const uint8_t *lengths, unsigned count)
{
	unsigned used = 0, free_codes = 1;

	memset(code, 0, sizeof(*code));
	for (unsigned bits = 1; bits <= INFLATE_MAX_CODE_BITS; bits++) {
		for (unsigned symbol = 0; symbol < count; symbol++) {
			if (lengths[symbol] == bits) {
				code->symbols[used++] = (uint16_t)symbol;
				code->counts[bits]++;
			}
		}
		if (code->counts[bits] > 2 * free_codes)
			inflate_fail(z, -EBADMSG);
		free_codes = 2 * free_codes - code->counts[bits];
	}
}

static unsigned inflate_symbol(struct inflater *z, const struct inflate_code *code)
{
	unsigned rank = 0, shorter = 0; /* among the codes of this length; symbols with a shorter one */

	for (unsigned bits = 1; bits <= INFLATE_MAX_CODE_BITS; bits++) {
		rank = 2 * rank + inflate_bits(z, 1);
		if (rank < code->counts[bits])
			return code->symbols[shorter + rank];
		rank -= code->counts[bits];
		shorter += code->counts[bits];
	}
	return inflate_fail(z, -EBADMSG);
}

/* Lengths and distances count up in groups of symbols, each group with one more extra bit than the last. */
static size_t inflate_amount(struct inflater *z, unsigned symbol, unsigned group)
{
	if (symbol < 2 * group)
		return symbol;
	unsigned extra_bits = symbol / group - 1;
	return ((size_t)(group + symbol % group) << extra_bits) + inflate_bits(z, extra_bits);
}

static void inflate_coded(struct inflater *z, const uint8_t *lengths, unsigned nliterals, unsigned ndistances)
{
	struct inflate_code literals, distances;

	inflate_make_code(z, &literals, lengths, nliterals);
	inflate_make_code(z, &distances, lengths + nliterals, ndistances);
	while (!z->error && z->size <= PSEUDO_MAX_IMAGE_BYTES) {
		unsigned symbol = inflate_symbol(z, &literals);

		if (symbol == INFLATE_END_OF_BLOCK)
			return;
		if (symbol < INFLATE_END_OF_BLOCK) {
			inflate_put(z, symbol);
			continue;
		}
		size_t len = symbol == 285 ? 258 : 3 + inflate_amount(z, symbol - 257, 4);
		unsigned distance = inflate_symbol(z, &distances);
		if (symbol > 285 || distance > 29)
			inflate_fail(z, -EBADMSG);
		else
			inflate_repeat(z, 1 + inflate_amount(z, distance, 2), len);
	}
}

static void inflate_stored(struct inflater *z)
{
	inflate_bits(z, z->nbits);

	unsigned len = inflate_bits(z, 16);
	if ((len ^ inflate_bits(z, 16)) != 0xffff)
		inflate_fail(z, -EBADMSG);
	while (!z->error && len--)
		inflate_put(z, inflate_bits(z, 8));
}

static void inflate_fixed(struct inflater *z)
{
	uint8_t lengths[INFLATE_LITERALS + INFLATE_DISTANCES];

	memset(lengths, 8, INFLATE_LITERALS);
	memset(lengths + 144, 9, 256 - 144);
	memset(lengths + 256, 7, 280 - 256);
	memset(lengths + INFLATE_LITERALS, 5, INFLATE_DISTANCES);
	inflate_coded(z, lengths, INFLATE_LITERALS, INFLATE_DISTANCES);
}

static void inflate_dynamic(struct inflater *z)
{
	static const uint8_t order[INFLATE_LENGTH_CODES] = { 16, 17, 18, 0, 8,	7, 9,  6, 10, 5,
							     11, 4,  12, 3, 13, 2, 14, 1, 15 };
	uint8_t lengths[INFLATE_LITERALS + INFLATE_DISTANCES] = { 0 };
	struct inflate_code code;
	unsigned nliterals = 257 + inflate_bits(z, 5);
	unsigned ndistances = 1 + inflate_bits(z, 5);
	unsigned ncodes = 4 + inflate_bits(z, 4);

	for (unsigned i = 0; i < ncodes; i++)
		lengths[order[i]] = (uint8_t)inflate_bits(z, 3);
	inflate_make_code(z, &code, lengths, INFLATE_LENGTH_CODES);
	for (unsigned at = 0, times; at < nliterals + ndistances && !z->error; at += times) {
		unsigned symbol = inflate_symbol(z, &code);

		/* 16 repeats the last length; 17 and 18 are runs of zeros. */
		times = symbol < 16 ? 1 : symbol < 18 ? 3 + inflate_bits(z, symbol - 14) : 11 + inflate_bits(z, 7);
		if ((symbol == 16 && !at) || at + times > nliterals + ndistances)
			inflate_fail(z, -EBADMSG);
		else
			memset(lengths + at, symbol < 16 ? (int)symbol : symbol == 16 ? lengths[at - 1] : 0, times);
	}
	inflate_coded(z, lengths, nliterals, ndistances);
}

long pseudo_inflate(const void *stream, size_t len, long fd)
{
	struct inflater z = { .in = stream, .end = (const uint8_t *)((uintptr_t)stream + len), .fd = fd };
	unsigned method = inflate_bits(&z, 8);
	unsigned flags = inflate_bits(&z, 8);

	if ((method & 0xf) != 8 || (method << 8 | flags) % 31 || flags & 0x20 /* a preset dictionary */)
		return -EBADMSG;
	for (bool last = false; !last && !z.error;) {
		last = inflate_bits(&z, 1);
		switch (inflate_bits(&z, 2)) {
		case 0:
			inflate_stored(&z);
			break;
		case 1:
			inflate_fixed(&z);
			break;
		case 2:
			inflate_dynamic(&z);
			break;
		default:
			inflate_fail(&z, -EBADMSG);
		}
		if (z.size > PSEUDO_MAX_IMAGE_BYTES)
			inflate_fail(&z, -EFBIG);
	}
	if (z.size % INFLATE_PAGE_BYTES)
		inflate_flush(&z);
	if (!z.error)
		z.error = raw(SYS_ftruncate, fd, z.size);
	return z.error ? z.error : (long)z.size;
}
