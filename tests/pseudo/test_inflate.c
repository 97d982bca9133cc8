/* The runtime's inflater against zlib. */
#include "base/rng.h"
#include "executor/runtime/pseudo_inflate.c" /* NOLINT(bugprone-suspicious-include): it is in no library */
#include "tests/support/test.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_BYTES 200000
#define ROOM_BYTES (2 * MAX_BYTES)

static uint8_t plain[MAX_BYTES], packed[ROOM_BYTES], unpacked[ROOM_BYTES], expected[ROOM_BYTES];

static size_t pack(const uint8_t *data, size_t len, int level, int strategy)
{
	z_stream z = { .next_in = (uint8_t *)data, .avail_in = len, .next_out = packed, .avail_out = sizeof(packed) };

	assert_int_equal(deflateInit2(&z, level, Z_DEFLATED, MAX_WBITS, 8, strategy), Z_OK);
	assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);
	deflateEnd(&z);
	return z.total_out;
}

/* The stream is copied so that the sanitizers see a read past its end. */
static long unpack(size_t len, struct stat *file)
{
	SCOPED(closep) int fd = memfd_create("image", 0);
	SCOPED(freep) uint8_t *stream = xmalloc(len);
	long size = pseudo_inflate(memcpy(stream, packed, len), len, fd);

	assert_true(pread(fd, unpacked, sizeof(unpacked), 0) >= 0);
	assert_int_equal(fstat(fd, file), 0);
	return size;
}

/* Stretches of zeros, of noise, of few letters and of what came before. */
static size_t make_image(struct rng *rng, size_t most)
{
	size_t len = rng_below(rng, most);

	for (size_t at = 0; at < len;) {
		size_t end = at + 1 + rng_below(rng, 2U << rng_below(rng, 17)), back = 1 + rng_below(rng, at + 1);
		uint64_t kind = rng_below(rng, 4);

		for (; at < end && at < len; at++)
			plain[at] = kind == 0		      ? 0
				    : kind == 1 && back <= at ? plain[at - back]
							      : rng_below(rng, kind == 2 ? 3 : 256);
	}
	return len;
}

static void every_kind_of_block_comes_out_as_it_went_in(void **state)
{
	static const int strategies[] = { Z_DEFAULT_STRATEGY, Z_FIXED, Z_HUFFMAN_ONLY, Z_RLE };
	struct rng rng = { test_seed() };
	struct stat file;

	for (int round = 0; round < 80; round++) {
		size_t len = round ? make_image(&rng, MAX_BYTES) : 0;

		assert_int_equal(unpack(pack(plain, len, round % 5, strategies[round % 4]), &file), len);
		assert_int_equal(file.st_size, len);
		assert_memory_equal(unpacked, plain, len);
	}
}

static void a_damaged_stream_is_refused_or_read_as_zlib_reads_it(void **state)
{
	struct rng rng = { test_seed() };
	struct stat file;
	unsigned refused = 0, compared = 0;

	for (int round = 0; round < 2000; round++) {
		size_t len = pack(plain, make_image(&rng, 600), round % 3, round % 2 ? Z_FIXED : Z_DEFAULT_STRATEGY);
		z_stream z = {
			.next_in = packed + 2, .avail_in = len - 2, .next_out = expected, .avail_out = ROOM_BYTES
		};

		/* The last four bytes are the checksum. */
		assert_int_equal(unpack(rng_below(&rng, len - 4), &file), -EBADMSG);
		packed[2 + rng_below(&rng, len - 2)] ^= 1U << rng_below(&rng, 8);

		long size = unpack(len, &file);
		refused += size == -EBADMSG;
		assert_int_equal(inflateInit2(&z, -MAX_WBITS), Z_OK);
		if (inflate(&z, Z_FINISH) == Z_STREAM_END) {
			assert_int_equal(size, z.total_out);
			assert_memory_equal(unpacked, expected, z.total_out);
			compared++;
		}
		inflateEnd(&z);
	}
	assert_true(refused > 0 && compared > 0);
}

static void zeros_take_no_memory_and_size_has_a_limit(void **state)
{
	size_t most = PSEUDO_MAX_IMAGE_BYTES;
	uint8_t *image = mmap(NULL, most + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct stat file;

	assert_ptr_not_equal(image, MAP_FAILED);
	image[most / 2] = 1;
	assert_int_equal(unpack(pack(image, most, 1, Z_RLE), &file), most);
	/* The one page may be a huge one. */
	assert_in_range(file.st_blocks * 512, 1, 2U << 20);
	assert_int_equal(unpack(pack(image, most + 1, 1, Z_RLE), &file), -EFBIG);
	munmap(image, most + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_block_comes_out_as_it_went_in),
		cmocka_unit_test(a_damaged_stream_is_refused_or_read_as_zlib_reads_it),
		cmocka_unit_test(zeros_take_no_memory_and_size_has_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
