#include "base/arena.h"

#include "base/buf.h"

#include <string.h>

/* Most programs fit the first block; the descriptions grow to the largest. */
#define FIRST_BLOCK_BYTES 4096
#define LARGEST_BLOCK_BYTES (256 << 10)

/* To AddressSanitizer a block is one object. The fuzz targets have it watch a gap after each allocation. */
#ifdef ARENA_GAP_BYTES
#include <sanitizer/asan_interface.h>
#else
#define ARENA_GAP_BYTES 0
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#endif

struct arena_block {
	struct arena_block *older;
	size_t size;
	char data[];
};

static void *take(struct arena *arena, size_t wanted)
{
	if (wanted > SIZE_MAX / 2)
		abort();
	size_t bytes = (wanted + ARENA_GAP_BYTES + 7) & ~(size_t)7;

	if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
		size_t size = arena->blocks ? MIN(2 * arena->blocks->size, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;

		size = MAX(size, bytes);
		struct arena_block *block = xmalloc(sizeof(*block) + size);

		block->older = arena->blocks;
		block->size = size;
		*arena = (struct arena){ .blocks = block, .next = block->data, .end = block->data + size };
	}
	ASAN_POISON_MEMORY_REGION(arena->next + wanted, bytes - wanted);
	arena->next += bytes;
	return arena->next - bytes;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		abort();
	return memset(take(arena, bytes), 0, bytes);
}

void *arena_memdup(struct arena *arena, const void *data, size_t size)
{
	void *copy = take(arena, size);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t len)
{
	char *copy = take(arena, len + 1);

	if (len)
		memcpy(copy, text, len);
	copy[len] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	SCOPED(buf_free) struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	return arena_strndup(arena, text.data, text.len);
}

void arena_free(struct arena *arena)
{
	/* The arena may itself live in one of its blocks. */
	struct arena_block *block = arena->blocks;

	*arena = (struct arena){ 0 };
	while (block) {
		struct arena_block *older = block->older;

		free(block);
		block = older;
	}
}
