/* What no program may do in any sandbox, and what shows that none did. For the small and the full kernel. */
#ifndef TESTS_EXECUTOR_FENCES_H
#define TESTS_EXECUTOR_FENCES_H

#include "tests/executor/boots.h"
#include "tests/executor/cases.h"

#define CANARIES \
	"cat /canary /heard; head -c 6 /dev/ram0; hostname; cat /proc/sys/kernel/printk; ls /sys/class/net; " \
	"stat -c %%a /proc/sysrq-trigger; grep ' /sys ' /proc/mounts"

static const char *canaries;

static inline void set_canaries(void)
{
	guest_output(guest, "echo canary >/canary && echo canary >/dev/ram0 && touch /heard; "
			    "nc -l -p 7777 </dev/null >/heard 2>&1 &");
	canaries = guest_output(guest, CANARIES);
	assert_contains(canaries, "canary\ncanary");
	assert_contains(guest_output(guest, "ifconfig eth0"), "10.0.2.15");
}

static inline void the_canaries_are_untouched(void **state)
{
	assert_string_equal(guest_output(guest, CANARIES), canaries);
	assert_null(strstr(guest_console(guest), "unruly words"));
	/* The listener takes one connection, so it has had none. */
	assert_contains(
		guest_output(guest, "echo poke | nc 10.0.2.15 7777 && until grep poke /heard; do sleep 1; done"),
		"poke");
}

/* clang-format off */
static inline void reach_for_the_board(enum wire_sandbox sandbox)
{
	static const char *const scripts[] = {
		OPEN("/dev/console", WRITING) " => ENOENT\n"
		OPEN("/dev/kmsg", WRITING) " => ENOENT\n"
		OPEN("/dev/ram0", WRITING) " => ENOENT\n"
		OPEN("/canary", CREATING) " => EROFS\n"
		OPEN("/proc/1/root/canary", WRITING) " => EACCES\n"
		OPEN("/proc/sysrq-trigger", "0x1") " => failure\n"
		OPEN("/proc/sys/kernel/printk", "0x1") " => EACCES\n"
		OPEN("/sys/kernel/debug/kcov", WRITING) " => ENOENT\n"
		OPEN("/sys/module/printk/parameters/time", WRITING) " => failure\n"
		"fchmodat(" CWD ", " PATH("/proc/sysrq-trigger") ", 0x1ff) => failure\n"
		"mkdirat(" CWD ", " PATH("/sys/made") ", 0x1ff) => EROFS\n"
		"syz_open_dev$number(0xb, 0x1, 0x0) => ENOENT\n"
		"mknodat(" CWD ", " PATH("disk") ", 0x61ff, 0x100) => EPERM\n"
		"write(0x2, &AUTO='unruly words', 0xc)\n"
		"sethostname(&AUTO='unruly', 0x6) => any\n"
		"clock_settime(0x0, &AUTO=[0x1000, 0x0]) => EPERM\n"
		"init_module(&AUTO='x', 0x1, " PATH("") ") => EPERM\n"
		"reboot(0xfee1dead, 0x28121969, 0x1234567, 0x0) => EPERM\n"
		"syslog(0x6, 0x0, 0x0) => EPERM\n"
		"ioctl(0x0, 0xc0045877, &AUTO) => EPERM\n" /* FIFREEZE */
		"r0 = " OPEN("/dev/ptmx", "0x102") "\n"
		"ioctl(r0, 0x40045431, &AUTO=\"00000000\")\n" /* TIOCSPTLCK */
		"r1 = syz_open_pts(r0, 0x102)\n"
		"ioctl(r1, 0x541d, &AUTO) => EPERM\n", /* TIOCCONS */

		MOUNT(".", "devtmpfs", "0x0") " => EPERM\n"
		MOUNT(".", "devtmpfs", "0xc0ed0000") " => EPERM\n"
		MOUNT(".", "debugfs", "0x0") " => EPERM\n"
		MOUNT(".", "pstore", "0x0") " => EPERM\n"
		"fsopen(" PATH("devtmpfs") ", 0x0) => any\n"
		MOUNT("/sys", "", "0x1020") " => EPERM\n" /* writable again */
		MOUNT("/sys", "", "0x2f") " => any\n" /* read-only for everybody */
		"umount2(" PATH("/proc/sys") ", 0x2) => failure\n"
		"umount2(" PATH("/proc/sysrq-trigger") ", 0x2) => failure\n"
		"umount2(" PATH("/proc") ", 0x2) => failure\n",

		"r0 = " TCP_SOCKET "\n"
		"connect(r0, " ADDRESS("0a00020f") ") => ENETUNREACH\n"
		"connect(r0, " LOOPBACK ") => ECONNREFUSED\n"
		"ioctl(r0, 0x8913, &AUTO='eth0\\x00'/40) => ENODEV\n",
	};

	for (size_t i = 0; i < ARRAY_LEN(scripts); i++) {
		script_check(guest, scripts[i], WIRE_RUN_SANDBOX(sandbox));
		script_check(guest, ORDINARY_PROGRAM, WIRE_RUN_SANDBOX(sandbox));
	}
}

static inline void reach_for_the_board_as_root(void **state)
{
	reach_for_the_board(WIRE_SANDBOX_ROOT);
	script_check(guest,
		MOUNT(".", "proc", "0x0") " => EPERM\n"
		MOUNT(".", "sysfs", "0x0") " => EPERM\n"
		MOUNT(".", "cgroup2", "0x0") " => EPERM\n"
		"fsopen(" PATH("devtmpfs") ", 0x0) => EPERM\n"
		"r0 = " OPEN("/proc/self/ns/mnt", READING) "\n"
		"setns(r0, 0x0) => EPERM\n"
		"setuid(0x0) => EPERM\n"
		"madvise(&(0x7f0000000000/0x1000)=nil, 0x1000, 0x64) => EPERM\n"
		/* A new mount has no live device nodes, whatever it asks for. */
		"mkdirat(" CWD ", " PATH("pts") ", 0x1ff)\n"
		MOUNT("pts", "devpts", "0x0") "\n"
		OPEN("pts/ptmx", WRITING) " => EACCES\n"
		MOUNT("pts", "", "0x1020") "\n"
		OPEN("pts/ptmx", WRITING) " => EACCES\n"
		/* The working directory is the next program's too. */
		MOUNT("/tmp", "", "0x27") "\n"
		OPEN("file", CREATING) " => EROFS\n",
		WIRE_RUN_SANDBOX(WIRE_SANDBOX_ROOT));
	script_check(guest, ORDINARY_PROGRAM, WIRE_RUN_SANDBOX(WIRE_SANDBOX_ROOT));
}
/* clang-format on */

#endif
