#include "daemon/fuzz/pattern.h"

#include "prog/depends.h"

#include <string.h>

/* Larger values get no upper bound. */
#define MOST_BOUNDED_BITS 16
/* Of the corpus's newest entries. */
#define MOST_LOOKED_AT 20000
#define MOST_INNOCENTS 128
/* Traits are added until at most one innocent program in this many would be held. */
#define HELD_ONE_IN 10

/* A trait's hash ends in its kind. Between two that tell as much, the earlier kind covers more unseen culprits. */
enum trait_kind { TRAIT_ORDER, TRAIT_BIT, TRAIT_AT_LEAST, TRAIT_BELOW, TRAIT_VALUE, TRAIT_KINDS = 8 };

struct trait_walk {
	uint64_t call;
	struct signal found; /* in no order */
};

static void add_trait(struct trait_walk *walk, enum trait_kind kind, uint64_t place, uint64_t value)
{
	struct rng mixer = { walk->call };

	mixer.state = rng_next(&mixer) ^ place;
	mixer.state = rng_next(&mixer) ^ value;
	PUSH(walk->found.elements, walk->found.len, rng_next(&mixer) / TRAIT_KINDS * TRAIT_KINDS + kind);
}

static void add_value_traits(void *walk, uint64_t place, uint64_t value)
{
	add_trait(walk, TRAIT_VALUE, place, value);
	for (unsigned bit = 0; bit < 64 && (value >> bit || bit <= MOST_BOUNDED_BITS); bit++) {
		add_trait(walk, value >> bit ? TRAIT_AT_LEAST : TRAIT_BELOW, place, bit);
		if (value >> bit & 1)
			add_trait(walk, TRAIT_BIT, place, bit);
	}
}

static bool has_call(const struct pattern *pattern, const struct syscall *call)
{
	for (size_t i = 0; i < pattern->ncalls; i++)
		if (pattern->calls[i] == call)
			return true;
	return false;
}

static struct signal traits_of(const struct pattern *pattern, const struct prog *prog)
{
	struct trait_walk walk = { 0 };

	for (size_t i = 0; i < prog_len(prog); i++) {
		if (!has_call(pattern, prog_call(prog, i)))
			continue;
		walk.call = prog_call(prog, i)->id;
		prog_visit_values(prog, i, add_value_traits, &walk);
		for (size_t earlier = 0; earlier < i; earlier++)
			if (has_call(pattern, prog_call(prog, earlier)))
				add_trait(&walk, TRAIT_ORDER, 0, prog_call(prog, earlier)->id);
	}
	signal_replace(&walk.found, signal_from(walk.found.elements, walk.found.len));
	return walk.found;
}

static struct signal makers_in(const struct pattern *pattern, const struct prog *prog)
{
	uint64_t tied = 0, ids[WIRE_MAX_CALLS];
	size_t count = 0;

	for (size_t i = 0; i < prog_len(prog); i++)
		if (has_call(pattern, prog_call(prog, i)))
			tied |= prog_makers_of(prog, i);
	for (size_t i = 0; i < prog_len(prog); i++)
		if (tied >> i & 1 && !has_call(pattern, prog_call(prog, i)))
			ids[count++] = prog_call(prog, i)->id;
	return signal_from(ids, count);
}

/* So that a driver's bug behind close() or read() does not cost every program that call. */
static bool lacks_makers(const struct pattern *pattern, const struct prog *prog)
{
	if (!pattern->makers.len)
		return false;
	SCOPED(signal_free) struct signal makers = makers_in(pattern, prog);

	return !signal_overlaps(&makers, &pattern->makers);
}

static bool uses_syscall(const struct prog *prog, const char *syscall)
{
	for (size_t i = 0; syscall && i < prog_len(prog); i++)
		if (strcmp(prog_call(prog, i)->base_name, syscall) == 0)
			return true;
	return false;
}

struct pattern pattern_of(const struct prog *culprit, const char *syscall)
{
	struct pattern pattern = { 0 };
	bool narrowed = uses_syscall(culprit, syscall);

	for (size_t i = 0; i < prog_len(culprit); i++) {
		const struct syscall *call = prog_call(culprit, i);

		if (!has_call(&pattern, call) && (!narrowed || strcmp(call->base_name, syscall) == 0))
			PUSH(pattern.calls, pattern.ncalls, call);
	}
	pattern.makers = makers_in(&pattern, culprit);
	pattern.shared = traits_of(&pattern, culprit);
	return pattern;
}

void pattern_free(struct pattern *pattern)
{
	free(pattern->calls);
	signal_free(&pattern->makers);
	signal_free(&pattern->shared);
	signal_free(&pattern->telling);
}

static bool prog_has(const struct prog *prog, const struct syscall *call)
{
	for (size_t i = 0; i < prog_len(prog); i++)
		if (prog_call(prog, i) == call)
			return true;
	return false;
}

size_t pattern_count_calls_in(const struct pattern *pattern, const struct prog *prog)
{
	size_t count = 0;

	for (size_t i = 0; i < pattern->ncalls; i++)
		count += prog_has(prog, pattern->calls[i]);
	return count;
}

void pattern_widen(struct pattern *pattern, const struct prog *culprit)
{
	size_t kept = 0;

	for (size_t i = 0; i < pattern->ncalls; i++)
		if (prog_has(culprit, pattern->calls[i]))
			pattern->calls[kept++] = pattern->calls[i];
	pattern->ncalls = kept;

	SCOPED(signal_free) struct signal makers = makers_in(pattern, culprit);
	SCOPED(signal_free) struct signal traits = traits_of(pattern, culprit);

	signal_replace(&pattern->makers, signal_common(&pattern->makers, &makers));
	signal_replace(&pattern->shared, signal_common(&pattern->shared, &traits));
}

/* The shared traits that each has. One that has them all says nothing about any. */
static size_t find_innocents(const struct pattern *pattern, struct corpus *corpus, struct signal *innocents)
{
	size_t entries = corpus_size(corpus).entries, count = 0;

	for (size_t age = 0; age < MIN(entries, MOST_LOOKED_AT) && count < MOST_INNOCENTS; age++) {
		SCOPED(prog_freep) struct prog *prog = corpus_entry(corpus, entries - 1 - age);

		if (!prog || pattern_count_calls_in(pattern, prog) < pattern->ncalls || lacks_makers(pattern, prog))
			continue;
		SCOPED(signal_free) struct signal traits = traits_of(pattern, prog);

		if (signal_count_common(&traits, &pattern->shared) < pattern->shared.len)
			innocents[count++] = signal_common(&traits, &pattern->shared);
	}
	return count;
}

static bool has_trait(const struct signal *traits, uint64_t trait)
{
	return signal_overlaps(&(struct signal){ &trait, 1 }, traits);
}

static uint64_t most_telling(const struct signal *shared, const struct signal *innocents, size_t count)
{
	uint64_t best = 0, least = UINT64_MAX;

	for (size_t i = 0; i < shared->len; i++) {
		uint64_t trait = shared->elements[i], cost = trait % TRAIT_KINDS;

		for (size_t j = 0; j < count; j++)
			cost += has_trait(&innocents[j], trait) ? TRAIT_KINDS : 0;
		if (cost < least) {
			least = cost;
			best = trait;
		}
	}
	return best;
}

void pattern_sharpen(struct pattern *pattern, struct corpus *corpus, size_t most)
{
	struct signal innocents[MOST_INNOCENTS];
	SCOPED(signal_free) struct signal chosen = { 0 };
	size_t all = find_innocents(pattern, corpus, innocents), held = all;

	while (held * HELD_ONE_IN > all && chosen.len < most) {
		uint64_t trait = most_telling(&pattern->shared, innocents, held);
		size_t kept = 0;

		PUSH(chosen.elements, chosen.len, trait);
		for (size_t i = 0; i < held; i++) {
			if (has_trait(&innocents[i], trait))
				innocents[kept++] = innocents[i];
			else
				signal_free(&innocents[i]);
		}
		held = kept;
	}
	while (held)
		signal_free(&innocents[--held]);

	const struct signal *telling = !all && most ? &pattern->shared : &chosen;

	signal_replace(&pattern->telling, signal_from(telling->elements, telling->len));
}

bool pattern_matches(const struct pattern *pattern, const struct prog *prog, size_t *last)
{
	if (pattern_count_calls_in(pattern, prog) + pattern->spare < pattern->ncalls || lacks_makers(pattern, prog))
		return false;
	for (size_t i = 0; i < prog_len(prog); i++)
		if (has_call(pattern, prog_call(prog, i)))
			*last = i;
	if (pattern->spare || !pattern->telling.len)
		return true;
	SCOPED(signal_free) struct signal traits = traits_of(pattern, prog);

	return signal_count_common(&pattern->telling, &traits) == pattern->telling.len;
}
