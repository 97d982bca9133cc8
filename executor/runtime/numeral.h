/* Numbers spelled as syzlang's fmt type spells them: of a fixed width, and without a terminator. */
#ifndef EXECUTOR_RUNTIME_NUMERAL_H
#define EXECUTOR_RUNTIME_NUMERAL_H

#include <stddef.h>
#include <stdint.h>

#define NUMERAL_MAX_BYTES 23

/* Base 10 is "%020llu", 16 is "0x%016llx" and 8 is "%023llo". Returns the length. */
static inline size_t numeral_store(void *at, unsigned base, uint64_t value)
{
	size_t len = base == 10 ? 20 : base == 16 ? 18 : NUMERAL_MAX_BYTES;
	char *text = at;

	for (size_t i = len; i--; value /= base)
		text[i] = "0123456789abcdef"[value % base];
	if (base == 16)
		text[1] = 'x';
	return len;
}

#endif
