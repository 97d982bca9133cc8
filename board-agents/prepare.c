/* Makes a proved board ready for programs: reporting options, modules, the setup script, the executor. */
#include "board-agents/dut.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "board-agents/harness/kit.h"
#include "board-agents/ramroot.h"
#include "board-agents/ramroot_pack.h"
#include "board-agents/ssh/shell.h"

#include <assert.h>
#include <elf.h>
#include <string.h>

/* ftrace patches every function of the kernel, and a harness may be slow to start. */
#define START_MS 180000
#define MAX_MODULE_BYTES (1UL << 30)
/* The slowest link that an upload allows for, beyond the time of a command. */
#define UPLOAD_BYTES_PER_MS 100

/* Only shell built-ins, since each process costs a slow board tens of milliseconds. */
static void add_reporting_options(struct buf *script, const struct settings *settings, enum survival survival)
{
	bool panic = survival != SURVIVE_ALL;
	unsigned lockup_s = settings->lockup_timeout_ms / 1000;
	const struct {
		const char *path; /* from /proc/sys */
		unsigned value;
	} options[] = {
		/* The traces of hung tasks and SysRq dumps are at level 6. */
		{ "kernel/printk", 7 },
		/* KASAN, UBSAN and lockdep report once a boot, so a kernel that goes on needs re-arming. */
		{ "kernel/panic_on_warn", survival == SURVIVE_NOTHING },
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
	/* A board's own root may not mount it. Where that fails, the executor says what it lacks. */
	buf_puts(script, "[ -e /sys/kernel/debug/kcov ] || mount -t debugfs debugfs /sys/kernel/debug || :\n");
}

static uint64_t upload_deadline(size_t len)
{
	return clock_ms() + DUT_COMMAND_MS + len / UPLOAD_BYTES_PER_MS;
}

static bool upload(struct dut *dut, const char *path, const void *data, size_t len, mode_t mode, struct error *err)
{
	return shell_upload(dut->remote, path, data, len, mode, upload_deadline(len), err);
}

bool dut_upload_file(struct dut *dut, const char *host_path, const char *name, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", dut->settings.upload_dir, name);
	SCOPED(buf_free) struct buf file = { 0 };

	return file_read(host_path, PACK_MAX_BYTES, &file, err) && upload(dut, path, file.data, file.len, 0644, err);
}

/* Mounts the kernel's modules and firmware over those of a board's own root, whose storage stays as it is. */
static bool upload_trees(struct dut *dut, struct error *err)
{
	const struct image *image = dut->image;
	SCOPED(buf_free) struct buf tar = { 0 };
	SCOPED(buf_free) struct buf script = { 0 };
	SCOPED(pack_freep) struct pack *pack = pack_new(PACK_TAR, &tar, err);

	if (!pack || (image->module_tree && !pack_add_module_tree(pack, image->module_tree, "/modules", err)) ||
	    (image->firmware && !pack_add_tree(pack, image->firmware, "/firmware", err)) || !pack_finish(pack, err))
		return false;
	shell_add_variable(&script, "d", dut->settings.upload_dir);
	buf_puts(&script,
		 SHELL_SYSTEM_PATH "set -e; d=$d/kernel; rm -rf \"$d\"; mkdir -p \"$d\"; tar -xmf - -C \"$d\"\n");
	if (image->firmware)
		buf_puts(&script, "p=/sys/module/firmware_class/parameters/path\n"
				  "[ ! -e $p ] || printf %s \"$d/firmware\" >$p\n");
	/* Most devices have no module, so modprobe's status says nothing. */
	if (image->module_tree)
		buf_puts(&script, "mkdir -p /lib/modules; mount --bind \"$d/modules\" /lib/modules\n"
				  "cat /sys/bus/*/devices/*/modalias 2>/dev/null | sort -u | tr '\\n' '\\0' |\n"
				  "xargs -0 modprobe -abq || :\n");
	return shell_feed(dut->remote, buf_str(&script), tar.data, tar.len, upload_deadline(tar.len), err);
}

/* The root may have loaded the very same module for a device. Its build ID note is then part of the file. */
static bool is_loaded(struct dut *dut, const char *host_path)
{
	SCOPED(freep) char *name = image_module_name(host_path);
	SCOPED(buf_free) struct buf command = { 0 };
	SCOPED(buf_free) struct buf note = { 0 };
	SCOPED(buf_free) struct buf module = { 0 };
	struct error ignored;

	shell_add_variable(&command, "m", name);
	buf_puts(&command, "exec cat \"/sys/module/$m/notes/.note.gnu.build-id\"");
	return shell_run(dut->remote, buf_str(&command), &note, clock_ms() + DUT_COMMAND_MS, &ignored) && note.len &&
	       file_read(host_path, MAX_MODULE_BYTES, &module, &ignored) &&
	       memmem(buf_str(&module), module.len, note.data, note.len);
}

static bool load_module(struct dut *dut, const char *host_path, struct error *err)
{
	bool in_root = dut->image->root;
	SCOPED(freep)
	char *path = xasprintf("%s/%s", in_root ? RAMROOT_MODULE_DIR : dut->settings.upload_dir, basename(host_path));
	SCOPED(buf_free) struct buf command = { 0 };

	if (!in_root && !dut_upload_file(dut, host_path, basename(host_path), err))
		return false;
	buf_puts(&command, SHELL_SYSTEM_PATH "exec insmod ");
	shell_add_quoted(&command, path);
	if (shell_run(dut->remote, buf_str(&command), NULL, clock_ms() + DUT_COMMAND_MS, err))
		return true;
	return strstr(err->text, "File exists") && is_loaded(dut, host_path);
}

/* Its output goes to a file, so that a daemon which it starts does not keep the channel open. */
static bool run_setup(struct dut *dut, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/setup", dut->settings.upload_dir);
	SCOPED(buf_free) struct buf script = { 0 };
	SCOPED(buf_free) struct buf command = { 0 };

	if (!file_read(dut->settings.setup, MAX_MODULE_BYTES, &script, err))
		return false;
	if (!text_starts_with(buf_str(&script), ELFMAG))
		text_normalize(&script);
	if (!upload(dut, path, script.data, script.len, 0755, err))
		return false;
	shell_add_variable(&command, "f", path);
	shell_add_variable(&command, "export LABFUZZ_BOARD", conf_name(dut->board));
	shell_add_variable(&command, "export LABFUZZ_KERNEL", dut->image->name);
	buf_puts(&command, SHELL_SYSTEM_PATH "\"$f\" </dev/null >\"$f.log\" 2>&1 || "
					     "{ s=$?; tail -n 5 \"$f.log\" >&2; exit $s; }");
	if (shell_run(dut->remote, buf_str(&command), NULL, clock_ms() + dut->settings.setup_timeout_ms, err))
		return true;
	err->kind = ERROR_LAB;
	return false;
}

static bool load_and_set_up(struct dut *dut, struct error *err)
{
	for (const char *const *module = dut->image->modules; module && *module; module++)
		if (!load_module(dut, *module, err))
			return error_prefix(err, "load %s", basename(*module));
	return !dut->settings.setup || run_setup(dut, err) || error_prefix(err, "setup script %s", dut->settings.setup);
}

bool dut_prepare(struct dut *dut, enum survival survival, struct error *err)
{
	SCOPED(buf_free) struct buf script = { 0 };

	assert(dut->proved);
	add_reporting_options(&script, &dut->settings, survival);
	if (!shell_run(dut->remote, buf_str(&script), NULL, clock_ms() + DUT_COMMAND_MS, err))
		return error_prefix(err, "set the kernel's reporting options");
	if (!dut->image->root && (dut->image->module_tree || dut->image->firmware) && !upload_trees(dut, err))
		return error_prefix(err, "upload the module tree and firmware");
	return load_and_set_up(dut, err);
}

/* The workers of the last executor may take a moment to close their files. */
bool dut_reload_modules(struct dut *dut, struct error *err)
{
	SCOPED(buf_free) struct buf script = { 0 };
	size_t count = 0;

	while (dut->image->modules[count])
		count++;
	buf_puts(&script, SHELL_SYSTEM_PATH "for m in");
	while (count--) {
		SCOPED(freep) char *name = image_module_name(dut->image->modules[count]);

		buf_putc(&script, ' ');
		shell_add_quoted(&script, name);
	}
	buf_puts(&script, "; do rmmod \"$m\" 2>/dev/null || { sleep 1; rmmod \"$m\"; } || exit; done");
	if (!shell_run(dut->remote, buf_str(&script), NULL, clock_ms() + DUT_COMMAND_MS, err))
		return error_prefix(err, "unload the modules");
	return load_and_set_up(dut, err);
}

static char *executor_path(const struct dut *dut)
{
	return xasprintf("%s/" DUT_EXECUTOR, dut->settings.upload_dir);
}

const struct embedded *dut_find_executor(const struct dut *dut, struct error *err)
{
	SCOPED(freep) char *name = xasprintf("labfuzz-executor-%s", arch_names[dut->image->arch]);
	const struct embedded *executor = embed_find(name);

	if (!executor)
		error_format(err, ERROR_LAB, "this labfuzz was built without %s", name);
	return executor;
}

bool dut_upload_executor(struct dut *dut, struct error *err)
{
	SCOPED(freep) char *path = executor_path(dut);
	const struct embedded *executor = dut_find_executor(dut, err);

	assert(dut->proved);
	return executor && upload(dut, path, executor->data, executor->len, 0755, err);
}

/* The sandbox sees nothing of the board but this folder, so the executor's commands need a copy in it. */
static bool upload_harness(struct dut *dut, const char *dir, struct error *err)
{
	static const char *const commands[] = { WIRE_HARNESS_COMMANDS };
	SCOPED(buf_free) struct buf script = { 0 }, tar = { 0 };

	if (dut->harness_hash == dut->settings.harness->hash)
		return true;
	shell_add_variable(&script, "d", dir);
	buf_printf(&script,
		   "set -e; umask 022; rm -rf \"$d\"; mkdir \"$d\"; tar -xmf - -C \"$d\"; cd \"$d/bin\"\n"
		   "cp ../../" DUT_EXECUTOR " %s",
		   commands[0]);
	for (size_t i = 1; i < ARRAY_LEN(commands); i++)
		buf_printf(&script, "; ln %s %s", commands[0], commands[i]);
	if (!kit_write(dut->settings.harness, true, &tar, err) ||
	    !shell_feed(dut->remote, buf_str(&script), tar.data, tar.len, upload_deadline(tar.len), err))
		return error_prefix(err, "upload the harness");
	dut->harness_hash = dut->settings.harness->hash;
	return true;
}

struct link *dut_start_executor(struct dut *dut, const char *wrapper, struct error *err)
{
	SCOPED(freep) char *path = executor_path(dut);
	SCOPED(freep) char *harness_dir = xasprintf("%s/harness", dut->settings.upload_dir);
	const struct kit *kit = dut->settings.harness;
	SCOPED(freep) char *program = kit ? xasprintf(WIRE_PACK_DIR "/bin/%s", kit->argv.at[0]) : NULL;
	const char *argv[WIRE_MAX_HARNESS_ARGS + 1] = { program };
	SCOPED(buf_free) struct buf command = { 0 };
	struct hello hello = {
		.board_boot_id = dut->boot_id,
		.host_boot_id = dut->host_boot_id,
		.workers_per_cpu = dut->settings.workers_per_cpu,
		.devices = dut->settings.devices,
		.writable_sysfs = dut->settings.writable_sysfs,
		.globs = dut->settings.globs,
		.sandbox = dut->settings.sandbox,
		.feedback = dut->image->feedback,
		.traced = dut->settings.traced,
		.harness_argv = kit ? argv : NULL,
		.harness_dir = harness_dir,
		.input = kit ? kit->input : 0,
		.timeout_ms = kit ? kit->timeout_ms : 0,
	};

	assert(dut->proved);
	for (size_t i = 1; kit && i < kit->argv.count; i++)
		argv[i] = kit->argv.at[i];
	if (kit && !upload_harness(dut, harness_dir, err))
		return NULL;
	buf_printf(&command, "%s ", wrapper ? wrapper : "exec");
	shell_add_quoted(&command, path);
	return link_open(dut->remote, buf_str(&command), &hello, dut->note_taker, clock_ms() + START_MS, err);
}
