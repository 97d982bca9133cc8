/* Internet checksums (RFC 1071) over memory that holds values known only at run time. */
#ifndef EXECUTOR_RUNTIME_CHECKSUM_H
#define EXECUTOR_RUNTIME_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

struct checksum_range {
	const void *start;
	size_t len;
};

/* Zeroes the two bytes at `at`, which may lie in a range, and then stores there the checksum of all and addend. */
void checksum_store(void *at, uint64_t addend, const struct checksum_range *ranges, size_t count);

#endif
