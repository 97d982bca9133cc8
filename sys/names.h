/* A hash table from names to pointers. A zeroed struct is empty. It borrows the names. Not thread-safe. */
#ifndef SYS_NAMES_H
#define SYS_NAMES_H

#include "base/map.h"

struct name_entry {
	const char *name;
	void *value;
};

struct names {
	struct name_entry *entries; /* in the order they were added */
	size_t count;
	struct map positions;
};

/* NULL where the name is absent. */
void *names_find(const struct names *names, const char *name);
/* Adds the name unless it is there already, and returns the value that it has now. */
void *names_add(struct names *names, const char *name, void *value);
void names_free(struct names *names);

/* Finds the valid name that a wrong one most resembles: set `word`, offer each, then read `best`. */
struct suggestion {
	const char *word;
	const char *best; /* NULL unless one is close enough to be a slip */
	unsigned distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
void suggestion_offer_names(struct suggestion *suggestion, const struct names *names);

#endif
