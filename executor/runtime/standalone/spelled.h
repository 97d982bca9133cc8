/* Numbers that lie in memory as text, without a terminator. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_SPELLED_H
#define EXECUTOR_RUNTIME_STANDALONE_SPELLED_H

#include "executor/runtime/standalone/data.h"

#include <stdio.h>

static void put_spelled(long address, const char *format, unsigned long value)
{
	char text[24];

	put_bytes(address, text, snprintf(text, sizeof(text), format, value));
}
#define put_decimal(address, value) put_spelled(address, "%020lu", value)
#define put_hex(address, value) put_spelled(address, "0x%016lx", value)
#define put_octal(address, value) put_spelled(address, "%023lo", value)

#endif
