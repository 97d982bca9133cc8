/* A hash map from 64-bit keys to 64-bit values. A zeroed struct is empty. Not thread-safe. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/util.h"

struct map_entry {
	uint64_t key, value;
};

struct map {
	struct map_entry *slots;
	bool *used;
	size_t count, cap;
};

/* Both pointers last until the next map_put(). A new key's value is 0. */
uint64_t *map_find(const struct map *map, uint64_t key);
NEVER_NULL uint64_t *map_put(struct map *map, uint64_t key);
/* Visits the entries in no particular order. Start with *cursor at 0; NULL is the end. */
struct map_entry *map_next(const struct map *map, size_t *cursor);
void map_free(struct map *map);

#endif
