#include "daemon/fuzz/breeder.h"
#include "tests/support/test.h"
#include "tests/support/toy.h"

#define PROGRAMS 5000
#define MAGIC 0x5eed1234
#define ALLOCATIONS 3

static const struct executor_info plain_board = { .cpus = 1 };
static const struct executor_info able_board = { .cpus = 2, .features = WIRE_HAS_COMPARISONS | WIRE_HAS_FAULTS };

static void add(struct toy *toy, const char *text, uint64_t element)
{
	SCOPED(prog_freep) struct prog *prog = toy_prog(toy, text);
	const struct signal signal = { &element, 1 };

	assert_true(corpus_add(toy->corpus, &(struct corpus_find){ prog, &signal, &signal, .finders = 1 }));
}

/* Counts the programs of each strategy, where only one of them finds anything. Each ran for a millisecond. */
static void breed(struct toy *toy, struct breeder *breeder, unsigned paying, unsigned counts[STRATEGIES],
		  struct buf *texts)
{
	struct error err;
	SCOPED(call_table_freep) struct call_table *table = call_table_new(toy->sys, NULL, &err);

	memset(counts, 0, STRATEGIES * sizeof(*counts));
	for (int i = 0; i < PROGRAMS; i++) {
		struct lineage lineage;
		SCOPED(prog_freep) struct prog *prog = breeder_next(breeder, table, &lineage);
		const struct comparison comparison = { MAGIC, 0x77, .size = 4, .is_const = true };
		const struct call_result call = {
			.fault_injected = prog_len(prog) && prog_props(prog, 0).fail_nth <= ALLOCATIONS,
			.comparisons = &comparison,
			.ncomparisons = 1,
		};
		const struct run_result result = { .duration_us = 1000, .calls = &call, .ncalls = 1 };

		counts[lineage.strategy]++;
		if (texts && lineage.strategy > STRATEGY_GENERATE)
			prog_format(prog, texts);
		breeder_result(breeder, &lineage, prog, &result);
		if (lineage.strategy == paying)
			breeder_vetted(breeder, &lineage, prog, &(struct run_result){ 0 },
				       &(struct admission){ .found = 1 });
	}
}

static void programs_come_from_whichever_strategy_pays(void **state)
{
	struct toy *toy = *state;
	struct breeder *breeder = breeder_new(toy->sys, toy->corpus, NULL, STRATEGY_BIT(MUTATE_SPLICE), test_seed());
	unsigned counts[STRATEGIES];

	breeder_meet(breeder, &plain_board);
	breed(toy, breeder, MUTATE_INSERT, counts, NULL);
	assert_int_equal(counts[STRATEGY_GENERATE], PROGRAMS);
	add(toy, "alarm(0x1)", 1);
	breed(toy, breeder, MUTATE_INSERT, counts, NULL);
	assert_in_range(counts[MUTATE_INSERT], PROGRAMS / 2, PROGRAMS);
	assert_in_range(counts[STRATEGY_GENERATE], 1, PROGRAMS / 10);
	assert_int_equal(counts[MUTATE_SPLICE] + counts[MUTATE_RACE_SELF] + counts[STRATEGY_HINTS], 0);
	for (int round = 0; round < 5; round++)
		breed(toy, breeder, STRATEGY_GENERATE, counts, NULL);
	assert_in_range(counts[STRATEGY_GENERATE], PROGRAMS / 3, PROGRAMS);
	breeder_free(breeder);
}

static void each_finding_call_gets_its_hints_and_faults_once(void **state)
{
	struct toy *toy = *state;
	struct breeder *breeder = breeder_new(toy->sys, toy->corpus, NULL, 0, test_seed());
	SCOPED(buf_free) struct buf texts = { 0 };
	unsigned counts[STRATEGIES];

	add(toy, "ioctl$A(0x77)", 1);
	breeder_meet(breeder, &able_board);
	breed(toy, breeder, STRATEGY_PROBE, counts, &texts);
	assert_contains(buf_str(&texts), "ioctl$A(0x5eed1234)\n");
	assert_contains(buf_str(&texts), "ioctl$A(0x77) (fail_nth: 1)\n");
	assert_int_equal(counts[STRATEGY_FAULTS], ALLOCATIONS + 1);
	assert_in_range(counts[STRATEGY_HINTS], 2, 10);
	assert_true(counts[MUTATE_RACE_SELF] > 0);
	breeder_free(breeder);
}

static void a_board_that_lacks_a_call_leaves_its_chores_to_another(void **state)
{
	struct toy *toy = *state;
	struct error err;
	struct breeder *lacking = breeder_new(toy->sys, toy->corpus, NULL, 0, test_seed());
	struct breeder *able = breeder_new(toy->sys, toy->corpus, NULL, 0, test_seed());
	SCOPED(freep) bool *enabled = xcalloc(toy->sys->ncalls, sizeof(bool));
	unsigned counts[STRATEGIES];

	enabled[sys_find_call(toy->sys, "sync", 4)->id] = true;
	SCOPED(call_table_freep) struct call_table *table = call_table_new(toy->sys, enabled, &err);

	add(toy, "ioctl$A(0x77)", 1);
	breeder_meet(lacking, &able_board);
	breeder_meet(able, &able_board);
	for (int i = 0; i < PROGRAMS; i++) {
		struct lineage lineage;
		SCOPED(prog_freep) struct prog *prog = breeder_next(lacking, table, &lineage);

		assert_int_equal(lineage.flags, 0);
		breeder_result(lacking, &lineage, prog, &(struct run_result){ .duration_us = 1000 });
	}
	breed(toy, able, STRATEGY_PROBE, counts, NULL);
	assert_int_equal(counts[STRATEGY_FAULTS], ALLOCATIONS + 1);
	assert_in_range(counts[STRATEGY_HINTS], 2, 10);
	breeder_free(lacking);
	breeder_free(able);
}

static void a_mutation_that_is_off_is_not_stacked_either(void **state)
{
	struct toy *toy = *state;
	struct error err;
	unsigned on = STRATEGY_BIT(STRATEGY_STACK) | STRATEGY_BIT(MUTATE_ARGUMENT), stacked = 0;
	struct breeder *breeder = breeder_new(toy->sys, toy->corpus, NULL, ~on, test_seed());
	SCOPED(call_table_freep) struct call_table *table = call_table_new(toy->sys, NULL, &err);

	add(toy, "ioctl$A(0x77)", 1);
	breeder_meet(breeder, &plain_board);
	for (int i = 0; i < PROGRAMS; i++) {
		struct lineage lineage;
		SCOPED(prog_freep) struct prog *prog = breeder_next(breeder, table, &lineage);

		stacked += lineage.strategy == STRATEGY_STACK;
		if (lineage.strategy == STRATEGY_STACK)
			assert_int_equal(prog_len(prog), 1);
		breeder_result(breeder, &lineage, prog, &(struct run_result){ .duration_us = 1000 });
	}
	assert_true(stacked > PROGRAMS / 10);
	breeder_free(breeder);
}

static void a_slow_program_gets_few_faults(void **state)
{
	struct toy *toy = *state;
	struct error err;
	struct breeder *breeder = breeder_new(toy->sys, toy->corpus, NULL, 0, test_seed());
	SCOPED(call_table_freep) struct call_table *table = call_table_new(toy->sys, NULL, &err);
	const struct call_result call = { .fault_injected = true };
	unsigned faults = 0;

	add(toy, "ioctl$A(0x77)", 1);
	breeder_meet(breeder, &able_board);
	for (int i = 0; i < PROGRAMS; i++) {
		struct lineage lineage;
		SCOPED(prog_freep) struct prog *prog = breeder_next(breeder, table, &lineage);

		faults += lineage.strategy == STRATEGY_FAULTS;
		breeder_result(breeder, &lineage, prog,
			       &(struct run_result){ .duration_us = 400000, .calls = &call, .ncalls = 1 });
	}
	assert_int_equal(faults, 3);
	breeder_free(breeder);
}

static void quick_entries_get_their_chores_first_after_a_restart_too(void **state)
{
	struct toy *toy = *state;
	struct picker picker = { .rng = &(struct rng){ test_seed() } };
	size_t quick = 0, entry, call;

	for (uint64_t i = 0; i < 200; i++) {
		SCOPED(freep) char *text = xasprintf("alarm(%#x)", (unsigned)i + 1);
		SCOPED(prog_freep) struct prog *prog = toy_prog(toy, text);
		const struct signal signal = { &i, 1 };

		assert_true(corpus_add(toy->corpus,
				       &(struct corpus_find){ prog, &signal, &signal, 1, i % 2 ? 1000 : 1000000 }));
	}
	toy_reopen(toy, "first");
	for (int i = 0; i < 40; i++) {
		prog_free(corpus_take_chore(toy->corpus, &picker, CHORE_HINTS, &entry, &call));
		quick += entry % 2;
	}
	assert_in_range(quick, 38, 40);
}

static void what_a_hint_has_found_gets_hints_next(void **state)
{
	struct toy *toy = *state;
	struct error err;
	struct breeder *breeder = breeder_new(toy->sys, toy->corpus, NULL, 0, test_seed());
	SCOPED(call_table_freep) struct call_table *table = call_table_new(toy->sys, NULL, &err);
	SCOPED(prog_freep) struct prog *found = toy_prog(toy, "getpid()\nioctl$B(0x55)\nsync()");
	SCOPED(prog_freep) struct prog *next = NULL;
	SCOPED(buf_free) struct buf text = { 0 };
	struct lineage lineage = { STRATEGY_HINTS, .parent = 0 };

	add(toy, "ioctl$A(0x77)", 1);
	breeder_meet(breeder, &able_board);
	breeder_vetted(breeder, &lineage, found, &(struct run_result){ 0 },
		       &(struct admission){ .prog = found, .finders = 1U << 1, .found = 1 });
	do {
		prog_free(next);
		next = breeder_next(breeder, table, &lineage);
	} while (lineage.strategy != STRATEGY_HINTS);
	prog_format(next, &text);
	assert_contains(buf_str(&text), "ioctl$B(0x55)");
	assert_int_equal(lineage.flags, WIRE_RUN_COMPARISONS | WIRE_RUN_ONLY_CALL(1));
	breeder_free(breeder);
}

/* Among a hundred entries. */
static unsigned children_of_entry_7(struct toy *toy, uint64_t element, const struct signal *focus, unsigned off)
{
	struct error err;
	struct breeder *breeder =
		breeder_new(toy->sys, toy->corpus, focus, off | STRATEGY_BIT(STRATEGY_GENERATE), test_seed());
	SCOPED(call_table_freep) struct call_table *table = call_table_new(toy->sys, NULL, &err);
	unsigned children = 0;

	for (unsigned i = corpus_size(toy->corpus).entries; i < 100; i++) {
		SCOPED(freep) char *text = xasprintf("alarm(%#x)", i + 1);

		add(toy, text, i == 7 ? element : i);
	}
	breeder_meet(breeder, &plain_board);
	for (int i = 0; i < PROGRAMS; i++) {
		struct lineage lineage;
		SCOPED(prog_freep) struct prog *prog = breeder_next(breeder, table, &lineage);

		breeder_result(breeder, &lineage, prog, &(struct run_result){ .duration_us = 1000 });
		children += lineage.parent == 7;
	}
	breeder_free(breeder);
	return children;
}

static void entries_that_reach_the_focus_are_bred_most(void **state)
{
	const struct signal focus = { &(uint64_t){ 7 }, 1 };

	assert_in_range(children_of_entry_7(*state, 7, &focus, 0), PROGRAMS / 2, PROGRAMS - 1);
}

static void entries_that_reach_a_module_are_favoured(void **state)
{
	uint64_t element = (uint64_t)wire_module_hash("camera") << 32 | 7;

	assert_in_range(children_of_entry_7(*state, element, NULL, STRATEGY_BIT(STRATEGY_MODULES)), 0, PROGRAMS / 20);
	assert_in_range(children_of_entry_7(*state, element, NULL, 0), PROGRAMS / 4, PROGRAMS * 6 / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(programs_come_from_whichever_strategy_pays),
		toy_test(each_finding_call_gets_its_hints_and_faults_once),
		toy_test(a_board_that_lacks_a_call_leaves_its_chores_to_another),
		toy_test(a_mutation_that_is_off_is_not_stacked_either),
		toy_test(a_slow_program_gets_few_faults),
		toy_test(quick_entries_get_their_chores_first_after_a_restart_too),
		toy_test(what_a_hint_has_found_gets_hints_next),
		toy_test(entries_that_reach_the_focus_are_bred_most),
		toy_test(entries_that_reach_a_module_are_favoured),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
