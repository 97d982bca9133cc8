/* Makes a proved board ready for programs: reporting options, modules, the executor. */
#include "board-agents/dut.h"

#include "base/clock.h"
#include "base/embed.h"
#include "base/file.h"
#include "board-agents/ramroot.h"
#include "board-agents/ssh/shell.h"

#include <assert.h>
#include <string.h>

#define MAX_MODULE_BYTES (1UL << 30)
/* The slowest link that an upload allows for, beyond the time of a command. */
#define UPLOAD_BYTES_PER_MS 100

/* Only shell built-ins, since each process costs a slow board tens of milliseconds. */
static void add_reporting_options(struct buf *script, const struct settings *settings, bool panic)
{
	unsigned lockup_s = settings->lockup_timeout_ms / 1000;
	const struct {
		const char *path; /* from /proc/sys */
		unsigned value;
	} options[] = {
		/* The traces of hung tasks and SysRq dumps are at level 6. */
		{ "kernel/printk", 7 },
		/* KASAN, UBSAN and lockdep report once a boot, so a kernel that went on would be blind. */
		{ "kernel/panic_on_warn", panic },
		{ "kernel/panic_on_oops", panic },
		{ "kernel/softlockup_panic", panic },
		{ "kernel/hardlockup_panic", panic },
		{ "kernel/hung_task_panic", panic },
		{ "kernel/panic_on_rcu_stall", panic },
		/* Stay halted: the agent decides when the board restarts. */
		{ "kernel/panic", 0 },
		{ "kernel/watchdog_thresh", lockup_s / 2 },
		{ "kernel/hung_task_timeout_secs", settings->hung_task_timeout_ms / 1000 },
		{ "kernel/hung_task_check_interval_secs", 5 },
		/* Later than the soft lock-up detector, so that one bug has one title. */
		{ "/sys/module/rcupdate/parameters/rcu_cpu_stall_timeout", lockup_s + lockup_s / 2 },
		/* A busy board takes longer than the default 10 s to tear down a network namespace. */
		{ "net/core/netdev_unregister_timeout_secs", 140 },
		{ "kernel/sysrq", 1 },
		{ "kernel/kptr_restrict", 0 },
		/* Programs fault and run out of memory all the time. */
		{ "debug/exception-trace", 0 },
		{ "kernel/print-fatal-signals", 0 },
		{ "vm/oom_dump_tasks", 0 },
		{ "vm/panic_on_oom", 0 },
	};

	/* A kernel without a detector has no file for it. */
	buf_puts(script, "set -e; cd /proc/sys; put() { [ ! -e $1 ] || echo $2 >$1 || "
			 "{ echo \"cannot set $1\" >&2; exit 1; }; }\n");
	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		buf_printf(script, "put %s %u\n", options[i].path, options[i].value);
}

static bool upload(struct dut *dut, const char *path, const void *data, size_t len, mode_t mode, struct error *err)
{
	uint64_t deadline_ms = clock_ms() + DUT_COMMAND_MS + len / UPLOAD_BYTES_PER_MS;

	return shell_upload(dut->remote, path, data, len, mode, deadline_ms, err);
}

static bool load_module(struct dut *dut, const char *host_path, struct error *err)
{
	bool in_root = dut->image->root;
	SCOPED(freep)
	char *path = xasprintf("%s/%s", in_root ? RAMROOT_MODULE_DIR : dut->settings.upload_dir, basename(host_path));
	SCOPED(buf_free) struct buf module = { 0 };
	SCOPED(buf_free) struct buf command = { 0 };

	if (!in_root && (!file_read(host_path, MAX_MODULE_BYTES, &module, err) ||
			 !upload(dut, path, module.data, module.len, 0644, err)))
		return false;
	buf_puts(&command, "PATH=$PATH:/sbin:/usr/sbin; exec insmod ");
	shell_add_quoted(&command, path);
	return shell_run(dut->remote, buf_str(&command), NULL, clock_ms() + DUT_COMMAND_MS, err);
}

bool dut_prepare(struct dut *dut, bool panic_on_reports, struct error *err)
{
	SCOPED(buf_free) struct buf script = { 0 };

	assert(dut->proved);
	add_reporting_options(&script, &dut->settings, panic_on_reports);
	if (!shell_run(dut->remote, buf_str(&script), NULL, clock_ms() + DUT_COMMAND_MS, err))
		return error_prefix(err, "set the kernel's reporting options");
	for (const char *const *module = dut->image->modules; module && *module; module++)
		if (!load_module(dut, *module, err))
			return error_prefix(err, "load %s", basename(*module));
	return true;
}

static char *executor_path(const struct dut *dut)
{
	return xasprintf("%s/labfuzz-executor", dut->settings.upload_dir);
}

bool dut_upload_executor(struct dut *dut, struct error *err)
{
	SCOPED(freep) char *name = xasprintf("labfuzz-executor-%s", arch_names[dut->image->arch]);
	SCOPED(freep) char *path = executor_path(dut);
	const struct embedded *executor = embed_find(name);

	assert(dut->proved);
	if (!executor)
		return error_set(err, ERROR_LAB, "this labfuzz was built without %s", name);
	return upload(dut, path, executor->data, executor->len, 0755, err);
}

struct link *dut_start_executor(struct dut *dut, const char *wrapper, struct error *err)
{
	SCOPED(freep) char *path = executor_path(dut);
	SCOPED(buf_free) struct buf command = { 0 };
	struct hello hello = {
		.board_boot_id = dut->boot_id,
		.host_boot_id = dut->host_boot_id,
		.workers_per_cpu = dut->settings.workers_per_cpu,
		.devices = dut->settings.devices,
	};

	assert(dut->proved);
	buf_printf(&command, "%s ", wrapper ? wrapper : "exec");
	shell_add_quoted(&command, path);
	return link_open(dut->remote, buf_str(&command), &hello, clock_ms() + DUT_COMMAND_MS, err);
}
