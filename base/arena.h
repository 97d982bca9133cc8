/* Zeroed memory that is freed all at once. A zeroed struct is an empty arena. Not thread-safe. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/util.h"

struct arena {
	struct arena_block *blocks;
	char *next, *end;
};

/* Aborts on overflow or exhaustion, so parsers bound sizes first. The result is aligned to 8 bytes. */
NEVER_NULL void *arena_array(struct arena *arena, size_t count, size_t size);
NEVER_NULL void *arena_memdup(struct arena *arena, const void *data, size_t size);
NEVER_NULL char *arena_strndup(struct arena *arena, const char *text, size_t len);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *text);
NEVER_NULL char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#endif
