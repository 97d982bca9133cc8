/* What a caller can ask of generation and mutation: weights, links, an aim, races, one call, a slice. */
#include "prog/minimize.h"
#include "prog/mutate.h"
#include "tests/prog/fixture.h"

#define TRIES 2000

struct rig {
	struct sys *sys;
	struct call_table *table;
	struct call_bias *bias;
	struct rng rng;
	struct prog_source source;
};

static int set_up(void **state)
{
	struct rig *rig = *state = xcalloc(1, sizeof(*rig));

	rig->sys = load_descriptions(FEATURES_DIR, ARCH_X86_64);
	rig->table = table_of(rig->sys, NULL);
	rig->bias = call_bias_new(rig->sys);
	rig->rng.state = test_seed();
	rig->source = (struct prog_source){ .table = rig->table, .rng = &rig->rng, .bias = rig->bias };
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	call_bias_free(rig->bias);
	call_table_free(rig->table);
	sys_free(rig->sys);
	free(rig);
	return 0;
}

static const struct syscall *named(const struct rig *rig, const char *name)
{
	return sys_find_call(rig->sys, name, strlen(name));
}

/* How many of TRIES mutants have that text in them. */
static unsigned count_mutants(struct rig *rig, const char *original, enum mutation_kind kind, const char *wanted)
{
	SCOPED(prog_freep) struct prog *parent = parse_text(rig->sys, original);
	unsigned count = 0;

	for (int i = 0; i < TRIES; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_clone(parent);

		prog_mutate_as(prog, &rig->source, kind);

		SCOPED(freep) char *text = text_of(prog);

		count += strstr(text, wanted) != NULL;
	}
	return count;
}

static void calls_are_picked_by_weight(void **state)
{
	struct rig *rig = *state;
	const struct syscall *first = rig->sys->calls, *last = first + rig->sys->ncalls - 1;
	unsigned firsts = 0;

	for (const struct syscall *call = first; call <= last; call++)
		call_bias_set_weight(rig->bias, call, 0);
	assert_null(call_bias_any(rig->bias, &rig->rng));
	call_bias_set_weight(rig->bias, first, 1);
	call_bias_set_weight(rig->bias, last, 3);
	for (int i = 0; i < TRIES; i++) {
		const struct syscall *call = call_bias_any(rig->bias, &rig->rng);

		assert_true(call == first || call == last);
		firsts += call == first;
	}
	assert_in_range(firsts, TRIES / 6, TRIES / 3);
	assert_in_range(count_mutants(rig, "r0 = dup(1)\nclose(r0)", MUTATE_INSERT, "writev("), TRIES / 2, TRIES);
	assert_int_equal(count_mutants(rig, "r0 = dup(1)\nclose(r0)", MUTATE_INSERT, "read("), 0);
}

static void linked_calls_are_inserted_on_the_right_side(void **state)
{
	struct rig *rig = *state;
	unsigned before = count_mutants(rig, "nothing()", MUTATE_INSERT, "nothing()\nslow(");

	call_bias_link(rig->bias, named(rig, "nothing"), named(rig, "slow"));
	call_bias_link(rig->bias, named(rig, "nothing"), named(rig, "never"));
	assert_in_range(count_mutants(rig, "nothing()", MUTATE_INSERT, "nothing()\nslow("), 2 * before, TRIES);
	assert_int_equal(count_mutants(rig, "nothing()", MUTATE_INSERT, "never"), 0);
	assert_ptr_equal(call_bias_before(rig->bias, &rig->rng, named(rig, "slow")), named(rig, "nothing"));
	assert_null(call_bias_after(rig->bias, &rig->rng, named(rig, "slow")));
}

static void changes_favour_the_aim(void **state)
{
	static const char original[] = "slow(0x1111)\nslow(2)\nslow(3)\nslow(4)\nslow(5)";
	struct rig *rig = *state;

	assert_in_range(count_mutants(rig, original, MUTATE_ARGUMENT, "0x1111"), TRIES * 9 / 10, TRIES);
	rig->source.aim = 1;
	assert_in_range(count_mutants(rig, original, MUTATE_ARGUMENT, "0x1111"), TRIES / 3, TRIES * 6 / 10);
}

static void races_overlap_calls_on_one_resource(void **state)
{
	static const char original[] = "r0 = dup(1)\nnothing()\nlisten(r0, 1)\nclose(r0)";
	struct rig *rig = *state;

	assert_true(count_mutants(rig, original, MUTATE_RACE_PAIR,
				  "nothing()\nlisten(r0, 0x1) (async, rerun: 32)\nclose(r0) (rerun: 32)\n"));
	assert_false(count_mutants(rig, original, MUTATE_RACE_PAIR, "nothing() ("));
	assert_true(
		count_mutants(rig, original, MUTATE_RACE_SELF, "close(r0) (async, rerun: 8)\nclose(r0) (rerun: 8)\n"));
	assert_true(count_mutants(rig, original, MUTATE_RACE_ALL, "close(r0)\nclose(r0) (async)\nlisten(r0, 0x1)\n"));
	assert_false(count_mutants(rig, original, MUTATE_RACE_ALL, "dup(0x1) ("));
}

static void a_walk_puts_calls_of_the_resource_before_and_after_the_others(void **state)
{
	static const char original[] = "r0 = accept(1, nil, nil)\nlisten(r0, 1)\nnothing()";
	struct rig *rig = *state;

	rig->source.aim = 1 << 1;
	assert_in_range(count_mutants(rig, original, MUTATE_WALK, "nothing()\nlisten(r0, "), TRIES / 3, TRIES);
	assert_in_range(count_mutants(rig, original, MUTATE_WALK, ")\nlisten(r0, 0x1)\nlisten(r0, "), TRIES / 3, TRIES);
	assert_int_equal(count_mutants(rig, "nothing()", MUTATE_WALK, "r0"), 0);
}

static void one_call_comes_with_its_makers(void **state)
{
	struct rig *rig = *state;
	SCOPED(prog_freep) struct prog *prog = prog_generate_for(&rig->source, named(rig, "listen"));
	SCOPED(freep) char *text = text_of(prog);

	assert_sound(rig->sys, prog);
	assert_ptr_equal(prog_call(prog, prog_len(prog) - 1), named(rig, "listen"));
	assert_contains(text, " = accept(r");
	assert_contains(text, "listen(r");
}

static void a_slice_keeps_relatives_and_tells_the_new_places(void **state)
{
	struct rig *rig = *state;
	SCOPED(prog_freep)
	struct prog *prog =
		parse_text(rig->sys, "nothing()\nr0 = dup(1)\nslow(1)\nlisten(r0, 1)\nslow(2)\nclose(r0)\nslow(3)");
	uint64_t calls = 1 << 2 | 1 << 5;
	SCOPED(prog_freep) struct prog *slice = prog_slice(prog, &calls);

	assert_text(slice, "r0 = dup(0x1)\nslow(0x1)\nlisten(r0, 0x1)\nclose(r0)\n");
	assert_int_equal(calls, 1 << 1 | 1 << 3);
}

#define rig_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(calls_are_picked_by_weight),
		rig_test(linked_calls_are_inserted_on_the_right_side),
		rig_test(changes_favour_the_aim),
		rig_test(races_overlap_calls_on_one_resource),
		rig_test(a_walk_puts_calls_of_the_resource_before_and_after_the_others),
		rig_test(one_call_comes_with_its_makers),
		rig_test(a_slice_keeps_relatives_and_tells_the_new_places),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
