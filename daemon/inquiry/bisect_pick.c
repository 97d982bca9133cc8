/*
 * Commits that do not build come in stretches, so the neighbour of a skipped one is a poor choice. The skipped
 * suspects cut the list into gaps. The two outer gaps are bisected for the stretch's edges, and the gaps inside it
 * are only sampled for a commit that works after all.
 */
#include "daemon/inquiry/bisect_pick.h"

/* With this many skipped among the suspects, the inner gaps are given up. */
#define MAX_SKIPPED 16

struct gap {
	size_t start, len;
};

static struct gap wider(struct gap a, struct gap b)
{
	return b.len > a.len ? b : a;
}

static const struct commit *best_split(const struct commits *suspects, struct gap gap)
{
	const struct commit *best = NULL;

	for (size_t i = gap.start; i < gap.start + gap.len; i++)
		if (!best || suspects->list[i].split > best->split)
			best = &suspects->list[i];
	return best;
}

const struct commit *bisect_pick(const struct commits *suspects, const struct commits *skipped)
{
	struct gap outer = { 0 }, inner = { 0 }, gap = { .start = 1 };
	size_t nskipped = 0;

	for (size_t i = 1; i < suspects->count; i++) {
		if (!commits_have(skipped, suspects->list[i].id)) {
			gap.len++;
			continue;
		}
		if (nskipped++)
			inner = wider(inner, gap);
		else
			outer = gap;
		gap = (struct gap){ .start = i + 1 };
	}
	if (!nskipped)
		return best_split(suspects, gap);
	outer = wider(outer, gap);
	gap = nskipped < MAX_SKIPPED ? wider(outer, inner) : outer;

	size_t margin = gap.len / 3;

	return best_split(suspects, (struct gap){ gap.start + margin, gap.len - 2 * margin });
}
