/* A corpus's programs in memory, and which of them deserves a board's time next. The corpus's lock guards them. */
#ifndef DAEMON_FUZZ_ENTRIES_H
#define DAEMON_FUZZ_ENTRIES_H

#include "base/arena.h"
#include "base/map.h"
#include "base/rng.h"
#include "daemon/fuzz/signal.h"
#include "prog/prog.h"
#include "sys/sys.h"

/* What is done once for each finding call of each entry. */
enum chore { CHORE_HINTS, CHORE_FAULTS, CHORES };

/* A program, and what a fresh run of it showed. */
struct corpus_find {
	const struct prog *prog;
	const struct signal *witnessed; /* what it is to be stored for */
	const struct signal *shown;
	uint64_t finders; /* a bit for each call that showed some of the witnessed signal */
	unsigned run_us;  /* how long it took, or 0 */
};

struct entry {
	struct bytes wire; /* many times smaller than the program's tree */
	struct signal witnessed;
	uint64_t finders;
	uint64_t undone[CHORES]; /* of the finders */
	unsigned last_finder;	 /* the ID of its call */
	unsigned run_us;	 /* or 0 */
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
	struct entry_list undone[CHORES]; /* and some that are done, until they are next drawn */
	struct map done[CHORES];	  /* how often, by last_finder */
	struct map sightings;		  /* how many entries have shown each element */
};

/* One user's way of picking. Set the first four and leave the rest zero. */
struct picker {
	struct rng *rng;
	const struct signal *focus; /* or NULL */
	bool ignore_rarity;
	bool favour_modules; /* without a focus, entries with a module's signal count as a weaker one */
	struct entry_list focused;
	size_t nlooked_at, nchored[CHORES];
	struct map passed;   /* the entries whose chores it leaves to others */
	bool picked_focused; /* the last pick was one of those */
};

void picker_free(struct picker *picker);

void entries_free(struct entries *entries);
void entries_add(struct entries *entries, const struct corpus_find *find);
/* Favours the focus, rare signal, fruitful children and little time spent. False while there is no entry. */
bool entries_pick(struct entries *entries, struct picker *picker, size_t *index);
/*
 * Strikes one call of an entry off the chore's list. Favours the focus, rare signal, a quick run, and a call that has
 * seldom had the chore. False while the list is empty.
 */
bool entries_take_chore(struct entries *entries, struct picker *picker, enum chore chore, size_t *index, size_t *call);
/* Puts that back for other pickers. This one gets no more chores of the entry. */
void entries_pass_chore(struct entries *entries, struct picker *picker, enum chore chore, size_t index, size_t call);

#endif
