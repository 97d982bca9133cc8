/* The memory that programs point into. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_DATA_H
#define EXECUTOR_RUNTIME_STANDALONE_DATA_H

#include "executor/runtime/standalone/signals.h"

#include <err.h>
#include <string.h>
#include <sys/mman.h>

static void map_data(size_t used)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	if (mmap((void *)DATA, DATA_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
		err(1, "cannot map the data area");
	explicit_bzero((void *)DATA, used); /* faults the pages in */
}

#ifdef WITH_SIGNALS
static __attribute__((noinline)) void copy_data(void *to, const void *from, size_t len)
{
	SURVIVE(memcpy(to, from, len));
}

static __attribute__((noinline)) void clear(long address, size_t len)
{
	SURVIVE(memset((void *)address, 0, len));
}
#define put_bytes(address, bytes, len) copy_data((void *)(address), bytes, len)
#else
#define copy_data memcpy
#define clear(address, len) memset((void *)(address), 0, len)
#define put_bytes(address, bytes, len) memcpy((void *)(address), bytes, len)
#endif
#define put8(address, value) put_bytes(address, &(long){ value }, 1)
#define put16(address, value) put_bytes(address, &(long){ value }, 2)
#define put32(address, value) put_bytes(address, &(long){ value }, 4)
#define put64(address, value) put_bytes(address, &(long){ value }, 8)
#define put_be16(address, value) put16(address, __builtin_bswap64(value) >> 48)
#define put_be32(address, value) put32(address, __builtin_bswap64(value) >> 32)
#define put_be64(address, value) put64(address, __builtin_bswap64(value))

static unsigned long get_number(long address, size_t size)
{
	unsigned long value = 0;

	copy_data(&value, (void *)address, size);
	return value;
}
#define get8(address) get_number(address, 1)
#define get16(address) get_number(address, 2)
#define get32(address) get_number(address, 4)
#define get64(address) get_number(address, 8)
#define get_be16(address) __builtin_bswap16(get16(address))
#define get_be32(address) __builtin_bswap32(get32(address))
#define get_be64(address) __builtin_bswap64(get64(address))

#endif
