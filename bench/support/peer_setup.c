#include "bench/support/peer_setup.h"

#include "base/file.h"
#include "bench/support/bench.h"
#include "bench/support/results.h"
#include "bench/support/trial.h"
#include "board-agents/ramroot.h"
#include "tests/support/demo.h"

#include <libgen.h>
#include <string.h>

#define MAX_EXECUTOR_BYTES (1U << 30)
#define GUEST_EXECUTOR "/syz-executor"
#define KEY_NAME "key"
/* As labfuzz boots its guests: a quiet console, and lock-up detectors that allow for emulation. */
#define PATIENT_CMDLINE "loglevel=6 watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120 no_timer_check"

/* No shell, as the serial port's node goes. */
static const char inittab[] = "::sysinit:/etc/rc\n::respawn:/etc/start-ssh\n::once:/etc/start-network\n";

/*
 * syzkaller's sandbox shows the guest's own /dev and /sys, so they are cut down to what labfuzz's sandbox has. Its
 * executor reaches the manager through a forwarded port, which the stock server refuses.
 */
static const char start_ssh[] = "#!/bin/sh\n"
				"for node in /dev/*; do\n"
				"	case ${node#/dev/} in\n"
				"	null|zero|full|random|urandom|ptmx|pts|shm|net|fuse|loop[0-9]*|raw-gadget) ;;\n"
				"	*) rm -r \"$node\" ;;\n"
				"	esac\n"
				"done\n"
				"mount -o remount,ro /sys\n"
				"exec dropbear -F -E -s -j -R -W 1048576 2>>/var/log/dropbear\n";

/* Time spent on these could not be credited: the replay cannot run them. */
static json_t *missing_pseudo_calls(const struct sys *sys)
{
	json_t *names = json_array();

	for (const struct syscall *call = sys->calls; call < sys->calls + sys->ncalls; call++)
		if (call->unrunnable && strstr(call->unrunnable, "has no pseudo-call"))
			json_array_append_new(names, json_string(call->name));
	return names;
}

/*
 * "-accel tcg" is QEMU's default, and naming it would make the manager stretch its timeouts tenfold. The manager wants
 * a disk image, so it gets one that no guest device is attached to. It adds restrict=on itself, and an executor that
 * is in the root needs no scp.
 */
static json_t *settings(const struct peer *peer)
{
	SCOPED(freep) char *cmdline = xasprintf(PATIENT_CMDLINE " %s", peer->cmdline);
	json_t *vm = json_pack("{s:i, s:i, s:i, s:s, s:s, s:s, s:s, s:s, s:b}", "count", 1, "cpu", 1, "mem",
			       TRIAL_MEMORY_MB, "qemu_args", "-nodefaults -no-user-config -M q35 -cpu qemu64,+rdrand",
			       "kernel", demo_kernel(ARCH_X86_64), "cmdline", cmdline, "network_device",
			       "virtio-net-pci,romfile=", "image_device",
			       "drive if=none,format=raw,readonly=on,file=", "snapshot", false);
	json_t *config =
		json_pack("{s:s, s:s, s:o, s:s, s:s, s:s, s:I, s:b, s:s, s:s, s:{s:b}, s:o}", "target", "linux/amd64",
			  "type", "qemu", "vm", vm, "image", "/dev/null", "rpc", "127.0.0.1:0", "sandbox",
			  TRIAL_SANDBOX, "procs", (json_int_t)peer->procs, "reproduce", false, "executor_bin_on_target",
			  GUEST_EXECUTOR, "execprog_bin_on_target", "/unused", "experimental", "cover_edges",
			  (int)peer->edges, "disable_syscalls", missing_pseudo_calls(peer->sys));

	if (!config)
		bench_fail("syzkaller's configuration cannot hold %s: it is not UTF-8", demo_kernel(ARCH_X86_64));
	return config;
}

char *peer_setup(const struct peer *peer)
{
	json_auto_t *config = settings(peer);
	SCOPED(freep) char *manager = xasprintf("%s/" PEER_MANAGER, peer->tree), *digest = results_digest(manager);
	size_t disabled = json_array_size(json_object_get(config, "disable_syscalls"));

	json_object_set_new(config, "disable_syscalls", json_integer((json_int_t)disabled));

	SCOPED(freep) char *text = json_dumps(config, JSON_SORT_KEYS);

	return xasprintf("syz-manager %s: %s\n", digest, text);
}

static void write_file(const char *dir, const char *name, const void *data, size_t len, mode_t mode)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", dir, name), *parent = xstrdup(path);
	struct error err;

	bench_check(file_make_dirs(dirname(parent), 0755, &err) && file_write(path, data, len, mode, &err), &err);
}

static void write_root(const struct peer *peer, const char *dir)
{
	SCOPED(freep) char *overlay = xasprintf("%s/overlay", dir), *path = xasprintf("%s/" PEER_EXECUTOR, peer->tree);
	const struct image image = { .root = demo_root(ARCH_X86_64), .overlay = overlay };
	SCOPED(buf_free) struct buf executor = { 0 }, root = { 0 };
	struct error err;
	SCOPED(key_freep) ssh_key login = key_load_or_make(dir, KEY_NAME, &err);
	SCOPED(key_freep) ssh_key host = login ? key_load_or_make(dir, "host-key", &err) : NULL;

	bench_check(host && file_read(path, MAX_EXECUTOR_BYTES, &executor, &err), &err);
	write_file(overlay, GUEST_EXECUTOR, executor.data, executor.len, 0755);
	write_file(overlay, "etc/inittab", inittab, strlen(inittab), 0644);
	write_file(overlay, "etc/start-ssh", start_ssh, strlen(start_ssh), 0755);
	bench_check(ramroot_build(&image, login, host, &root, &err), &err);
	write_file(dir, "root.cpio", root.data, root.len, 0644);
}

static void set_text(json_t *object, const char *key, char *text)
{
	if (json_object_set_new(object, key, json_string(text)) != 0)
		bench_fail("syzkaller's configuration cannot hold %s: it is not UTF-8", text);
	free(text);
}

char *peer_prepare(const struct peer *peer, const char *dir, unsigned http_port)
{
	json_auto_t *config = settings(peer);
	SCOPED(freep) char *vmlinux = xstrdup(demo_vmlinux(ARCH_X86_64));

	write_root(peer, dir);
	set_text(config, "http", xasprintf("127.0.0.1:%u", http_port));
	set_text(config, "workdir", xasprintf("%s/workdir", dir));
	set_text(config, "sshkey", xasprintf("%s/" KEY_NAME, dir));
	set_text(config, "kernel_obj", xstrdup(dirname(vmlinux)));
	/* The manager takes its seed programs from this folder, and here there are none. */
	set_text(config, "syzkaller", xstrdup(dir));
	set_text(json_object_get(config, "vm"), "initrd", xasprintf("%s/root.cpio", dir));

	SCOPED(freep) char *text = json_dumps(config, JSON_INDENT(1));

	write_file(dir, "manager.cfg", text, strlen(text), 0644);
	return xasprintf("%s/manager.cfg", dir);
}
