#include "sys/names.h"

#include "base/text.h"

#include <string.h>
#include <xxhash.h>

/* Returns the name's entry, or NULL with *key set to where it belongs. Names whose hashes collide take the next key. */
static struct name_entry *probe(const struct names *names, const char *name, uint64_t *key)
{
	const uint64_t *position;

	for (*key = XXH3_64bits(name, strlen(name)); (position = map_find(&names->positions, *key)); ++*key)
		if (strcmp(names->entries[*position].name, name) == 0)
			return &names->entries[*position];
	return NULL;
}

void *names_find(const struct names *names, const char *name)
{
	uint64_t key;
	const struct name_entry *entry = probe(names, name, &key);

	return entry ? entry->value : NULL;
}

void *names_add(struct names *names, const char *name, void *value)
{
	uint64_t key;
	const struct name_entry *entry = probe(names, name, &key);

	if (entry)
		return entry->value;
	*map_put(&names->positions, key) = names->count;
	PUSH(names->entries, names->count, ((struct name_entry){ name, value }));
	return value;
}

void names_free(struct names *names)
{
	free(names->entries);
	map_free(&names->positions);
	*names = (struct names){ 0 };
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t len = strlen(suggestion->word), candidate_len = strlen(candidate);
	size_t too_far = suggestion->best ? suggestion->distance : MIN(len / 3, 3) + 2;

	/* Lengths alone rule out most of a large table. */
	if (MAX(len, candidate_len) - MIN(len, candidate_len) >= too_far)
		return;
	unsigned distance = text_distance(suggestion->word, candidate);

	if (distance < too_far && distance < len) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

void suggestion_offer_names(struct suggestion *suggestion, const struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		suggestion_offer(suggestion, names->entries[i].name);
}
