/* How many programs one core clones, mutates and encodes in a second of CPU time, as the fuzzing loop does. */
#include "prog/prog.h"

#include <stdio.h>
#include <time.h>

#define TARGET_PER_SECOND 50000
#define PROGRAMS 200000
/* Like a corpus: too large for the caches, with programs of many lengths that have been mutated before. */
#define POOL_PROGRAMS 4000
#define MOST_GENERATED_CALLS 12
#define MOST_EARLIER_MUTATIONS 4

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void fill_pool(struct prog **pool, const struct call_table *table, struct rng *rng)
{
	for (size_t i = 0; i < POOL_PROGRAMS; i++) {
		SCOPED(prog_freep)
		struct prog *prog = prog_generate(table, rng, 1 + rng_below(rng, MOST_GENERATED_CALLS));

		for (uint64_t n = rng_below(rng, MOST_EARLIER_MUTATIONS + 1); n; n--)
			prog_mutate(prog, table, rng, i ? pool[rng_below(rng, i)] : NULL);
		pool[i] = prog_clone(prog);
	}
}

static bool measure(enum arch arch, const struct call_table *table)
{
	SCOPED(freep) struct prog **pool = xcalloc(POOL_PROGRAMS, sizeof(*pool));
	SCOPED(buf_free) struct buf wire = { 0 };
	struct rng rng = { 1 };
	size_t calls = 0, board_bytes = 0;

	fill_pool(pool, table, &rng);

	double start = cpu_seconds();

	for (size_t i = 0; i < PROGRAMS; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_clone(pool[rng_below(&rng, POOL_PROGRAMS)]);

		prog_mutate(prog, table, &rng, pool[rng_below(&rng, POOL_PROGRAMS)]);
		wire.len = 0;
		board_bytes += prog_encode(prog, &wire);
		calls += prog_len(prog);
	}

	double rate = PROGRAMS / (cpu_seconds() - start);

	printf("mutate, %s: %.0f programs a second (target %d: %s), %.1f calls and %.0f bytes a program\n",
	       arch_names[arch], rate, TARGET_PER_SECOND, rate >= TARGET_PER_SECOND ? "met" : "MISSED",
	       (double)calls / PROGRAMS, (double)board_bytes / PROGRAMS);
	for (size_t i = 0; i < POOL_PROGRAMS; i++)
		prog_free(pool[i]);
	return rate >= TARGET_PER_SECOND;
}

int main(void)
{
	bool met = true;

	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		struct error err = { 0 };
		SCOPED(sys_freep) struct sys *sys = sys_load(NULL, arch, NULL, &err);
		SCOPED(call_table_freep) struct call_table *table = sys ? call_table_new(sys, NULL, &err) : NULL;

		if (!table) {
			fprintf(stderr, "mutate: %s\n", err.text);
			return 2;
		}
		met &= measure(arch, table);
	}
	return met ? 0 : 1;
}
