/* A corpus's programs in memory, and which of them deserves a board's time next. The corpus's lock guards them. */
#ifndef DAEMON_FUZZ_ENTRIES_H
#define DAEMON_FUZZ_ENTRIES_H

#include "base/arena.h"
#include "base/map.h"
#include "base/rng.h"
#include "daemon/fuzz/signal.h"
#include "sys/sys.h"

/* What is done once for each finding call of each entry. */
enum chore { CHORE_HINTS, CHORE_FAULTS, CHORES };

struct entry {
	struct bytes wire; /* many times smaller than the program's tree */
	struct signal witnessed;
	uint64_t finders;
	uint64_t undone[CHORES]; /* of the finders */
	double spent_us, found;	 /* by its children */
	double rarity;		 /* when it was last picked */
};

struct entry_list {
	size_t *indexes;
	size_t len;
};

/* A zeroed struct is empty. */
struct entries {
	struct arena arena;
	struct entry *all;
	size_t count;
	struct entry_list undone[CHORES];
	struct map sightings; /* how many entries have shown each element */
};

/* One user's way of picking. Set the first three and leave the rest zero. */
struct picker {
	struct rng *rng;
	const struct signal *focus; /* or NULL */
	bool ignore_rarity;
	struct entry_list focused;
	size_t nlooked_at;
};

void entries_free(struct entries *entries);
/* Copies its arguments. shown is all that the program's run showed, and witnessed what it is stored for. */
void entries_add(struct entries *entries, struct bytes wire, const struct signal *witnessed, const struct signal *shown,
		 uint64_t finders);
/* Favours the focus, rare signal, fruitful children and little time spent. False while there is no entry. */
bool entries_pick(struct entries *entries, struct picker *picker, size_t *index);
/* Strikes one call of a promising entry off the chore's list. False while the list is empty. */
bool entries_take_chore(struct entries *entries, struct picker *picker, enum chore chore, size_t *index, size_t *call);

#endif
