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
		SCOPED(prog_freep) struct prog *donor = corpus_pick(corpus, rng, &(size_t){ 0 });

		for (uint64_t n = rng_below(rng, MOST_EARLIER_MUTATIONS + 1); n; n--)
			prog_mutate(prog, table, rng, donor);
		corpus_add(corpus, prog, &(struct signal){ &element, 1 });
	}
}

static bool measure(enum arch arch, struct corpus *corpus, const struct call_table *table)
{
	SCOPED(breeder_free) struct breeder breeder = { .corpus = corpus, .rng = { 1 } };
	SCOPED(buf_free) struct buf wire = { 0 };
	size_t calls = 0, board_bytes = 0;

	fill_corpus(corpus, table, &breeder.rng);

	double start = cpu_seconds();

	for (size_t i = 0; i < PROGRAMS; i++) {
		size_t parent;
		SCOPED(prog_freep) struct prog *prog = breeder_next(&breeder, table, &parent);

		/* As late in a campaign, when mutation pays best. */
		breeder_learn(&breeder, parent, 1000, parent != BREEDER_NO_PARENT);
		wire.len = 0;
		board_bytes += prog_encode(prog, &wire);
		calls += prog_len(prog);
	}

	double rate = PROGRAMS / (cpu_seconds() - start);

	printf("mutate, %s: %.0f programs a second (target %d: %s), %.1f calls and %.0f bytes a program\n",
	       arch_names[arch], rate, TARGET_PER_SECOND, rate >= TARGET_PER_SECOND ? "met" : "MISSED",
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
		SCOPED(sys_freep) struct sys *sys = sys_load(NULL, arch, NULL, &err);
		SCOPED(call_table_freep) struct call_table *table = sys ? call_table_new(sys, NULL, &err) : NULL;
		struct corpus *corpus = table ? corpus_open(store, sys, &build, &err) : NULL;

		assert_ok(corpus, &err);
		met &= measure(arch, corpus, table);
		corpus_close(corpus);
	}
	assert_ok(store_close(store, &err), &err);
	return met ? 0 : 1;
}
