#include "daemon/fuzz/entries.h"

#include "base/bits.h"
#include "daemon/fuzz/strategy.h"

#include <math.h>

/* Large enough that entries get time in proportion to their worth, so a quick one gets more children than a slow one.
 */
#define TOURNAMENT 16
#define PRIOR_US 20e3
#define CHORE_PRIOR_US 2e3
#define YOUNG_ENTRIES 500
#define RARITY_SAMPLES 32
#define UNFOCUSED_ONE_IN 5
/* An entry with a module's signal gets this many times the time of another, in at most every other pick. */
#define MODULE_FACTOR 50

void picker_free(struct picker *picker)
{
	free(picker->focused.indexes);
	map_free(&picker->passed);
}

void entries_free(struct entries *entries)
{
	arena_free(&entries->arena);
	map_free(&entries->sightings);
	free(entries->all);
	for (int chore = 0; chore < CHORES; chore++) {
		free(entries->undone[chore].indexes);
		map_free(&entries->done[chore]);
	}
}

void entries_add(struct entries *entries, const struct corpus_find *find)
{
	const struct signal *witnessed = find->witnessed, *shown = find->shown;
	uint64_t finders = find->finders;
	SCOPED(buf_free) struct buf wire = { 0 };

	prog_encode(find->prog, &wire);

	struct entry entry = {
		.wire = { arena_memdup(&entries->arena, wire.data, wire.len), wire.len },
		.witnessed = { arena_memdup(&entries->arena, witnessed->elements, witnessed->len * sizeof(uint64_t)),
			       witnessed->len },
		.finders = finders,
		.last_finder = finders ? prog_call(find->prog, highest_bit(finders))->id : 0,
		.run_us = find->run_us,
		.rarity = (double)witnessed->len,
	};

	for (int chore = 0; finders && chore < CHORES; chore++) {
		entry.undone[chore] = finders;
		PUSH(entries->undone[chore].indexes, entries->undone[chore].len, entries->count);
	}
	PUSH(entries->all, entries->count, entry);
	for (size_t i = 0; i < shown->len; i++)
		++*map_put(&entries->sightings, shown->elements[i]);
}

/* How many elements it has to itself, with a share of each that later entries show too. */
static double rarity_of(const struct entries *entries, const struct entry *entry)
{
	size_t step = 1 + entry->witnessed.len / RARITY_SAMPLES;
	double rarity = 0;

	for (size_t i = 0; i < entry->witnessed.len; i += step) {
		const uint64_t *sightings = map_find(&entries->sightings, entry->witnessed.elements[i]);

		rarity += (double)step / (sightings ? (double)*sightings : 1);
	}
	return rarity;
}

static double worth_of(const struct entry *entry, const struct picker *picker)
{
	return 0.25 + (picker->ignore_rarity ? 1 : sqrt(entry->rarity)) + sqrt(entry->found);
}

static bool is_focused(const struct entry *entry, const struct picker *picker)
{
	const struct signal *witnessed = &entry->witnessed;

	if (picker->focus)
		return signal_overlaps(witnessed, picker->focus);
	/* A module's elements have its hash in their high half, and so come last. */
	return picker->favour_modules && witnessed->len && witnessed->elements[witnessed->len - 1] > UINT32_MAX;
}

static void find_focused(const struct entries *entries, struct picker *picker)
{
	for (; picker->nlooked_at < entries->count; picker->nlooked_at++)
		if (is_focused(&entries->all[picker->nlooked_at], picker))
			PUSH(picker->focused.indexes, picker->focused.len, picker->nlooked_at);
}

struct winner {
	size_t index;
	double score;
};

/* Among the list's entries, or with NULL among all. */
static struct winner hold_tournament(const struct entries *entries, const struct picker *picker,
				     const struct entry_list *list)
{
	struct winner winner = { 0, -1 };

	for (int i = 0; i < TOURNAMENT; i++) {
		size_t rival = list ? list->indexes[rng_below(picker->rng, list->len)]
				    : rng_below(picker->rng, entries->count);
		double score = worth_of(&entries->all[rival], picker) / (entries->all[rival].spent_us + PRIOR_US);

		if (score > winner.score)
			winner = (struct winner){ rival, score };
	}
	return winner;
}

bool entries_pick(struct entries *entries, struct picker *picker, size_t *index)
{
	if (!entries->count)
		return false;
	find_focused(entries, picker);

	bool narrowed = picker->focused.len && !rng_one_in(picker->rng, picker->focus ? UNFOCUSED_ONE_IN : 2);
	struct winner winner = hold_tournament(entries, picker, narrowed ? &picker->focused : NULL);

	if (narrowed && !picker->focus) {
		struct winner any = hold_tournament(entries, picker, NULL);

		if (any.score > MODULE_FACTOR * winner.score)
			winner = any;
	}
	*index = winner.index;
	picker->picked_focused = is_focused(&entries->all[*index], picker);
	entries->all[*index].rarity = rarity_of(entries, &entries->all[*index]);
	return true;
}

static bool next_focused_chore(const struct entries *entries, struct picker *picker, enum chore chore, size_t *index)
{
	find_focused(entries, picker);
	for (size_t *at = &picker->nchored[chore]; *at < picker->focused.len; ++*at) {
		*index = picker->focused.indexes[*at];
		if (entries->all[*index].undone[chore] && !map_find(&picker->passed, *index) &&
		    (picker->focus || entries->all[*index].run_us < SLOW_RUN_US))
			return true;
	}
	return false;
}

static bool best_chore(struct entries *entries, const struct picker *picker, enum chore chore, size_t *index)
{
	struct entry_list *undone = &entries->undone[chore];
	double best = -1;

	for (int rivals = 0; rivals < TOURNAMENT && undone->len;) {
		size_t *rival = &undone->indexes[rng_below(picker->rng, undone->len)];
		const struct entry *entry = &entries->all[*rival];

		if (!entry->undone[chore]) {
			*rival = undone->indexes[--undone->len];
			continue;
		}
		const uint64_t *done = map_find(&entries->done[chore], entry->last_finder);
		double score = worth_of(entry, picker) / (entry->run_us + CHORE_PRIOR_US) /
			       (done ? 1 + 4.0 * (double)*done : 1);

		/* A few slow entries may be all that a young corpus has. */
		if (score > best && !map_find(&picker->passed, *rival) &&
		    (entry->run_us < SLOW_RUN_US || entries->count > YOUNG_ENTRIES)) {
			best = score;
			*index = *rival;
		}
		rivals++;
	}
	return best >= 0;
}

bool entries_take_chore(struct entries *entries, struct picker *picker, enum chore chore, size_t *index, size_t *call)
{
	if (!next_focused_chore(entries, picker, chore, index) && !best_chore(entries, picker, chore, index))
		return false;
	struct entry *entry = &entries->all[*index];

	++*map_put(&entries->done[chore], entry->last_finder);
	*call = highest_bit(entry->undone[chore]);
	entry->undone[chore] &= ~(1ULL << *call);
	return true;
}

void entries_pass_chore(struct entries *entries, struct picker *picker, enum chore chore, size_t index, size_t call)
{
	struct entry *entry = &entries->all[index];

	if (!entry->undone[chore])
		PUSH(entries->undone[chore].indexes, entries->undone[chore].len, index);
	entry->undone[chore] |= 1ULL << call;
	map_put(&picker->passed, index);
}
