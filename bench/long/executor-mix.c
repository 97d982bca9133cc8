/*
 * Generated programs on one guest CPU: how fast they run, how they end, what a fresh run costs,
 * and how well a program's signal repeats. It has no target; it shows where the time goes.
 *
 * usage: executor-mix [ARCH [COUNT [SEED [DESCRIPTIONS]]]]
 *
 * LABFUZZ_DEBUG=1 lists slow programs and unsteady PCs
 */
#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "board-agents/emulated/machine.h"
#include "prog/prog.h"
#include "tests/support/guest.h"

#include <inttypes.h>
#include <stdio.h>

#define SLOW_US 100000
/* One program in this many is also run for its whole signal. */
#define SAMPLE_EVERY 2

struct mix {
	struct guest *guest;
	struct prog **progs;
	struct guest_program *wires;
	size_t count;
};

static void generate(struct mix *mix, const struct sys *sys, uint64_t seed)
{
	const struct executor_info *info = guest_start_executor(mix->guest, NULL);
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(*enabled));
	struct rng rng = { seed };
	struct error err;

	for (size_t i = 0; i < sys->ncalls; i++) {
		enabled[i] = true;
		for (size_t j = 0; j < info->ndisabled_calls; j++)
			enabled[i] &= sys->calls[i].number != info->disabled_calls[j];
	}
	SCOPED(call_table_freep) struct call_table *table = call_table_new(sys, enabled, &err);
	assert_ok(table, &err);
	mix->progs = xcalloc(mix->count, sizeof(*mix->progs));
	mix->wires = xcalloc(mix->count, sizeof(*mix->wires));
	for (size_t i = 0; i < mix->count; i++) {
		struct buf wire = { 0 };

		mix->progs[i] = prog_generate(table, &rng, 5 + rng_below(&rng, 16));
		mix->wires[i].len = prog_encode(mix->progs[i], &wire);
		mix->wires[i].wire = buf_take(&wire);
	}
}

static void log_program(const struct prog *prog, const struct run_result *result)
{
	SCOPED(buf_free) struct buf names = { 0 };

	for (size_t i = 0; i < prog_len(prog); i++)
		buf_printf(&names, " %s", prog_call(prog, i)->name);
	log_debug("outcome %d after %u calls and %u ms:%s", result->outcome, result->calls_started,
		  result->duration_us / 1000, buf_str(&names));
}

/* Unlike the wall clock, this does not depend on what else the host is doing. */
static double emulator_cpu_ms(struct guest *guest)
{
	struct timespec used;
	clockid_t clock;

	assert_int_equal(clock_getcpuclockid(machine_pid(rig_machine(guest_dut(guest)->rig)), &clock), 0);
	assert_int_equal(clock_gettime(clock, &used), 0);
	return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

static const struct run_result *run_all(struct mix *mix, const char *label, size_t count, unsigned flags)
{
	size_t in_place = 0, calls = 0, outcomes[WIRE_REFUSED + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		mix->wires[i].flags = flags;
	double start_cpu_ms = emulator_cpu_ms(mix->guest);
	uint64_t start_us = clock_us();
	const struct run_result *results = guest_run_many(mix->guest, mix->wires, count);
	double seconds = (double)(clock_us() - start_us) / 1e6;
	double cpu_ms = emulator_cpu_ms(mix->guest) - start_cpu_ms;

	for (size_t i = 0; i < count; i++) {
		in_place += results[i].in_place;
		calls += results[i].calls_started;
		outcomes[results[i].outcome]++;
		if (results[i].outcome != WIRE_DONE || (!flags && results[i].duration_us > SLOW_US))
			log_program(mix->progs[i], &results[i]);
	}
	printf("%-22s %6.0f programs/s %6.0f calls/s %5.1f ms of CPU each %3zu%% in place; of %zu: %zu timed out, %zu died, %zu stuck, %zu refused\n",
	       label, (double)count / seconds, (double)calls / seconds, cpu_ms / (double)count,
	       100 * in_place / MAX(count, 1), count, outcomes[WIRE_TIMED_OUT], outcomes[WIRE_WORKER_DIED],
	       outcomes[WIRE_STUCK], outcomes[WIRE_REFUSED]);
	return results;
}

static void compare(const struct mix *mix, const char *label, const struct run_result *first,
		    const struct run_result *second, size_t count)
{
	SCOPED(map_free) struct map unsteady = { 0 };
	size_t total = 0, repeated = 0, calls = 0, same = 0, cursor = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t c = 0; c < MIN(first[i].ncalls, second[i].ncalls); c++) {
			const struct call_result *a = &first[i].calls[c], *b = &second[i].calls[c];

			calls++;
			if (a->returned == b->returned && a->error == b->error)
				same++;
			else
				log_debug("%s: %s gave %d, then %d", label, prog_call(mix->progs[i], c)->name,
					  a->returned ? a->error : -1, b->returned ? b->error : -1);
			total += a->nsignal;
			for (size_t x = 0, y = 0; x < a->nsignal; x++) {
				while (y < b->nsignal && b->signal[y] < a->signal[x])
					y++;
				if (y < b->nsignal && b->signal[y] == a->signal[x])
					repeated++;
				else
					++*map_put(&unsteady, a->signal[x]);
			}
		}
	}
	for (const struct map_entry *entry; (entry = map_next(&unsteady, &cursor));)
		log_debug("%s: unsteady %#" PRIx64 " %" PRIu64, label, entry->key, entry->value);
	printf("%-22s %5.1f%% of signal and %5.1f%% of call results repeat\n", label,
	       100.0 * (double)repeated / (double)MAX(total, 1), 100.0 * (double)same / (double)MAX(calls, 1));
}

int main(int argc, char **argv)
{
	struct mix mix = { .count = argc > 2 ? strtoul(argv[2], NULL, 10) : 1000 };
	enum arch arch = ARCH_X86_64;
	struct error err = { .text = "COUNT is a number from 2 to 1000000" };

	if (mix.count < SAMPLE_EVERY || mix.count > 1000000 || (argc > 1 && !arch_parse(argv[1], &arch, &err))) {
		log_error("%s", err.text);
		return 2;
	}
	SCOPED(sys_freep) struct sys *sys = sys_load(argc > 4 ? argv[4] : NULL, NULL, arch, NULL, &err);
	assert_ok(sys, &err);
	mix.guest = guest_boot(&(struct guest_options){ .arch = arch });
	generate(&mix, sys, argc > 3 ? strtoull(argv[3], NULL, 10) : 1);

	size_t sample = mix.count / SAMPLE_EVERY;
	run_all(&mix, "first sight", mix.count, 0);
	run_all(&mix, "signal known", mix.count, 0);
	const struct run_result *usual = run_all(&mix, "all signal", sample, WIRE_RUN_ALL_SIGNAL);
	const struct run_result *clean = run_all(&mix, "clean", sample, WIRE_RUN_ALL_SIGNAL | WIRE_RUN_CLEAN);
	const struct run_result *fresh = run_all(&mix, "fresh", sample, WIRE_RUN_ALL_SIGNAL | WIRE_RUN_FRESH);
	const struct run_result *again = run_all(&mix, "fresh again", sample, WIRE_RUN_ALL_SIGNAL | WIRE_RUN_FRESH);
	compare(&mix, "usual, then fresh", usual, fresh, sample);
	compare(&mix, "clean, then fresh", clean, fresh, sample);
	compare(&mix, "fresh, then fresh", fresh, again, sample);

	log_debug("console: %s", guest_console(mix.guest));
	guest_close(mix.guest);
	for (size_t i = 0; i < mix.count; i++) {
		prog_free(mix.progs[i]);
		free((void *)mix.wires[i].wire);
	}
	free(mix.progs);
	free(mix.wires);
	return 0;
}
