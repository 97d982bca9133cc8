/* How many programs one core picks, mutates and encodes in a second of CPU time, with the fuzzing loop's own code. */
#include "daemon/fuzz/breeder.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <time.h>

#define TARGET_PER_SECOND 50000
#define PROGRAMS 200000
/* Programs of many lengths that have been mutated before: longer, on average, than a campaign keeps. */
#define CORPUS_PROGRAMS 4000
#define MOST_GENERATED_CALLS 12
#define MOST_EARLIER_MUTATIONS 4

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void fill_corpus(struct corpus *corpus, const struct call_table *table, struct rng *rng)
{
	for (uint64_t element = 0; element < CORPUS_PROGRAMS; element++) {
		size_t ncalls = 1 + rng_below(rng, MOST_GENERATED_CALLS);
		SCOPED(prog_freep) struct prog *prog = prog_generate(table, rng, ncalls);
		SCOPED(prog_freep)
		struct prog *donor =
			corpus_pick(corpus, &(struct picker){ .rng = rng }, &(size_t){ 0 }, &(uint64_t){ 0 });
		const struct signal signal = { &element, 1 };

		for (uint64_t n = rng_below(rng, MOST_EARLIER_MUTATIONS + 1); n; n--)
			prog_mutate(prog, table, rng, donor);
		corpus_add(corpus, &(struct corpus_find){ prog, &signal, &signal, .finders = 0 });
	}
}

static bool measure(const struct sys *sys, struct corpus *corpus, const struct call_table *table)
{
	const struct run_result result = { .duration_us = 1000 };
	/* With prices, programs that are made and turned away would not be counted. */
	struct breeder *breeder = breeder_new(sys, corpus, NULL, STRATEGY_BIT(STRATEGY_PRICES), 1);
	SCOPED(buf_free) struct buf wire = { 0 };
	size_t calls = 0, board_bytes = 0;

	fill_corpus(corpus, table, &(struct rng){ 1 });
	breeder_meet(breeder, &(struct executor_info){ .cpus = 1 });

	double start = cpu_seconds();

	for (size_t i = 0; i < PROGRAMS; i++) {
		struct lineage lineage;
		SCOPED(prog_freep) struct prog *prog = breeder_next(breeder, table, &lineage);

		/* As late in a campaign, when mutation pays best. */
		breeder_result(breeder, &lineage, prog, &result);
		if (lineage.parent != LINEAGE_NO_PARENT)
			breeder_vetted(breeder, &lineage, prog, &result, &(struct admission){ .found = 1 });
		wire.len = 0;
		board_bytes += prog_encode(prog, &wire);
		calls += prog_len(prog);
	}

	double rate = PROGRAMS / (cpu_seconds() - start);

	breeder_free(breeder);
	printf("mutate, %s: %.0f programs a second (target %d: %s), %.1f calls and %.0f bytes a program\n",
	       arch_names[sys->arch], rate, TARGET_PER_SECOND, rate >= TARGET_PER_SECOND ? "met" : "MISSED",
	       (double)calls / PROGRAMS, (double)board_bytes / PROGRAMS);
	return rate >= TARGET_PER_SECOND;
}

int main(void)
{
	struct error err = { 0 };
	struct store *store = store_open(test_path("."), &err);
	bool met = true;

	assert_ok(store, &err);
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		const struct build_row build = { arch_names[arch], "bench", arch_names[arch], "" };
		SCOPED(sys_freep) struct sys *sys = sys_load(NULL, NULL, arch, NULL, &err);
		SCOPED(call_table_freep) struct call_table *table = sys ? call_table_new(sys, NULL, &err) : NULL;
		struct corpus *corpus = table ? corpus_open(store, sys, &build, &err) : NULL;

		assert_ok(corpus, &err);
		met &= measure(sys, corpus, table);
		corpus_close(corpus);
	}
	assert_ok(store_close(store, &err), &err);
	return met ? 0 : 1;
}
