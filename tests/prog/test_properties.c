/* What holds for every program that is generated or changed, on both architectures and every set of descriptions. */
#include "prog/hints.h"
#include "prog/minimize.h"
#include "prog/mutate.h"
#include "prog/tree.h"
#include "tests/prog/fixture.h"

#define POOL_SIZE 16

struct world {
	struct sys *sys;
	struct call_table *table;
	struct rng rng;
};

static void in_every_world(void (*check)(struct world *world))
{
	static const char *const dirs[] = { NULL, FEATURES_DIR, LANGUAGE_DIR };
	struct world world = { .rng = { test_seed() } };

	for (size_t i = 0; i < ARRAY_LEN(dirs); i++) {
		for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
			world.sys = load_descriptions(dirs[i], arch);
			world.table = table_of(world.sys, NULL);
			check(&world);
			call_table_free(world.table);
			sys_free(world.sys);
		}
	}
}

static struct prog *generate(struct world *world, size_t most_calls)
{
	return prog_generate(world->table, &world->rng, 1 + rng_below(&world->rng, most_calls));
}

static void assert_name_stays_inside(const struct arg *name)
{
	assert_true(!name->len || name->data[0] == '.' || name->data[0] == '\0');
	assert_null(memmem(name->data, name->len, "..", 2));
}

/* Beyond what any valid program has: pointees packed apart, file names inside, only enabled calls. */
static void assert_well_made(const struct world *world, const struct prog *prog)
{
	SCOPED(buf_free) struct buf wire = { 0 };
	struct walk walk;
	uint64_t end = 0;

	assert_sound(world->sys, prog);
	assert_in_range(prog_len(prog), 1, WIRE_MAX_CALLS);
	assert_in_range(prog_encode(prog, &wire), 1, WIRE_MAX_PROGRAM_BYTES);
	for (size_t i = 0; i < prog->ncalls; i++) {
		assert_true(call_table_has(world->table, prog_call(prog, i)));
		prog->calls[i]->harmless = false;
		assert_false(call_is_harmful(prog->calls[i]));
		assert_false(prog_call(prog, i)->no_generate || prog_call(prog, i)->unrunnable);
		for (struct arg *arg = walk_first(&walk, prog->calls[i]); arg; arg = walk_next(&walk)) {
			const struct type *type = arg->type;

			if (type->kind == TYPE_BUFFER && type->buffer.kind == BUFFER_FILENAME && arg->data)
				assert_name_stays_inside(arg);
			if (type->kind == TYPE_ARRAY)
				assert_in_range(arg->nitems, type_min_len(type), type_max_len(type));
			if (type->kind == TYPE_BUFFER)
				assert_in_range(arg->len, type_min_len(type), type_max_len(type));
			if (!arg_has_pointee(arg))
				continue;
			assert_in_range(arg->address, end, end + WIRE_PAGE_SIZE - 1);
			assert_int_equal(arg->address % MAX(arg->items->type->align, 1), 0);
			end = arg->address + arg_size(arg->items);
		}
	}
}

static void check_generation(struct world *world)
{
	for (int i = 0; i < 400; i++) {
		size_t ncalls = 1 + rng_below(&world->rng, i % 20 ? 12 : 2 * WIRE_MAX_CALLS);
		struct rng replay = world->rng;
		SCOPED(prog_freep) struct prog *prog = prog_generate(world->table, &world->rng, ncalls);
		SCOPED(prog_freep) struct prog *twin = prog_generate(world->table, &replay, ncalls);
		SCOPED(freep) char *text = text_of(prog);

		assert_well_made(world, prog);
		assert_true(prog_len(prog) >= MIN(ncalls, 12));
		assert_text(twin, text);
	}
}

static void generated_programs_are_sound(void **state)
{
	in_every_world(check_generation);
}

static void check_mutation(struct world *world)
{
	const unsigned rounds = 800;
	struct prog *pool[POOL_SIZE];
	unsigned changed = 0;

	for (size_t i = 0; i < POOL_SIZE; i++)
		pool[i] = generate(world, i ? 8 : WIRE_MAX_CALLS);
	for (unsigned round = 0; round < rounds; round++) {
		struct prog **parent = &pool[round % POOL_SIZE], *child = prog_clone(*parent);
		const struct prog *donor = round % 7   ? pool[rng_below(&world->rng, POOL_SIZE)]
					   : round % 2 ? child
						       : NULL;
		SCOPED(freep) char *before = text_of(*parent);

		prog_mutate(child, world->table, &world->rng, donor);
		/* The child must share nothing with its parent: it leaves it as it was, and outlives it. */
		assert_text(*parent, before);
		prog_free(*parent);
		*parent = child;
		assert_well_made(world, child);

		SCOPED(freep) char *after = text_of(child);

		changed += strcmp(before, after) != 0;
	}
	assert_in_range(changed, rounds * 95 / 100, rounds);
	for (size_t i = 0; i < POOL_SIZE; i++)
		prog_free(pool[i]);
}

static void mutated_programs_are_sound(void **state)
{
	in_every_world(check_mutation);
}

static void check_each_kind(struct world *world)
{
	SCOPED(call_bias_freep) struct call_bias *bias = call_bias_new(world->sys);

	for (enum mutation_kind kind = 0; kind < MUTATION_KINDS; kind++) {
		unsigned applied = 0, changed = 0;

		for (int i = 0; i < 60; i++) {
			SCOPED(prog_freep) struct prog *prog = generate(world, 12), *donor = generate(world, 4);
			const struct prog_source source = { world->table, &world->rng, bias, donor,
							    .aim = rng_next(&world->rng) };
			SCOPED(freep) char *before = text_of(prog);
			bool said = prog_mutate_as(prog, &source, kind);
			SCOPED(freep) char *after = text_of(prog);

			assert_well_made(world, prog);
			call_bias_link(bias, prog_call(donor, 0), prog_call(prog, 0));
			applied += said;
			changed += said && strcmp(before, after) != 0;
		}
		if (!changed || changed < applied * 8 / 10)
			test_fail("%s: applied %u times, and changed %u programs", mutation_names[kind], applied,
				  changed);
	}
}

static void each_kind_of_mutation_is_sound(void **state)
{
	in_every_world(check_each_kind);
}

static void check_hints(struct world *world)
{
	size_t mutants = 0;

	for (int i = 0; i < 60; i++) {
		SCOPED(prog_freep) struct prog *prog = generate(world, 4);
		struct hint_comparison comparisons[32];

		for (size_t n = 0; n < ARRAY_LEN(comparisons); n++)
			comparisons[n] = (struct hint_comparison){ rng_next(&world->rng) >> rng_below(&world->rng, 64),
								   n / 4, 1 << n % 4, true, .site = 0 };

		SCOPED(hints_freep)
		struct hints *hints = hints_new(prog, prog_len(prog) - 1, comparisons, ARRAY_LEN(comparisons), 8, NULL);

		for (struct prog *mutant; (mutant = hints_next(hints)); prog_free(mutant), mutants++) {
			assert_sound(world->sys, mutant);
			assert_int_equal(prog_len(mutant), prog_len(prog));
		}
	}
	assert_in_range(mutants, 20, 60 * 8);
}

static void hinted_programs_are_sound(void **state)
{
	in_every_world(check_hints);
}

static void check_joining(struct world *world)
{
	for (int i = 0; i < 5; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_new(world->sys);

		for (bool fits = true; fits;) {
			SCOPED(prog_freep) struct prog *tail = generate(world, 20);
			SCOPED(freep) char *before = text_of(prog);
			size_t len = prog_len(prog);

			fits = prog_append(prog, tail);
			if (fits)
				assert_int_equal(prog_len(prog), len + prog_len(tail));
			else
				assert_text(prog, before);
			assert_sound(world->sys, prog);
		}
		while (prog_len(prog)) {
			prog_remove_call(prog, rng_below(&world->rng, prog_len(prog)));
			if (prog_len(prog) % 4 == 0)
				assert_sound(world->sys, prog);
		}
	}
}

static void joined_and_shortened_programs_are_sound(void **state)
{
	in_every_world(check_joining);
}

static void check_minimization(struct world *world)
{
	for (int i = 0; i < 30; i++) {
		SCOPED(prog_freep) struct prog *prog = generate(world, 8);
		size_t keep = i % 3 ? rng_below(&world->rng, prog_len(prog)) : MINIMIZE_ANY_CALL, at;
		const struct syscall *kept = keep == MINIMIZE_ANY_CALL ? NULL : prog_call(prog, keep);
		SCOPED(minimizer_freep) struct minimizer *minimizer = minimizer_new(prog, keep, MINIMIZE_ARGUMENTS);
		SCOPED(freep) char *best = text_of(prog);

		for (const struct prog *candidate; (candidate = minimizer_candidate(minimizer, &at));) {
			SCOPED(freep) char *text = text_of(candidate);
			bool works = rng_one_in(&world->rng, 3);

			assert_sound(world->sys, candidate);
			assert_true(prog_len(candidate) > 0);
			assert_string_not_equal(text, best);
			assert_true(kept ? prog_call(candidate, at) == kept : at == MINIMIZE_ANY_CALL);
			minimizer_answer(minimizer, works);
			if (works) {
				free(best);
				best = xstrdup(text);
			}
			assert_text(minimizer_best(minimizer, &at), best);
		}
	}
}

static void minimized_programs_are_sound(void **state)
{
	in_every_world(check_minimization);
}

struct tally {
	size_t hits, total;
};

static void count(struct tally *tally, bool hit)
{
	tally->hits += hit;
	tally->total++;
}

static void assert_percent(const char *what, struct tally tally, double least, double most)
{
	double percent = 100.0 * (double)tally.hits / (double)tally.total;

	if (!tally.hits || percent < least || percent > most)
		test_fail("%s: %zu of %zu, expected %g%% to %g%%", what, tally.hits, tally.total, least, most);
}

struct quality {
	struct tally fitting, wrong_lengths, async, high_mappings;
};

static void judge(struct quality *quality, const struct prog *prog)
{
	const struct resource *kinds[WIRE_MAX_SLOTS + 1];
	struct walk walk;

	for (size_t i = 0; i < prog->ncalls; i++) {
		const struct call *call = prog->calls[i];

		count(&quality->async, call->props.async);
		if (call->def)
			kinds[call->def] = call->desc->result->resource;
		for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
			const struct type *type = arg->type;

			if (arg->def)
				kinds[arg->def] = type->resource;
			/* Only kinds whose special values are all invalid. */
			if (type->kind == TYPE_RESOURCE && arg->dir & DIR_IN && !type->optional &&
			    type->resource->nvalues == 1)
				count(&quality->fitting, arg->use && resource_is_a(kinds[arg->use], type->resource));
			if (type->kind == TYPE_LEN)
				count(&quality->wrong_lengths, arg->pinned);
			if (type->kind == TYPE_VMA && arg->pages)
				count(&quality->high_mappings, arg->address >= WIRE_DATA_SIZE / 2);
		}
	}
}

static void check_quality(struct world *world)
{
	struct quality quality = { 0 };

	for (int i = 0; i < 2000; i++) {
		SCOPED(prog_freep) struct prog *prog = generate(world, 10), *donor = generate(world, 4);

		for (int round = 0; round < 3; round++)
			prog_mutate(prog, world->table, &world->rng, donor);
		judge(&quality, prog);
	}
	assert_percent("resources of a fitting kind", quality.fitting, 90, 99.5);
	assert_percent("wrong lengths", quality.wrong_lengths, 0, 3);
	assert_percent("async calls", quality.async, 0, 2);
	assert_percent("mappings in the upper half", quality.high_mappings, 95, 100);
}

static void most_arguments_are_well_formed_and_some_are_not(void **state)
{
	in_every_world(check_quality);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generated_programs_are_sound),
		cmocka_unit_test(mutated_programs_are_sound),
		cmocka_unit_test(each_kind_of_mutation_is_sound),
		cmocka_unit_test(hinted_programs_are_sound),
		cmocka_unit_test(joined_and_shortened_programs_are_sound),
		cmocka_unit_test(minimized_programs_are_sound),
		cmocka_unit_test(most_arguments_are_well_formed_and_some_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
