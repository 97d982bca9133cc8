/*
 * One daemon with 10, 30 and 100 stand-in boards, and its start with a large corpus: make bench-scale
 * ARGS="[OPTION...]"
 *
 * docs/benchmarks.md has the method. Exits 1 if a target is missed.
 */
#include "base/clock.h"
#include "base/map.h"
#include "bench/support/bench.h"
#include "board-agents/record_write.h"
#include "daemon/fuzz/signal.h"
#include "prog/prog.h"
#include "sys/sys.h"
#include "tests/support/procfs.h"
#include "tests/support/standin_lab.h"
#include "tests/support/stored.h"

#include <math.h>
#include <stdio.h>
#include <xxhash.h>

#define MOST_BOARDS 100
#define LEAST_PER_SECOND 20000
#define MOST_MB 3000
#define MOST_GROWTH 1.25
#define CORPUS_PROGRAMS 100000
#define MOST_START_SECONDS 10
#define SETTLE_MS 2000
#define MOST_CALLS 12
#define ENTRY_PCS 4

static const unsigned sizes[] = { 10, 30, MOST_BOARDS };

struct method {
	uint64_t pace, warm_up, window_ms, fill_ms;
};

enum cost { MEMORY, DESCRIPTORS, THREADS, COSTS };

struct figures {
	double per_second, cpu_us, peak_mb, costs[COSTS];
};

/* Each has one executor for the warm-up and one after it. A board that needed more has not been measured. */
static void check_undisturbed(const struct standin_lab *lab)
{
	for (unsigned i = 0; i < lab->count; i++)
		if (standin_counts(lab->rack, i).executors != 2)
			bench_fail("board s%u did not stay up:\n%s", i, test_read(lab->host.daemon.err_path));
}

static struct figures measure(unsigned count, const struct method *method)
{
	SCOPED(freep) char *name = xasprintf("lab%u", count);
	struct standin_lab lab = standin_lab_new(name, count);

	standins_pace(lab.rack, method->pace);
	standin_lab_start(&lab);
	/* Every size is measured at the same age of its campaign, since a young corpus costs more. */
	standins_pace(lab.rack, 0);
	while (standin_lab_programs(&lab) < method->warm_up)
		standin_lab_await_programs(&lab, 0, 1);
	/* A new daemon goes on from that corpus, without the records and the peaks of the warm-up. */
	standin_lab_stop(&lab);
	standins_pace(lab.rack, method->pace);
	standin_lab_start(&lab);
	clock_sleep_ms(SETTLE_MS);

	pid_t pid = process_id(lab.host.daemon.process);
	uint64_t begun_ms = clock_ms(), before = standin_lab_programs(&lab);
	double begun_cpu = procfs_cpu_seconds(pid);

	clock_sleep_ms(method->window_ms);

	double programs = (double)(standin_lab_programs(&lab) - before);
	struct figures figures = {
		.per_second = 1000 * programs / (double)(clock_ms() - begun_ms),
		.cpu_us = 1e6 * (procfs_cpu_seconds(pid) - begun_cpu) / programs,
		.costs = { procfs_status(pid, "VmRSS:") / 1024, (double)procfs_descriptors(pid),
			   procfs_status(pid, "Threads:") },
	};

	printf("%6u %10.0f %16.1f %9.0f %11.0f %7.0f %6.0f\n", count, figures.per_second, figures.cpu_us,
	       figures.costs[MEMORY], figures.costs[DESCRIPTORS], figures.costs[THREADS],
	       number_at(standin_lab_campaign(&lab), "corpus"));
	/* Memory grows until the boards' records are as long as they get. */
	if (count == MOST_BOARDS)
		clock_sleep_ms(method->fill_ms);
	figures.peak_mb = procfs_status(pid, "VmHWM:") / 1024;
	check_undisturbed(&lab);
	standin_lab_stop(&lab);
	standins_stop(lab.rack);
	return figures;
}

/* What each board adds between two sizes, which leaves out what the daemon needs without any. */
static double added(const struct figures *figures, size_t from, enum cost cost)
{
	return (figures[from + 1].costs[cost] - figures[from].costs[cost]) / (sizes[from + 1] - sizes[from]);
}

static bool judge(const struct figures *figures)
{
	static const char *const names[COSTS] = { "MB", "Descriptors", "Threads" };
	bool met =
		bench_verdict("Programs a second on 100 boards", figures[2].per_second, AT_LEAST, LEAST_PER_SECOND, "");

	met &= bench_verdict("Peak memory with 100 boards", figures[2].peak_mb, UNDER, MOST_MB, " MB");
	met &= bench_verdict("CPU time a program, 100 boards against 10", figures[2].cpu_us / figures[0].cpu_us,
			     AT_MOST, MOST_GROWTH, "x");
	for (enum cost cost = 0; cost < COSTS; cost++) {
		double few = added(figures, 0, cost), many = added(figures, 1, cost);
		SCOPED(freep)
		char *label = xasprintf("%s a further board, %.1f above 30 against %.1f below", names[cost], many, few);

		met &= bench_verdict(label, few > 0 ? many / few : NAN, AT_MOST, MOST_GROWTH, "x");
	}
	return met;
}

/* Generated programs, each with signal of its own beyond the stand-ins'. An odd factor shuffles the blocks. */
static void fill_corpus(const char *state_dir, const char *identity)
{
	struct error err;
	struct sys *sys = sys_load(NULL, NULL, ARCH_ARM64, NULL, &err);

	bench_check(sys, &err);
	SCOPED(call_table_freep) struct call_table *table = call_table_new(sys, NULL, &err);
	SCOPED(map_free) struct map stored = { 0 };
	struct store *store = stored_open(state_dir);
	struct rng rng = { 1 };
	size_t bytes = 0;

	bench_check(table, &err);
	while (stored.count < CORPUS_PROGRAMS) {
		SCOPED(prog_freep) struct prog *prog = prog_generate(table, &rng, 1 + rng_below(&rng, MOST_CALLS));
		SCOPED(buf_free) struct buf text = { 0 }, signal = { 0 };
		uint64_t elements[ENTRY_PCS];

		for (size_t i = 0; i < ENTRY_PCS; i++)
			elements[i] = (1U << 30) + 4 * (stored.count * 2654435761U % (1U << 20) * ENTRY_PCS + i);
		signal_encode(&(struct signal){ elements, ENTRY_PCS }, &signal);
		prog_format(prog, &text);

		const struct corpus_row row = { XXH3_64bits(text.data, text.len), buf_str(&text), signal.data,
						signal.len, .finders = 1ULL << (prog_len(prog) - 1) };

		if ((*map_put(&stored, row.hash))++)
			continue;
		store_put_entry(store, identity, &row);
		bytes += text.len;
	}
	stored_close(store);
	printf("The stored programs have %zu bytes of text on average.\n", bytes / CORPUS_PROGRAMS);
	call_table_free(table);
	table = NULL;
	sys_free(sys);
}

static bool measure_start(const struct method *method)
{
	struct standin_lab lab = standin_lab_new("start", MOST_BOARDS);

	standins_pace(lab.rack, method->pace);
	standin_lab_start(&lab);

	SCOPED(freep) char *identity = xstrdup(text_at(standin_lab_campaign(&lab), "kernels.0.build.identity"));

	standin_lab_stop(&lab);
	fill_corpus(lab.host.state_dir, identity);

	uint64_t begun_ms = clock_ms();

	standin_lab_start(&lab);

	double seconds = (double)(clock_ms() - begun_ms) / 1000;
	pid_t pid = process_id(lab.host.daemon.process);

	printf("The start took %.1f s of CPU time and %.0f MB.\n", procfs_cpu_seconds(pid),
	       procfs_status(pid, "VmHWM:") / 1024);

	const char *log = standin_lab_stop(&lab), *resumed = strstr(log, "resuming with ");

	if (!resumed || strtoul(resumed + strlen("resuming with "), NULL, 10) < CORPUS_PROGRAMS)
		bench_fail("the daemon did not load the whole corpus:\n%s", log);
	standins_stop(lab.rack);
	return bench_verdict("Start with 100,000 programs, until 100 boards fuzz", seconds, UNDER, MOST_START_SECONDS,
			     " s");
}

int main(int argc, char **argv)
{
	struct method method = { .pace = 220, .warm_up = 500000, .window_ms = 30000, .fill_ms = RECORD_KEEP_MS };
	uint64_t only = 0, start_only = false;
	const struct bench_option options[] = {
		{ "pace", OPTION_COUNT, &method.pace, 0, 100000 },
		{ "warm-up", OPTION_COUNT, &method.warm_up, 0, UINT32_MAX },
		{ "window", OPTION_DURATION, .value = &method.window_ms },
		{ "fill", OPTION_DURATION, .value = &method.fill_ms },
		{ "boards", OPTION_COUNT, &only, 1, MOST_BOARDS },
		{ "start", OPTION_SWITCH, .value = &start_only },
		{ 0 },
	};
	struct figures figures[ARRAY_LEN(sizes)];

	bench_read_options(
		argc, argv, options, 0, 0,
		"make bench-scale ARGS=\"[--pace N] [--warm-up N] [--window TIME] [--fill TIME] [--boards N | --start]\"");
	if (start_only)
		return !measure_start(&method);
	puts("boards programs/s CPU us a program memory MB descriptors threads corpus");
	if (only) {
		measure(only, &method);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++)
		figures[i] = measure(sizes[i], &method);

	bool met = judge(figures);

	return !(measure_start(&method) && met);
}
