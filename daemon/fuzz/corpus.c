#include "daemon/fuzz/corpus.h"

#include "base/arena.h"
#include "base/bits.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/map.h"

#include <string.h>
#include <xxhash.h>

/* The first wait of an element that is set aside. It doubles with each strike. */
#define ASIDE_MS 15000
#define MAX_STRIKES 12
/* A board that is down for good never finishes its vettings, and must not keep their signal from the others. */
#define CLAIM_MS (10 * 60 * 1000ULL)

/* An element's value in the map is its state plus STRIKE for each time it was set aside. */
enum { FREE, CLAIMED, ASIDE, COVERED, STRIKE };

/* The element becomes free then, if it still has this value. */
struct wait {
	uint64_t element, value, until_ms;
};

struct corpus {
	struct store *store;
	const struct sys *sys;
	const char *identity;
	struct legacy *legacy;

	pthread_mutex_t lock;
	struct arena arena;
	struct entries entries;
	struct map hashes;
	struct map elements;
	uint64_t *covered, *freed; /* in order of events, for cursors */
	size_t ncovered, nfreed, nof_harness;
	struct signal sorted; /* as many of the first that were covered */
	struct wait *waits;
	size_t nwaits;
	uint64_t next_wake_ms;

	size_t unreadable;
	struct error why_unreadable;
};

static unsigned state_of(uint64_t value)
{
	return value % STRIKE;
}

static void set_state(uint64_t *value, unsigned state)
{
	*value += (uint64_t)state - state_of(*value);
}

static bool is_covered(const struct corpus *corpus, uint64_t element)
{
	const uint64_t *value = map_find(&corpus->elements, element);

	return value && state_of(*value) == COVERED;
}

static struct prog *from_wire(const struct corpus *corpus, struct bytes wire)
{
	return prog_decode_own(corpus->sys, wire.data, wire.len);
}

static void insert(struct corpus *corpus, uint64_t hash, const struct corpus_find *find)
{
	const struct signal *signal = find->witnessed;

	entries_add(&corpus->entries, find);
	map_put(&corpus->hashes, hash);
	for (size_t i = 0; i < signal->len; i++) {
		if (is_covered(corpus, signal->elements[i]))
			continue;
		*map_put(&corpus->elements, signal->elements[i]) = COVERED;
		PUSH(corpus->covered, corpus->ncovered, signal->elements[i]);
		corpus->nof_harness += signal->elements[i] >> 32 == wire_module_hash(WIRE_HARNESS_MODULE);
	}
}

/* A row that the descriptions no longer fit, or that has become harmful, claims no signal and is tried anew. */
static void load_entry(void *ctx, const struct corpus_row *row)
{
	struct corpus *corpus = ctx;
	struct error *why = &corpus->why_unreadable;
	SCOPED(prog_freep) struct prog *prog = prog_parse(corpus->sys, row->program, strlen(row->program), why);
	SCOPED(signal_free) struct signal signal = { 0 };

	if (prog && (!prog_neutralize(prog) || error_set(why, ERROR_INPUT, "it has a harmful call")) &&
	    (signal_decode(row->signal, row->signal_len, &signal) ||
	     error_set(why, ERROR_LAB, "its signal is damaged"))) {
		insert(corpus, row->hash,
		       &(struct corpus_find){ prog, &signal, &signal, low_bits(row->finders, prog_len(prog)),
					      row->run_us });
		return;
	}
	corpus->unreadable++;
	legacy_add(corpus->legacy, row->program);
}

static void inherit_entry(void *ctx, const struct corpus_row *row)
{
	struct corpus *corpus = ctx;

	if (!map_find(&corpus->hashes, row->hash))
		legacy_add(corpus->legacy, row->program);
}

struct corpus *corpus_open(struct store *store, const struct sys *sys, const struct build_row *build, struct error *err)
{
	struct corpus *corpus = xmalloc(sizeof(*corpus));

	*corpus = (struct corpus){ .store = store, .sys = sys, .lock = PTHREAD_MUTEX_INITIALIZER };
	corpus->identity = arena_strdup(&corpus->arena, build->identity);
	corpus->legacy = legacy_new(store, sys, build);
	store_put_build(store, build);
	if (!store_flush(store, err) || !store_each_entry(store, build->identity, load_entry, corpus, err) ||
	    !store_each_earlier_entry(store, build, inherit_entry, corpus, err)) {
		corpus_close(corpus);
		return NULL;
	}
	if (corpus->entries.count)
		log_info("kernel %s: resuming with %zu programs that reach %zu PCs", build->kernel,
			 corpus->entries.count, corpus->ncovered - corpus->nof_harness);
	if (legacy_count(corpus->legacy))
		log_info("kernel %s: trying %zu programs of its earlier builds or descriptions", build->kernel,
			 legacy_count(corpus->legacy));
	if (corpus->unreadable)
		log_warn("kernel %s: %zu stored programs do not fit these descriptions, and claim no coverage (%s)",
			 build->kernel, corpus->unreadable, corpus->why_unreadable.text);
	return corpus;
}

void corpus_close(struct corpus *corpus)
{
	if (!corpus)
		return;
	legacy_free(corpus->legacy);
	arena_free(&corpus->arena);
	map_free(&corpus->hashes);
	map_free(&corpus->elements);
	entries_free(&corpus->entries);
	free(corpus->covered);
	free(corpus->freed);
	signal_free(&corpus->sorted);
	free(corpus->waits);
	free(corpus);
}

struct corpus_size corpus_size(struct corpus *corpus)
{
	LOCKED(&corpus->lock);
	return (struct corpus_size){ corpus->entries.count, corpus->ncovered - corpus->nof_harness,
				     corpus->nof_harness };
}

static void add_wait(struct corpus *corpus, uint64_t element, uint64_t value, uint64_t until_ms)
{
	struct wait wait = { element, value, until_ms };

	PUSH(corpus->waits, corpus->nwaits, wait);
}

void corpus_claim(struct corpus *corpus, struct signal *signal, uint64_t now_ms)
{
	size_t kept = 0;

	LOCKED(&corpus->lock);
	for (size_t i = 0; i < signal->len; i++) {
		uint64_t *value = map_put(&corpus->elements, signal->elements[i]);

		if (state_of(*value) != FREE)
			continue;
		set_state(value, CLAIMED);
		add_wait(corpus, signal->elements[i], *value, now_ms + CLAIM_MS);
		signal->elements[kept++] = signal->elements[i];
	}
	signal->len = kept;
}

void corpus_drop_covered(struct corpus *corpus, struct signal *signal)
{
	size_t kept = 0;

	LOCKED(&corpus->lock);
	for (size_t i = 0; i < signal->len; i++)
		if (!is_covered(corpus, signal->elements[i]))
			signal->elements[kept++] = signal->elements[i];
	signal->len = kept;
}

void corpus_set_aside(struct corpus *corpus, const struct signal *signal, uint64_t now_ms)
{
	LOCKED(&corpus->lock);
	for (size_t i = 0; i < signal->len; i++) {
		uint64_t *value = map_put(&corpus->elements, signal->elements[i]);

		if (state_of(*value) != CLAIMED)
			continue;
		uint64_t strikes = MIN(*value / STRIKE, MAX_STRIKES);

		*value = ASIDE + (strikes + 1) * STRIKE;
		add_wait(corpus, signal->elements[i], *value, now_ms + ((uint64_t)ASIDE_MS << strikes));
	}
}

struct signal corpus_doubted(struct corpus *corpus, const struct signal *signal)
{
	struct signal doubted = { 0 };

	LOCKED(&corpus->lock);
	for (size_t i = 0; i < signal->len; i++) {
		const uint64_t *value = map_find(&corpus->elements, signal->elements[i]);

		if (value && *value >= STRIKE)
			PUSH(doubted.elements, doubted.len, signal->elements[i]);
	}
	return doubted;
}

static void free_element(struct corpus *corpus, uint64_t element, unsigned from_state)
{
	uint64_t *value = map_put(&corpus->elements, element);

	if (state_of(*value) != from_state)
		return;
	set_state(value, FREE);
	PUSH(corpus->freed, corpus->nfreed, element);
}

void corpus_release(struct corpus *corpus, const struct signal *signal)
{
	LOCKED(&corpus->lock);
	for (size_t i = 0; i < signal->len; i++)
		free_element(corpus, signal->elements[i], CLAIMED);
}

bool corpus_add(struct corpus *corpus, const struct corpus_find *find)
{
	const struct signal *signal = find->witnessed;
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(buf_free) struct buf encoded = { 0 };
	bool adds = false;

	prog_format(find->prog, &text);
	signal_encode(signal, &encoded);
	const char *program = buf_str(&text);
	const struct corpus_row row = {
		XXH3_64bits(program, text.len), program, encoded.data, encoded.len, find->finders, find->run_us,
	};

	LOCKED(&corpus->lock);
	for (size_t i = 0; i < signal->len && !adds; i++)
		adds = !is_covered(corpus, signal->elements[i]);
	/* A stored program that shows more this time has shown that the extra is flaky. */
	if (!adds || map_find(&corpus->hashes, row.hash))
		return false;
	store_put_entry(corpus->store, corpus->identity, &row);
	insert(corpus, row.hash, find);
	return true;
}

size_t corpus_count_covered(struct corpus *corpus, const struct signal *signal)
{
	size_t count = 0;

	LOCKED(&corpus->lock);
	for (size_t i = 0; i < signal->len; i++)
		count += is_covered(corpus, signal->elements[i]);
	return count;
}

struct prog *corpus_entry(struct corpus *corpus, size_t entry)
{
	pthread_mutex_lock(&corpus->lock);
	struct bytes wire = corpus->entries.all[entry].wire;

	pthread_mutex_unlock(&corpus->lock);
	return from_wire(corpus, wire);
}

struct prog *corpus_pick(struct corpus *corpus, struct picker *picker, size_t *entry, uint64_t *finders)
{
	{
		LOCKED(&corpus->lock);
		if (!entries_pick(&corpus->entries, picker, entry))
			return NULL;
		*finders = corpus->entries.all[*entry].finders;
	}
	return corpus_entry(corpus, *entry);
}

struct prog *corpus_take_chore(struct corpus *corpus, struct picker *picker, enum chore chore, size_t *entry,
			       size_t *call)
{
	{
		LOCKED(&corpus->lock);
		if (!entries_take_chore(&corpus->entries, picker, chore, entry, call))
			return NULL;
	}
	return corpus_entry(corpus, *entry);
}

void corpus_pass_chore(struct corpus *corpus, struct picker *picker, enum chore chore, size_t entry, size_t call)
{
	LOCKED(&corpus->lock);
	entries_pass_chore(&corpus->entries, picker, chore, entry, call);
}

void corpus_charge(struct corpus *corpus, size_t entry, double spent_us, size_t found)
{
	LOCKED(&corpus->lock);
	corpus->entries.all[entry].spent_us += spent_us;
	corpus->entries.all[entry].found += (double)found;
}

struct legacy *corpus_legacy(struct corpus *corpus)
{
	return corpus->legacy;
}

static void end_waits(struct corpus *corpus, uint64_t now_ms)
{
	size_t kept = 0;

	if (now_ms < corpus->next_wake_ms)
		return;
	corpus->next_wake_ms = now_ms + 1000;
	for (size_t i = 0; i < corpus->nwaits; i++) {
		struct wait wait = corpus->waits[i];

		if (*map_put(&corpus->elements, wait.element) != wait.value)
			continue;
		if (wait.until_ms <= now_ms)
			free_element(corpus, wait.element, state_of(wait.value));
		else
			corpus->waits[kept++] = wait;
	}
	corpus->nwaits = kept;
}

static struct signal take_since(const uint64_t *events, size_t count, size_t *cursor)
{
	size_t from = *cursor;

	*cursor = count;
	return from < count ? signal_from(events + from, count - from) : (struct signal){ 0 };
}

/* Each new executor gets all of it. Sorting that every time would hold up the other boards at each boot. */
static struct signal take_all_covered(struct corpus *corpus, size_t *cursor)
{
	*cursor = corpus->sorted.len;

	SCOPED(signal_free) struct signal news = take_since(corpus->covered, corpus->ncovered, cursor);
	struct signal *all = &corpus->sorted;

	if (news.len)
		signal_replace(all, signal_union(all, &news));
	return (struct signal){ xmemdup(all->elements, all->len * sizeof(*all->elements)), all->len };
}

void corpus_follow(struct corpus *corpus, struct corpus_cursor *cursor, uint64_t now_ms, struct signal *covered,
		   struct signal *freed)
{
	pthread_mutex_lock(&corpus->lock);
	end_waits(corpus, now_ms);
	*covered = cursor->covered || !corpus->ncovered
			   ? take_since(corpus->covered, corpus->ncovered, &cursor->covered)
			   : take_all_covered(corpus, &cursor->covered);
	*freed = take_since(corpus->freed, corpus->nfreed, &cursor->freed);
	pthread_mutex_unlock(&corpus->lock);
	corpus_drop_covered(corpus, freed);
}
