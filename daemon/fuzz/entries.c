#include "daemon/fuzz/entries.h"

#include <math.h>

/* Large enough that entries get time in proportion to their worth, so a quick one gets more children than a slow one.
 */
#define TOURNAMENT 16
#define PRIOR_US 20e3
#define CHORE_PRIOR_US 2e3
#define RARITY_SAMPLES 32
#define UNFOCUSED_ONE_IN 5
#define FOCUS_FACTOR 1000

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
		.last_finder = finders ? prog_call(find->prog, 63 - __builtin_clzll(finders))->id : 0,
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
	return picker->focus && signal_overlaps(&entry->witnessed, picker->focus);
}

bool entries_pick(struct entries *entries, struct picker *picker, size_t *index)
{
	struct entry_list *focused = &picker->focused;
	double best = -1;

	for (; picker->nlooked_at < entries->count; picker->nlooked_at++)
		if (is_focused(&entries->all[picker->nlooked_at], picker))
			PUSH(focused->indexes, focused->len, picker->nlooked_at);
	if (!entries->count)
		return false;
	bool narrow = focused->len && !rng_one_in(picker->rng, UNFOCUSED_ONE_IN);

	*index = 0;
	for (int i = 0; i < TOURNAMENT; i++) {
		size_t rival = narrow ? focused->indexes[rng_below(picker->rng, focused->len)]
				      : rng_below(picker->rng, entries->count);
		double score = worth_of(&entries->all[rival], picker) / (entries->all[rival].spent_us + PRIOR_US);

		if (score > best) {
			best = score;
			*index = rival;
		}
	}
	entries->all[*index].rarity = rarity_of(entries, &entries->all[*index]);
	return true;
}

bool entries_take_chore(struct entries *entries, struct picker *picker, enum chore chore, size_t *index, size_t *call)
{
	struct entry_list *undone = &entries->undone[chore];
	size_t place = 0;
	double best = -1;

	if (!undone->len)
		return false;
	for (int i = 0; i < TOURNAMENT; i++) {
		size_t rival = rng_below(picker->rng, undone->len);
		const struct entry *entry = &entries->all[undone->indexes[rival]];
		const uint64_t *done = map_find(&entries->done[chore], entry->last_finder);
		double score = worth_of(entry, picker) * (is_focused(entry, picker) ? FOCUS_FACTOR : 1) /
			       (entry->run_us + CHORE_PRIOR_US) / (done ? 1 + 4.0 * (double)*done : 1);

		if (score > best) {
			best = score;
			place = rival;
		}
	}
	*index = undone->indexes[place];
	uint64_t *calls = &entries->all[*index].undone[chore];

	++*map_put(&entries->done[chore], entries->all[*index].last_finder);
	*call = 63 - __builtin_clzll(*calls);
	*calls &= ~(1ULL << *call);
	if (!*calls)
		undone->indexes[place] = undone->indexes[--undone->len];
	return true;
}
