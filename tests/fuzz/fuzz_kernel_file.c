/* A kernel's image, vmlinux or module. Of the packings, only gzip is tried: the others may ask for gigabytes. */
#include "daemon/kernels/identify.c" /* NOLINT(bugprone-suspicious-include): the sanitizer cannot watch a mapped file */
#include "tests/fuzz/fuzz.h"

#define LEAVE_OUT(filter) \
	int archive_read_support_filter_##filter(struct archive *archive) \
	{ \
		return ARCHIVE_OK; \
	}

LEAVE_OUT(bzip2)
LEAVE_OUT(lzma)
LEAVE_OUT(xz)
LEAVE_OUT(lz4)
LEAVE_OUT(zstd)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(freep) char *copy = size ? xmemdup(data, size) : NULL;
	struct file_facts facts = { 0 };
	struct error err;

	elf_version(EV_CURRENT);
	if (!size || !explained(read_any((struct bytes){ copy, size }, &facts, &err), &err))
		return 0;
	size_t digits = strlen(facts.build_id);

	require(digits % 2 == 0 && strspn(facts.build_id, "0123456789abcdef") == digits);
	require(!facts.opaque || !digits);
	require(!facts.banner[0] || strstr(facts.banner, "Linux version ") == facts.banner);
	return 0;
}
