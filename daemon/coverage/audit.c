#include "daemon/coverage/audit.h"

#include "base/map.h"

#define MAX_LISTED_MISSES 10

/* Each claimed element has the best of these that it has earned. */
enum proof { UNSHOWN, SHOWN_BY_ANOTHER, SHOWN_BY_WITNESS };

struct audit {
	struct stock *stock;
	struct map proofs;
};

struct miss {
	size_t entry, missing;
};

static void audit_free(struct audit *audit)
{
	map_free(&audit->proofs);
}

static void note(struct audit *audit, const struct signal *signal, enum proof proof)
{
	for (size_t i = 0; i < signal->len; i++) {
		uint64_t *best = map_find(&audit->proofs, signal->elements[i]);

		if (best)
			*best = MAX(*best, (uint64_t)proof);
	}
}

static void on_shown(void *ctx, size_t entry, const struct signal *shown)
{
	struct audit *audit = ctx;
	SCOPED(signal_free) struct signal own = signal_common(&audit->stock->entries[entry].claimed, shown);

	note(audit, shown, SHOWN_BY_ANOTHER);
	note(audit, &own, SHOWN_BY_WITNESS);
}

static size_t count_missing(struct audit *audit, size_t entry)
{
	const struct signal *claimed = &audit->stock->entries[entry].claimed;
	size_t count = 0;

	for (size_t i = 0; i < claimed->len; i++)
		count += *map_put(&audit->proofs, claimed->elements[i]) == UNSHOWN;
	return count;
}

static size_t count_proved(const struct audit *audit, enum proof least)
{
	size_t count = 0, cursor = 0;

	for (const struct map_entry *element; (element = map_next(&audit->proofs, &cursor));)
		count += element->value >= least;
	return count;
}

static bool replay_wanting(struct audit *audit, const struct operation_site *site, bool all, struct error *err)
{
	SCOPED(freep) size_t *wanting = NULL;
	size_t count = 0;

	for (size_t i = 0; i < audit->stock->count; i++)
		if (all || count_missing(audit, i))
			PUSH(wanting, count, i);
	return stock_replay(audit->stock, site, wanting, count, on_shown, audit, err);
}

static int compare_misses(const void *a, const void *b)
{
	const struct miss *left = a, *right = b;

	if (left->missing != right->missing)
		return left->missing > right->missing ? -1 : 1;
	return left->entry < right->entry ? -1 : 1;
}

static json_t *list_misses(struct audit *audit)
{
	const struct stock *stock = audit->stock;
	SCOPED(freep) struct miss *misses = xcalloc(stock->count, sizeof(*misses));
	json_t *list = json_array();

	for (size_t i = 0; i < stock->count; i++)
		misses[i] = (struct miss){ i, count_missing(audit, i) };
	qsort(misses, stock->count, sizeof(*misses), compare_misses);
	for (size_t i = 0; i < MIN(stock->count, MAX_LISTED_MISSES) && misses[i].missing; i++) {
		const struct stock_entry *entry = &stock->entries[misses[i].entry];

		json_array_append_new(list,
				      json_pack("{s:I, s:I, s:s}", "claimed", (json_int_t)entry->claimed.len, "missing",
						(json_int_t)misses[i].missing, "program", entry->program));
	}
	return list;
}

json_t *audit_corpus(struct stock *stock, const struct operation_site *site, unsigned runs, struct error *err)
{
	SCOPED(audit_free) struct audit audit = { .stock = stock };
	size_t in_first_run = 0;

	for (const struct stock_entry *entry = stock->entries; entry < stock->entries + stock->count; entry++)
		for (size_t i = 0; i < entry->claimed.len; i++)
			*map_put(&audit.proofs, entry->claimed.elements[i]) = UNSHOWN;
	for (unsigned run = 0; run < runs; run++) {
		if (!replay_wanting(&audit, site, run == 0, err))
			return NULL;
		if (run == 0)
			in_first_run = count_proved(&audit, SHOWN_BY_ANOTHER);
	}

	size_t claimed = audit.proofs.count, reproduced = count_proved(&audit, SHOWN_BY_ANOTHER);
	json_t *result = stock_describe(stock);

	json_object_update_new(
		result, json_pack("{s:I, s:I, s:I, s:I, s:b, s:o}", "claimed", (json_int_t)claimed, "reproduced",
				  (json_int_t)reproduced, "in_first_run", (json_int_t)in_first_run, "by_witness",
				  (json_int_t)count_proved(&audit, SHOWN_BY_WITNESS), "passed",
				  100 * reproduced >= AUDIT_PASS_PERCENT * claimed, "misses", list_misses(&audit)));
	return result;
}
