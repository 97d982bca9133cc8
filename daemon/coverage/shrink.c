#include "daemon/coverage/shrink.h"

#include "base/map.h"
#include "daemon/coverage/cover.h"
#include "daemon/store/revision_rows.h"

#include <string.h>

struct shrink {
	struct stock *stock;
	struct candidate *candidates;
};

static void shrink_free(struct shrink *shrink)
{
	for (size_t i = 0; i < shrink->stock->count; i++) {
		buf_free(&shrink->candidates[i].stable);
		buf_free(&shrink->candidates[i].flaky);
		signal_free(&shrink->candidates[i].witnessed);
	}
	free(shrink->candidates);
}

static void on_first(void *ctx, size_t entry, const struct signal *shown)
{
	const struct shrink *shrink = ctx;

	signal_encode(shown, &shrink->candidates[entry].stable);
}

static void on_second(void *ctx, size_t entry, const struct signal *shown)
{
	const struct shrink *shrink = ctx;
	struct buf *stable = &shrink->candidates[entry].stable;
	SCOPED(signal_free) struct signal first = { 0 };
	SCOPED(signal_free)
	struct signal both =
		signal_decode(stable->data, stable->len, &first) ? signal_common(&first, shown) : (struct signal){ 0 };
	SCOPED(signal_free) struct signal once = signal_union(&first, shown);

	signal_subtract(&once, &both);
	signal_encode(&once, &shrink->candidates[entry].flaky);
	stable->len = 0;
	signal_encode(&both, stable);
}

/* The second boot goes backwards, so what a program shows only after certain others, or only first, is not stable. */
static bool measure(struct shrink *shrink, const struct operation_site *site, struct error *err)
{
	struct stock *stock = shrink->stock;
	SCOPED(freep) size_t *order = xcalloc(stock->count, sizeof(*order));
	size_t count = 0;

	stock->planned = 2 * stock->count;
	for (size_t i = 0; i < stock->count; i++)
		order[i] = i;
	if (!stock_replay(stock, site, order, stock->count, on_first, shrink, err))
		return false;
	for (size_t i = stock->count; i-- > 0;)
		if (stock->entries[i].trouble == REPLAY_RAN)
			order[count++] = i;
	stock->planned = stock->count + count;
	return stock_replay(stock, site, order, count, on_second, shrink, err);
}

static size_t choose(struct shrink *shrink)
{
	const struct stock *stock = shrink->stock;

	for (size_t i = 0; i < stock->count; i++) {
		struct candidate *candidate = &shrink->candidates[i];

		candidate->claimed = &stock->entries[i].claimed;
		candidate->cost = strlen(stock->entries[i].program);
		candidate->pinned = stock->entries[i].trouble != REPLAY_RAN;
		if (candidate->pinned) {
			buf_free(&candidate->stable);
			buf_free(&candidate->flaky);
		}
	}
	return cover_choose(shrink->candidates, stock->count);
}

static bool revise(const struct shrink *shrink, struct store *store, const char *identity, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(freep) struct revision *revisions = NULL;
	size_t count = 0;

	for (size_t i = 0; i < shrink->stock->count; i++) {
		const struct candidate *candidate = &shrink->candidates[i];
		struct revision revision = { .hash = shrink->stock->entries[i].hash };
		SCOPED(buf_free) struct buf signal = { 0 };

		if (candidate->pinned)
			continue;
		if (candidate->kept) {
			signal_encode(&candidate->witnessed, &signal);
			revision.signal = arena_memdup(&arena, buf_str(&signal), signal.len + 1);
			revision.signal_len = signal.len;
		}
		PUSH(revisions, count, revision);
	}
	store_put_revisions(store, identity, revisions, count);
	return store_flush(store, err);
}

static void add_elements(struct map *set, const struct signal *signal)
{
	for (size_t i = 0; i < signal->len; i++)
		map_put(set, signal->elements[i]);
}

static json_t *describe(const struct shrink *shrink, size_t unproved, bool changed)
{
	SCOPED(map_free) struct map before = { 0 };
	SCOPED(map_free) struct map after = { 0 };
	json_t *result = stock_describe(shrink->stock);
	json_int_t kept = 0;

	for (size_t i = 0; i < shrink->stock->count; i++) {
		kept += shrink->candidates[i].kept;
		add_elements(&before, shrink->candidates[i].claimed);
		add_elements(&after, &shrink->candidates[i].witnessed);
	}
	json_object_update_new(result, json_pack("{s:I, s:I, s:I, s:I, s:b}", "kept", kept, "claimed",
						 (json_int_t)before.count, "coverage", (json_int_t)after.count,
						 "unproved", (json_int_t)unproved, "stored", changed));
	return result;
}

json_t *shrink_corpus(struct stock *stock, const struct operation_site *site, struct store *store, struct error *err)
{
	SCOPED(shrink_free) struct shrink shrink = { stock, xcalloc(stock->count, sizeof(struct candidate)) };

	if (!measure(&shrink, site, err))
		return NULL;
	size_t unproved = choose(&shrink);

	return !store || revise(&shrink, store, stock->identity, err) ? describe(&shrink, unproved, store) : NULL;
}
