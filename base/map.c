#include "base/map.h"

/* The slot that holds key, or the free one where it belongs. */
static size_t probe(const struct map *map, uint64_t key)
{
	uint64_t mixed = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	size_t at = (mixed >> 32) & (map->cap - 1);

	while (map->used[at] && map->slots[at].key != key)
		at = (at + 1) & (map->cap - 1);
	return at;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->cap = old.cap ? 2 * old.cap : 16;
	map->slots = xcalloc(map->cap, sizeof(*map->slots));
	map->used = xcalloc(map->cap, sizeof(*map->used));
	for (size_t i = 0; i < old.cap; i++) {
		if (!old.used[i])
			continue;
		size_t at = probe(map, old.slots[i].key);

		map->slots[at] = old.slots[i];
		map->used[at] = true;
	}
	map_free(&old);
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
	if (!map->cap)
		return NULL;
	size_t at = probe(map, key);

	return map->used[at] ? &map->slots[at].value : NULL;
}

uint64_t *map_put(struct map *map, uint64_t key)
{
	if (3 * map->count >= 2 * map->cap)
		grow(map);
	size_t at = probe(map, key);

	if (!map->used[at]) {
		map->used[at] = true;
		map->slots[at].key = key;
		map->count++;
	}
	return &map->slots[at].value;
}

struct map_entry *map_next(const struct map *map, size_t *cursor)
{
	while (*cursor < map->cap)
		if (map->used[(*cursor)++])
			return &map->slots[*cursor - 1];
	return NULL;
}

void map_free(struct map *map)
{
	free(map->slots);
	free(map->used);
	*map = (struct map){ 0 };
}
