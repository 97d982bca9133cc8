/* A compressed image. The runtime's inflater must agree with zlib on every stream that zlib takes. */
#include "executor/runtime/pseudo_inflate.c" /* NOLINT(bugprone-suspicious-include): it is in no library */
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#define ROOM_BYTES (8 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t expected[ROOM_BYTES], got[ROOM_BYTES];
	z_stream stream = { .next_in = data, .avail_in = size, .next_out = expected, .avail_out = ROOM_BYTES };
	SCOPED(closep) int fd = memfd_create("image", MFD_CLOEXEC);
	long len = pseudo_inflate(data, size, fd);

	/* No mutation would keep the checksum right. */
	require(inflateInit(&stream) == Z_OK && inflateValidate(&stream, false) == Z_OK);
	if (inflate(&stream, Z_FINISH) == Z_STREAM_END) {
		require(len == (long)stream.total_out && pread(fd, got, ROOM_BYTES, 0) == len);
		require(memcmp(expected, got, len) == 0);
	}
	inflateEnd(&stream);
	return 0;
}
