#include "daemon/coverage/cover.h"

#include "base/map.h"

#include <assert.h>

/* An element's value once it has been given to a witness. */
#define GIVEN UINT64_MAX
/* The kept candidates should have shown a flaky element this often between them. A stable one has shown it twice. */
#define ENOUGH_SIGHTINGS 4
/* A program that worked twice may still fail as a whole, so one that is a second witness of this many elements stays.
 */
#define WORTH_A_SECOND 4

struct cover {
	struct candidate *candidates;
	size_t count;
	struct map claimed;
	struct map holders; /* for each stable element that is to be claimed, how many kept candidates show it */
	size_t *picks, npicks;
};

static struct signal decode(const struct buf *encoded)
{
	struct signal signal = { 0 };
	bool decoded = !encoded->len || signal_decode(encoded->data, encoded->len, &signal);

	assert(decoded);
	return signal;
}

/* What no entry claims has never been vetted, so it takes two candidates to show it. */
static void choose_elements(struct cover *cover)
{
	SCOPED(map_free) struct map showers = { 0 };
	struct candidate *end = cover->candidates + cover->count;

	for (struct candidate *each = cover->candidates; each < end; each++)
		for (size_t i = 0; i < each->claimed->len; i++)
			map_put(&cover->claimed, each->claimed->elements[i]);
	for (struct candidate *each = cover->candidates; each < end; each++) {
		SCOPED(signal_free) struct signal stable = decode(&each->stable);

		for (size_t i = 0; i < stable.len; i++)
			if (map_find(&cover->claimed, stable.elements[i]) || (*map_put(&showers, stable.elements[i]))++)
				map_put(&cover->holders, stable.elements[i]);
	}
}

static struct signal stable_of(const struct cover *cover, const struct candidate *candidate)
{
	struct signal stable = decode(&candidate->stable);
	size_t kept = 0;

	for (size_t i = 0; i < stable.len; i++)
		if (map_find(&cover->holders, stable.elements[i]))
			stable.elements[kept++] = stable.elements[i];
	stable.len = kept;
	return stable;
}

static size_t count_held_by(struct cover *cover, const struct candidate *candidate, uint64_t holders)
{
	SCOPED(signal_free) struct signal stable = stable_of(cover, candidate);
	size_t count = 0;

	for (size_t i = 0; i < stable.len; i++)
		count += *map_put(&cover->holders, stable.elements[i]) == holders;
	return count;
}

static void set_kept(struct cover *cover, struct candidate *candidate, bool kept)
{
	SCOPED(signal_free) struct signal stable = stable_of(cover, candidate);

	candidate->kept = kept;
	for (size_t i = 0; i < stable.len; i++)
		*map_put(&cover->holders, stable.elements[i]) += kept ? 1 : UINT64_MAX;
}

static size_t keep_sole_witnesses(struct cover *cover)
{
	SCOPED(map_free) struct map unproved = { 0 };

	for (struct candidate *each = cover->candidates; each < cover->candidates + cover->count; each++) {
		bool needed = each->pinned;

		for (size_t i = 0; i < each->claimed->len; i++) {
			if (map_find(&cover->holders, each->claimed->elements[i]))
				continue;
			map_put(&unproved, each->claimed->elements[i]);
			needed = true;
		}
		if (needed)
			set_kept(cover, each, true);
	}
	return unproved.count;
}

/* Keeps candidates for as long as one shows `least` elements that have just that many holders. */
static void keep_greedily(struct cover *cover, uint64_t holders, size_t least)
{
	SCOPED(freep) size_t *gains = xcalloc(cover->count, sizeof(*gains));

	for (size_t i = 0; i < cover->count; i++)
		gains[i] = cover->candidates[i].kept ? 0 : count_held_by(cover, &cover->candidates[i], holders);
	/* gains only ever overstate, so the best is known as soon as its own is found to be up to date. */
	for (;;) {
		size_t best = 0;

		for (size_t i = 1; i < cover->count; i++)
			if (gains[i] > gains[best] ||
			    (gains[i] == gains[best] && cover->candidates[i].cost < cover->candidates[best].cost))
				best = i;
		if (gains[best] < least)
			return;
		size_t gain = count_held_by(cover, &cover->candidates[best], holders);

		if (gain == gains[best]) {
			set_kept(cover, &cover->candidates[best], true);
			PUSH(cover->picks, cover->npicks, best);
			gain = 0;
		}
		gains[best] = gain;
	}
}

/* Later picks may between them show all that an earlier one was picked for. */
static void drop_redundant(struct cover *cover)
{
	for (size_t i = cover->npicks; i-- > 0;)
		if (!count_held_by(cover, &cover->candidates[cover->picks[i]], 1))
			set_kept(cover, &cover->candidates[cover->picks[i]], false);
}

static bool has_wanted(const struct map *sightings, const struct buf *encoded)
{
	SCOPED(signal_free) struct signal signal = decode(encoded);

	for (size_t i = 0; i < signal.len; i++) {
		const uint64_t *count = map_find(sightings, signal.elements[i]);

		if (count && *count < ENOUGH_SIGHTINGS)
			return true;
	}
	return false;
}

static void add_sightings(struct map *sightings, const struct candidate *candidate)
{
	for (unsigned times = 1; times <= 2; times++) {
		SCOPED(signal_free) struct signal signal = decode(times == 1 ? &candidate->flaky : &candidate->stable);

		for (size_t i = 0; i < signal.len; i++) {
			uint64_t *count = map_find(sightings, signal.elements[i]);

			if (count)
				*count += times;
		}
	}
}

/* The flaky elements that will be claimed, each with no sightings. */
static struct map find_flaky(const struct cover *cover)
{
	struct map flaky = { 0 };

	for (const struct candidate *each = cover->candidates; each < cover->candidates + cover->count; each++) {
		SCOPED(signal_free) struct signal signal = decode(&each->flaky);

		for (size_t i = 0; i < signal.len; i++)
			if (map_find(&cover->claimed, signal.elements[i]) ||
			    map_find(&cover->holders, signal.elements[i]))
				map_put(&flaky, signal.elements[i]);
	}
	return flaky;
}

/* Two replays do not prove that a witness of flaky signal will show it a third time. */
static void keep_spares(struct cover *cover)
{
	SCOPED(map_free) struct map sightings = find_flaky(cover);
	struct candidate *end = cover->candidates + cover->count;

	for (struct candidate *each = cover->candidates; each < end; each++)
		if (each->kept)
			add_sightings(&sightings, each);
	for (struct candidate *each = cover->candidates; each < end; each++) {
		if (each->kept || !(has_wanted(&sightings, &each->stable) || has_wanted(&sightings, &each->flaky)))
			continue;
		set_kept(cover, each, true);
		add_sightings(&sightings, each);
	}
}

static void give(struct cover *cover, struct candidate *candidate, const struct signal *signal)
{
	for (size_t i = 0; i < signal->len; i++) {
		uint64_t *holders = map_put(&cover->holders, signal->elements[i]);

		if (*holders != GIVEN)
			PUSH(candidate->witnessed.elements, candidate->witnessed.len, signal->elements[i]);
		*holders = GIVEN;
	}
}

/* An element's old witness comes first: it has shown it once more than the others. */
static void give_out(struct cover *cover)
{
	struct candidate *end = cover->candidates + cover->count;

	for (struct candidate *each = cover->candidates; each < end; each++) {
		SCOPED(signal_free) struct signal stable = stable_of(cover, each);
		SCOPED(signal_free) struct signal own = signal_common(each->claimed, &stable);

		if (each->kept)
			give(cover, each, &own);
		for (size_t i = 0; i < each->claimed->len; i++)
			if (each->pinned || !map_find(&cover->holders, each->claimed->elements[i]))
				PUSH(each->witnessed.elements, each->witnessed.len, each->claimed->elements[i]);
	}
	for (struct candidate *each = cover->candidates; each < end; each++) {
		if (!each->kept)
			continue;
		SCOPED(signal_free) struct signal stable = stable_of(cover, each);

		give(cover, each, &stable);
		if (each->witnessed.len)
			signal_replace(&each->witnessed, signal_from(each->witnessed.elements, each->witnessed.len));
	}
}

size_t cover_choose(struct candidate *candidates, size_t count)
{
	if (!count)
		return 0;
	struct cover cover = { .candidates = candidates, .count = count };

	choose_elements(&cover);

	size_t unproved = keep_sole_witnesses(&cover);

	keep_greedily(&cover, 0, 1);
	drop_redundant(&cover);
	keep_greedily(&cover, 1, WORTH_A_SECOND);
	keep_spares(&cover);
	give_out(&cover);
	map_free(&cover.claimed);
	map_free(&cover.holders);
	free(cover.picks);
	return unproved;
}
