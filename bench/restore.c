/*
 * Snapshots on one emulated board: the time from a recorded crash to the next result, the rate with a restore before
 * each program against bare loops of restores, and how much signal repeats there. docs/benchmarks.md has the method.
 *
 * usage: restore [ARCH]
 */
#include "base/clock.h"
#include "base/file.h"
#include "bench/support/bench.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/emulated/snapshot.h"
#include "daemon/fuzz/signal.h"
#include "prog/prog.h"
#include "tests/support/agent_client.h"
#include "tests/support/demo.h"
#include "tests/support/guest.h"

#include <glob.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>

#define CRASHES 7
#define SLICES 3
#define PROGRAMS_IN_SLICE 12
#define LOADS_IN_SLICE 8
#define CALLS 6
#define PATIENCE_MS 180000

/* Each program runs twice in a row. The agent's thread has all but the atomic members while it is started. */
struct feed {
	struct call_table *table;
	struct rng rng;
	size_t ncalls;
	struct prog *prog;
	struct signal first;
	size_t sent, shown, repeated;
	atomic_size_t answered, allowed;
	_Atomic uint64_t first_us, last_us; /* of the answers since the agent's start */
};

static double seconds_after_crash(enum arch arch)
{
	void *client =
		client_start(guest_board_section("bench", arch, (const char *[]){ "qemu.snapshot", "crash", NULL }),
			     demo_image(arch, false));
	double seconds[CRASHES];

	for (size_t i = 0; i < CRASHES; i++) {
		client_await_results(client, 100);
		client_type(client, "echo READ_AFTER_FREE >/sys/kernel/debug/provoke-crash/DIRECT");
		client_await_incident(client, VERDICT_REPORT);
		uint64_t recorded_us = clock_us();

		client_await_results(client, 1);
		seconds[i] = (double)(clock_us() - recorded_us) / 1e6;
	}
	client_teardown(&client);
	double median = bench_median(seconds, CRASHES);

	printf("restore, %s: after %d crashes, a median of %.2f s to the next result\n", arch_names[arch], CRASHES,
	       median);
	return seconds[CRASHES - 1];
}

static void on_ready(void *ctx, const struct executor_info *info)
{
}

static bool on_next(void *ctx, struct job *job)
{
	struct feed *feed = ctx;

	if (feed->sent == feed->allowed)
		return false;
	if (feed->sent++ % 2 == 0) {
		prog_free(feed->prog);
		feed->prog = prog_generate(feed->table, &feed->rng, feed->ncalls);
	}
	job->board_len = prog_encode(feed->prog, job->wire);
	job->flags = WIRE_RUN_ALL_SIGNAL;
	return true;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct feed *feed = ctx;
	struct signal signal = signal_of_run(result);

	if (feed->answered % 2) {
		feed->shown += feed->first.len;
		feed->repeated += signal_count_common(&feed->first, &signal);
	}
	signal_replace(&feed->first, signal);
	feed->last_us = clock_us();
	feed->first_us = feed->first_us ? feed->first_us : feed->last_us;
	feed->answered++;
}

static void on_incident(void *ctx, const struct incident *incident)
{
	bench_fail("%s: %s", verdict_name(incident->verdict), incident->detail);
}

static void on_lost(void *ctx, void *tag)
{
	bench_fail("a program got no answer");
}

/* The seconds for all but the slice's first run. */
static double time_programs(struct agent *agent, enum arch arch, struct feed *feed)
{
	static const struct agent_client client = {
		.ready = on_ready, .next = on_next, .result = on_result, .incident = on_incident, .lost = on_lost
	};
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;

	feed->first_us = 0;
	feed->allowed += 2UL * PROGRAMS_IN_SLICE;
	agent_start(agent, demo_image(arch, false), &client, feed);
	for (; feed->answered < feed->allowed; clock_sleep_ms(50))
		if (!clock_left_ms(deadline_ms))
			bench_fail("the programs were not answered in time");
	agent_stop(agent);
	return (double)(feed->last_us - feed->first_us) / 1e6;
}

static void await_answer(struct link *link)
{
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
	const struct run_result *result;
	struct error err;

	while (!link_is_awake(link) && clock_left_ms(deadline_ms))
		bench_check(link_exchange(link, INTERRUPT_POLL_MS, &err) && link_take(link, &result, &err), &err);
	if (!link_is_awake(link))
		bench_fail("the restored guest did not answer");
}

/* As many restores, each until the guest has shown that it runs. */
static double time_restores(struct rig *rig)
{
	SCOPED(snapshot_free) struct snapshot snapshot = { 0 };
	struct error err;
	glob_t found;

	if (glob(test_path("state/snapshots/*"), 0, NULL, &found) != 0 || found.gl_pathc != 1)
		bench_fail("the board did not leave one snapshot");
	snapshot_locate(&snapshot, test_path("state"), strtoull(basename(found.gl_pathv[0]), NULL, 16));
	globfree(&found);
	struct link *link = snapshot_read(&snapshot, &err)
				    ? link_adopt(&snapshot.ready_frame, (struct note_taker){ 0 }, &err)
				    : NULL;
	uint64_t start_us = clock_us();

	for (unsigned i = 1; i < 2 * PROGRAMS_IN_SLICE; i++) {
		bench_check(
			link && machine_restore(rig_machine(rig), snapshot.memory_file, snapshot.devices_file, &err),
			&err);
		link_wake(link, machine_line_fd(rig_machine(rig)), snapshot.facts.boot_id, "");
		await_answer(link);
	}
	double seconds = (double)(clock_us() - start_us) / 1e6;

	link_close(link);
	machine_stop(rig_machine(rig));
	return seconds;
}

static void order(struct machine *machine, const char *command, const char *arguments)
{
	struct error err;

	bench_check(machine_qmp(machine, command, arguments, NULL, &err), &err);
}

/* The human monitor tells of a failure only by printing something. */
static void type(struct machine *machine, const char *line)
{
	SCOPED(freep) char *arguments = xasprintf("{\"command-line\": \"%s\"}", line);
	SCOPED(buf_free) struct buf said = { 0 };
	struct error err;

	bench_check(machine_qmp(machine, "human-monitor-command", arguments, &said, &err), &err);
	if (strcmp(buf_str(&said), "\"\"") != 0)
		bench_fail("%s: %s", line, buf_str(&said));
}

/* Stops the guest once its executor is ready, and saves it as QEMU itself does: in a qcow2 file. */
static struct machine *save_with_savevm(struct guest *guest)
{
	struct machine *machine = rig_machine(guest_dut(guest)->rig);
	SCOPED(freep)
	char *file = xasprintf("{\"driver\": \"file\", \"node-name\": \"file\", \"filename\": \"%s\"}",
			       test_write("saved.qcow2", ""));
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
	struct error err;

	guest_start_executor(guest, NULL);
	order(machine, "stop", NULL);
	order(machine, "blockdev-add", file);
	order(machine, "blockdev-create",
	      "{\"job-id\": \"format\", \"options\": {\"driver\": \"qcow2\", \"file\": \"file\", \"size\": 0}}");
	while (!machine_qmp(machine, "job-dismiss", "{\"id\": \"format\"}", NULL, &err))
		bench_check(clock_left_ms(deadline_ms), &err);
	order(machine, "blockdev-add", "{\"driver\": \"qcow2\", \"node-name\": \"saved\", \"file\": \"file\"}");
	type(machine, "savevm ready");
	return machine;
}

/* The guest does not run in between. */
static double time_loadvm(struct machine *machine)
{
	uint64_t start_us = clock_us();

	for (unsigned i = 0; i < LOADS_IN_SLICE; i++)
		type(machine, "loadvm ready");
	return (double)(clock_us() - start_us) / 1e6;
}

static struct call_table *table_of(const struct sys *sys, const char *name)
{
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(*enabled));
	struct error err;

	for (size_t i = 0; i < sys->ncalls; i++)
		enabled[i] = strcmp(sys->calls[i].name, name) == 0;
	struct call_table *table = call_table_new(sys, enabled, &err);

	bench_check(table, &err);
	return table;
}

int main(int argc, char **argv)
{
	const double runs = SLICES * (2 * PROGRAMS_IN_SLICE - 1);
	double whole = 0, one_call = 0, own = 0, stock = 0;
	enum arch arch = ARCH_X86_64;
	struct error err;

	bench_check(argc < 2 || arch_parse(argv[1], &arch, &err), &err);
	bool met = bench_verdict("longest time from a recorded crash to the next result", seconds_after_crash(arch),
				 UNDER, 1.5, " s");
	bench_check(file_remove_tree(test_path("state/snapshots"), &err), &err);
	struct conf_section *board =
		guest_board_section("bench", arch, (const char *[]){ "qemu.snapshot", "program", NULL });
	struct sys *sys = sys_load(NULL, NULL, arch, NULL, &err);
	struct feed generated = { .table = sys ? call_table_new(sys, NULL, &err) : NULL,
				  .rng = { 1 },
				  .ncalls = CALLS };
	struct feed least = { .table = generated.table ? table_of(sys, "getpid") : NULL, .ncalls = 1 };
	struct agent *agent = generated.table ? agent_new(board, test_path("state"), &err) : NULL;

	bench_check(agent, &err);
	struct guest *plain = guest_boot(&(struct guest_options){ .arch = arch });
	struct machine *saved = save_with_savevm(plain);

	for (unsigned slice = 0; slice < SLICES; slice++) {
		whole += time_programs(agent, arch, &generated);
		one_call += time_programs(agent, arch, &least);
		own += time_restores(agent_rig(agent));
		stock += time_loadvm(saved);
	}
	agent_free(agent);
	guest_close(plain);
	double loads = SLICES * LOADS_IN_SLICE / stock;

	printf("restore, %s: each second %.2f generated programs or %.2f of one getpid(), with a restore before each\n"
	       "bare loops: each second %.2f of QEMU's loadvm, or %.2f of labfuzz's restores\n"
	       "against labfuzz's own restores: generated programs %.0f%%, one getpid() %.0f%%\n",
	       arch_names[arch], runs / whole, runs / one_call, loads, runs / own, 100 * own / whole,
	       100 * own / one_call);
	met &= bench_verdict("rate of generated programs against the loadvm loop", 100 * runs / whole / loads, AT_LEAST,
			     80, "%");
	met &= bench_verdict("signal that repeats",
			     generated.shown ? 100.0 * (double)generated.repeated / (double)generated.shown : NAN,
			     AT_LEAST, 99, "%");
	return !met;
}
