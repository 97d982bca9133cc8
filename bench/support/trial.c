#include "bench/support/trial.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/conf.h"
#include "base/file.h"
#include "bench/support/bench.h"
#include "bench/support/results.h"
#include "tests/support/background.h"
#include "tests/support/demo.h"

#include <inttypes.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>

#define POLL_MS 250
#define LOOK_EVERY_MS 5000
#define STATUS_TIMEOUT_MS 30000
#define OVERTIME_MS (5 * MINUTE_MS)
#define MAX_STATUS_BYTES (64 << 10)

struct trial_run {
	struct trial *trial;
	struct arena arena;
	const char *dir, *out_path, *log_path;
	struct process *process;
	uint64_t peak_bytes, look_at_ms, deadline_ms;
	bool stopped;
};

static void add_key(struct buf *conf, const char *key, const char *value)
{
	if (!value)
		return;
	buf_printf(conf, "%s = ", key);
	conf_add_quoted(conf, value);
	buf_putc(conf, '\n');
}

char *trial_setup(const struct trial *trial)
{
	struct buf conf = { 0 };

	buf_puts(&conf, "[lab]\nstate = .\nlisten = 127.0.0.1:0\n");
	add_key(&conf, "descriptions", trial->descriptions);
	buf_printf(&conf,
		   "[board qemu]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\nsandbox = " TRIAL_SANDBOX
		   "\nqemu.accel = tcg\nqemu.snapshot = off\nqemu.memory = %dM\nqemu.cpus = %" PRIu64 "\n",
		   TRIAL_MEMORY_MB, trial->cpus);
	add_key(&conf, "devices", trial->planted ? "/dev/planted" : NULL);
	if (trial->boot_seconds)
		buf_printf(&conf, "setup = slow-boot\nsetup-timeout = %us\n", trial->boot_seconds + 60);
	buf_puts(&conf, "[kernel demo]\narch = x86_64\n");
	add_key(&conf, "image", demo_kernel(ARCH_X86_64));
	add_key(&conf, "vmlinux", demo_vmlinux(ARCH_X86_64));
	add_key(&conf, "root", demo_root(ARCH_X86_64));
	add_key(&conf, "modules", trial->planted ? demo_module(ARCH_X86_64) : NULL);
	add_key(&conf, "cmdline", trial->cmdline);
	buf_printf(&conf,
		   "[campaign trial]\nkernels = demo\nboards = qemu\nrepro.share = 0\nduration = %" PRIu64
		   "s\nseed = %" PRIu64 "\n",
		   trial->duration_ms / 1000, trial->seed);
	add_key(&conf, "strategies-off", trial->strategies_off);
	if (trial->disable)
		buf_printf(&conf, "disable = %s\n", trial->disable);
	else if (!trial->planted)
		buf_puts(&conf, "disable = *$planted* *$PLANTED*\n");
	return buf_take(&conf);
}

static const char *write_file(struct trial_run *run, const char *name, const char *text, mode_t mode)
{
	const char *path = arena_printf(&run->arena, "%s/%s", run->dir, name);
	struct error err;

	bench_check(file_write(path, text, strlen(text), mode, &err), &err);
	return path;
}

struct trial_run *trial_start(struct trial *trial, const char *dir, struct cores cores)
{
	struct trial_run *run = xcalloc(1, sizeof(*run));
	SCOPED(freep) char *setup = trial_setup(trial);

	run->trial = trial;
	run->dir = arena_strdup(&run->arena, dir);
	run->out_path = write_file(run, "summary.json", "", 0644);
	run->log_path = write_file(run, "labfuzz.log", "", 0644);
	if (trial->boot_seconds)
		write_file(
			run, "slow-boot",
			arena_printf(
				&run->arena,
				"#!/bin/sh\nIFS=. read -r up _ </proc/uptime\n[ $up -ge %u ] || sleep $((%u - up))\n",
				trial->boot_seconds, trial->boot_seconds),
			0755);

	const char *conf = write_file(run, "lab.conf", setup, 0644);
	const char *const argv[] = { test_labfuzz_path(), "campaign", "run", "trial", "-c", conf, "--json", NULL };

	run->process = pinned_start(cores, argv, run->out_path, run->log_path);
	run->look_at_ms = clock_ms() + LOOK_EVERY_MS;
	run->deadline_ms = clock_ms() + trial->duration_ms + OVERTIME_MS;
	return run;
}

/* The kernel keeps the high-water mark, but only while the process lives. */
static void note_memory(struct trial_run *run)
{
	static const char label[] = "\nVmHWM:";
	SCOPED(freep) char *path = xasprintf("/proc/%d/status", process_id(run->process));
	SCOPED(buf_free) struct buf status = { 0 };
	struct error err;
	const char *line = file_read(path, MAX_STATUS_BYTES, &status, &err) ? strstr(buf_str(&status), label) : NULL;

	if (line)
		run->peak_bytes = MAX(run->peak_bytes, strtoull(line + strlen(label), NULL, 10) << 10);
}

/* A daemon that is starting or ending gives no status, and the campaign then just runs on. */
static bool has_had_enough(const struct trial_run *run)
{
	const char *const argv[] = { test_labfuzz_path(), "status", "--state", run->dir, "--json", NULL };
	SCOPED(buf_free) struct buf out = { 0 };
	struct error err;

	if (!process_run(argv, STATUS_TIMEOUT_MS, &out, NULL, &err))
		return false;
	json_auto_t *status = json_loads(buf_str(&out), 0, NULL);
	const json_t *summary = json_at(status, "campaigns.0");

	return summary && run->trial->is_enough(summary);
}

static void finish(struct trial_run *run)
{
	json_t *summary = json_load_file(run->out_path, 0, NULL);
	const char *state = json_string_value(json_object_get(summary, "state"));

	if (!state || (strcmp(state, "done") != 0 && !(run->stopped && strcmp(state, "stopped") == 0)))
		pinned_fail(run->log_path, arena_printf(&run->arena, "the campaign %s %s", state ? "ended as" : "gave",
							state ? state : "no summary"));
	if (!run->peak_bytes)
		bench_fail("/proc did not tell how much memory the daemon used");
	run->trial->result = json_pack("{s:o, s:I}", "summary", summary, "peak_bytes", (json_int_t)run->peak_bytes);
	process_close(run->process);
	arena_free(&run->arena);
	free(run);
}

bool trial_poll(struct trial_run *run)
{
	note_memory(run);
	if (process_wait(run->process, 0, NULL)) {
		finish(run);
		return true;
	}
	if (clock_ms() > run->deadline_ms)
		pinned_fail(run->log_path, "the campaign did not end in time");
	if (run->trial->is_enough && !run->stopped && clock_ms() >= run->look_at_ms) {
		run->stopped = has_had_enough(run);
		run->look_at_ms = clock_ms() + LOOK_EVERY_MS;
		if (run->stopped)
			kill(process_id(run->process), SIGTERM);
	}
	return false;
}

struct slot {
	struct trial *trial; /* NULL while it is free */
	struct trial_run *run;
};

static void take_slot(const char *results, struct slot *slot, unsigned number, struct trial *trial)
{
	SCOPED(freep) char *dir = results_workdir(results, trial->name);

	fprintf(stderr, "%s: running\n", trial->name);
	*slot = (struct slot){ trial, trial_start(trial, dir, (struct cores){ number * trial->cpus, trial->cpus }) };
}

static bool leaves_slot(const char *results, struct slot *slot)
{
	if (!slot->trial || !trial_poll(slot->run))
		return false;
	SCOPED(freep) char *setup = trial_setup(slot->trial);

	results_save(results, slot->trial->name, setup, slot->trial->result);
	slot->trial = NULL;
	return true;
}

void trials_run(const char *results, struct trial *trials, size_t count, unsigned at_once)
{
	SCOPED(freep) struct slot *slots = xcalloc(at_once, sizeof(*slots));
	size_t left = 0, next = 0;

	for (size_t i = 0; i < count; i++) {
		SCOPED(freep) char *setup = trial_setup(&trials[i]);

		trials[i].result = results_load(results, trials[i].name, setup);
		left += !trials[i].result;
	}
	for (; left; clock_sleep_ms(POLL_MS)) {
		for (unsigned i = 0; i < at_once; i++) {
			left -= leaves_slot(results, &slots[i]);
			while (next < count && trials[next].result)
				next++;
			if (!slots[i].trial && next < count)
				take_slot(results, &slots[i], i, &trials[next++]);
		}
	}
}

json_t *trial_corpus(const char *dir, int64_t date)
{
	SCOPED(freep) char *path = xasprintf("%s/lab.db", dir);
	json_t *programs = json_array();
	sqlite3_stmt *rows = NULL;
	sqlite3 *db;
	int step = SQLITE_ERROR;

	/* Both dates are cut to whole seconds, so one is added: no program counts before its time. */
	if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
	    sqlite3_prepare_v2(db, "SELECT added + 1, program FROM corpus ORDER BY id", -1, &rows, NULL) == SQLITE_OK)
		while ((step = sqlite3_step(rows)) == SQLITE_ROW)
			if (json_array_append_new(programs, json_pack("[I, s]", sqlite3_column_int64(rows, 0) - date,
								      sqlite3_column_text(rows, 1))) != 0)
				bench_fail("%s: program %zu is not text", path, json_array_size(programs));
	if (step != SQLITE_DONE)
		bench_fail("%s: %s", path, sqlite3_errmsg(db));
	sqlite3_finalize(rows);
	sqlite3_close(db);
	return programs;
}
