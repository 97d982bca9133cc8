/* Values that are worked out as they are stored: numbers spelled as text, and checksums. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_COMPUTED_H
#define EXECUTOR_RUNTIME_STANDALONE_COMPUTED_H

#include "executor/runtime/checksum.h"
#include "executor/runtime/numeral.h"
#include "executor/runtime/standalone/data.h"

static void put_numeral(long address, unsigned base, unsigned long value)
{
	char text[NUMERAL_MAX_BYTES];

	put_bytes(address, text, numeral_store(text, base, value));
}
#define put_decimal(address, value) put_numeral(address, 10, value)
#define put_hex(address, value) put_numeral(address, 16, value)
#define put_octal(address, value) put_numeral(address, 8, value)

static __attribute__((noinline)) void put_sum(long address, long addend, const struct checksum_range *ranges)
{
	volatile size_t count = 0;

	while (ranges[count].start)
		count++;
#ifdef WITH_SIGNALS
	SURVIVE(checksum_store((void *)address, addend, ranges, count));
#else
	checksum_store((void *)address, addend, ranges, count);
#endif
}
#define OVER(address, len) ((struct checksum_range){ (void *)(address), len })
#define put_checksum(address, addend, ...) \
	put_sum(address, addend, (struct checksum_range[]){ __VA_ARGS__, { NULL, 0 } })

#endif
