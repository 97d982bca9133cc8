/* Edits to a program, its validation, and the call table. */
#include "prog/tree.h"
#include "tests/prog/fixture.h"

static void users_of_a_removed_call_get_defaults(void **state)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(*state, "r0 = dup(1)\nr1 = dup(2)\nclose(r0+1)\nclose(r1)");

	prog_remove_call(prog, 0);
	assert_text(prog, "r0 = dup(0x2)\nclose(0xffffffffffffffff)\nclose(r0)\n");
	prog_remove_call(prog, 2);
	assert_text(prog, "dup(0x2)\nclose(0xffffffffffffffff)\n");
}

static void an_appended_program_keeps_its_own_resources_and_memory(void **state)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(*state, "r0 = open(&AUTO='a', 1)\nclose(r0)");

	assert_true(prog_append(prog, prog));
	assert_text(prog, "r0 = open(&(0x7f0000000000)='a', 0x1)\nclose(r0)\n"
			  "r1 = open(&(0x7f0000001000)='a', 0x1)\nclose(r1)\n");
}

struct visits {
	uint64_t places[8], values[8];
	size_t count;
};

static void record_visit(void *ctx, uint64_t place, uint64_t value)
{
	struct visits *visits = ctx;

	assert_true(visits->count < ARRAY_LEN(visits->places));
	visits->places[visits->count] = place;
	visits->values[visits->count++] = value;
}

static void a_field_has_one_place_in_every_program(void **state)
{
	static const uint64_t values[] = { 1, 7, 8, 9, 2, 3 };
	SCOPED(prog_freep)
	struct prog *prog = parse_text(*state, "test$unions(&AUTO=@large=[7, 8, 9], &AUTO=[@text={0, 2, 'abc'}], 0)\n"
					       "test$unions(&AUTO=@small=7, 0, 0)\n"
					       "read(1, &AUTO=\"\"/4, 4)");
	struct visits large = { 0 }, small = { 0 }, output = { 0 };

	prog_visit_values(prog, 0, record_visit, &large);
	prog_visit_values(prog, 1, record_visit, &small);
	prog_visit_values(prog, 2, record_visit, &output);
	assert_int_equal(large.count, ARRAY_LEN(values));
	assert_memory_equal(large.values, values, sizeof(values));
	assert_int_equal(small.count, 2);
	assert_int_equal(output.count, 0);
	assert_int_equal(large.places[0], small.places[0]);
	assert_int_equal(large.places[1], large.places[3]);
	assert_int_not_equal(large.places[1], small.places[1]);
	assert_int_not_equal(large.places[0], large.places[4]);
}

static void assert_invalid(const struct prog *prog, const char *error)
{
	struct error err = { 0 };

	assert_false(prog_validate(prog, &err));
	assert_contains(err.text, error);
}

static void validation_finds_what_is_broken(void **state)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(*state, "r0 = dup(1)\nwrite(r0, &AUTO='abc', AUTO)");
	struct arg *args = prog->calls[1]->args;

	args[1].items->len = 2;
	assert_invalid(prog, "call 1, write: a length is out of date");
	args[1].items->len = 3;
	args[1].address = WIRE_DATA_SIZE - 2;
	assert_invalid(prog, "past the end");
	args[1].items->dir = DIR_OUT;
	assert_invalid(prog, "wrong type or direction");
	args[0].use = 2;
	assert_invalid(prog, "no earlier call defines variable 2");
	prog->ncalls = 1;
	assert_invalid(prog, "variable 1 has no use");
}

static const struct syscall *call_named(const struct sys *sys, const char *name)
{
	const struct syscall *call = sys_find_call(sys, name, strlen(name));

	assert_non_null(call);
	return call;
}

static void a_table_needs_a_call_that_can_be_generated(void **state)
{
	const struct sys *sys = *state;
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(*enabled));
	struct error err = { 0 };

	enabled[call_named(sys, "close")->id] = true;
	enabled[call_named(sys, "never")->id] = true;
	enabled[call_named(sys, "seeded")->id] = true;
	assert_null(call_table_new(sys, enabled, &err));
	assert_contains(err.text, "no call is left");
}

static void splicing_takes_only_calls_that_the_table_has(void **state)
{
	const struct sys *sys = *state;
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(*enabled));
	SCOPED(prog_freep) struct prog *donor = parse_text(sys, "r0 = socket(2, 1)\nseeded(1)\nclose(r0)\nnever(1)");
	struct rng rng = { test_seed() };
	size_t spliced = 0;

	enabled[call_named(sys, "open")->id] = true;
	enabled[call_named(sys, "close")->id] = true;
	enabled[call_named(sys, "seeded")->id] = true;

	SCOPED(call_table_freep) struct call_table *table = table_of(sys, enabled);

	for (int round = 0; round < 1000; round++) {
		SCOPED(prog_freep) struct prog *prog = prog_new(sys);

		prog_mutate(prog, table, &rng, donor);
		assert_sound(sys, prog);
		for (size_t i = 0; i < prog_len(prog); i++) {
			assert_true(enabled[prog_call(prog, i)->id]);
			spliced += prog_call(prog, i)->no_generate;
		}
	}
	assert_true(spliced > 0);
}

static void calls_too_large_for_the_wire_are_left_out(void **state)
{
	struct error err = { 0 };
	SCOPED(sys_freep)
	struct sys *sys = sys_compile("huge.txt",
				      "test$small(a int32)\n"
				      "test$bytes(a ptr[in, array[int8, 1000000]])\n"
				      "test$fields(a ptr[in, array[array[int32, 1000], 1000]])\n",
				      "arches = amd64\n__NR_test = 1\n", ARCH_X86_64, &err);

	assert_ok(sys, &err);

	SCOPED(call_table_freep) struct call_table *table = table_of(sys, NULL);
	struct rng rng = { test_seed() };
	size_t ncalls = 0;

	for (int round = 0; round < 4; round++) {
		SCOPED(prog_freep) struct prog *prog = prog_generate(table, &rng, 4);

		assert_sound(sys, prog);
		/* A large call does fit where its pointer is left NULL on purpose. */
		for (size_t i = 0; i < prog_len(prog); i++, ncalls++)
			assert_false(arg_has_pointee(prog->calls[i]->args));
	}
	assert_true(ncalls > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(users_of_a_removed_call_get_defaults),
		cmocka_unit_test(an_appended_program_keeps_its_own_resources_and_memory),
		cmocka_unit_test(a_field_has_one_place_in_every_program),
		cmocka_unit_test(validation_finds_what_is_broken),
		cmocka_unit_test(a_table_needs_a_call_that_can_be_generated),
		cmocka_unit_test(splicing_takes_only_calls_that_the_table_has),
		cmocka_unit_test(calls_too_large_for_the_wire_are_left_out),
	};

	return cmocka_run_group_tests(tests, load_features, free_features);
}
