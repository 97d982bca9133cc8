/* The numbers here are the same on x86_64 and arm64. */
#include "prog/harm.h"

#include <linux/fanotify.h>
#include <linux/fs.h>
#include <linux/kd.h>
#include <linux/nvme_ioctl.h>
#include <linux/ptrace.h>
#include <linux/reboot.h>
#include <linux/sched.h>
#include <linux/sed-opal.h>
#include <linux/serial.h>
#include <linux/suspend_ioctls.h>
#include <linux/tiocl.h>
#include <linux/uinput.h>
#include <linux/vt.h>
#include <linux/watchdog.h>
#include <mtd/mtd-abi.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Older headers lack these. ext4, XFS, F2FS and others share the first. */
#define FS_SHUTDOWN _IOR('X', 125, uint32_t)
#define EXT4_RESIZE _IOW('f', 16, uint64_t)
#define F2FS_RESIZE _IOW(0xf5, 16, uint64_t)
#define MADVISE_SOFT_OFFLINE 101

enum { SYSLOG_READ = 2, SYSLOG_READ_CLEAR = 4, SYSLOG_CLEAR, SYSLOG_OFF, SYSLOG_ON, SYSLOG_LEVEL, SYSLOG_UNREAD };

#define VALUES(...) .values = (const uint32_t[]){ __VA_ARGS__ }, .nvalues = sizeof((uint32_t[]){ __VA_ARGS__ }) / 4
#define IS(index, ...) \
	{ \
		.kind = HARM_NUMBER, .arg = (index), VALUES(__VA_ARGS__) \
	}
#define HAS(index, bits, value) \
	{ \
		.kind = HARM_NUMBER, .arg = (index), .mask = (bits), VALUES(value) \
	}
#define FIELD_IS(index, at, ...) \
	{ \
		.kind = HARM_FIELD, .arg = (index), .offset = (at), VALUES(__VA_ARGS__) \
	}
#define NAMES(index, list) \
	{ \
		.kind = HARM_TEXT, .arg = (index), .patterns = (list) \
	}

/* Matched with a slash in front of a relative path, since its folder may be any. */
static const char *const harmful_paths[] = {
	/* The console, and what could forge or swallow a report. */
	"*/dev/console", "*/dev/kmsg", "*/dev/ttyprintk", "*/proc/kmsg", "*/sys/kernel/printk*", "*/module/printk/*",
	"*/sys/fs/pstore/*", "*/class/tty/*/console", "*/tty/tty*/console",
	/* Opening a watchdog starts it. */
	"*/dev/watchdog*",
	/* Sleep, reset, and the kernel's own detectors. */
	"*/dev/snapshot", "*/sys/power/*", "*/sysrq-trigger", "*/sys/kernel/sysrq", "*/sys/kernel/panic*",
	"*/sys/kernel/*watchdog*", "*/sys/kernel/hung_task*", "*/sys/kernel/*lockup*", "*/sys/kernel/reboot/*",
	"*/provoke-crash/*", "*/system/cpu/*/online", "*/system/memory/*/online", "*/system/memory/*/state",
	/* Programs that the kernel starts outside every sandbox. */
	"*/sys/kernel/core_pattern", "*/sys/kernel/modprobe", "*/sys/kernel/hotplug", "*/sys/kernel/uevent_helper",
	/* The link, or the bus that it hangs on. */
	"*/dev/rfkill", "*/rfkill*/soft", "*/rfkill*/state", "*/sys/*/unbind", "*/sys/*/remove", "*/sys/*/reset",
	"*/sys/*/authorized",
	/* Raw memory and firmware. */
	"*/dev/mem", "*/dev/kmem", "*/dev/port", "*/dev/nvram", "*/sys/firmware/efi/*", "*/sys/*/nvmem",
	"*/sys/*/eeprom", NULL
};

/* Each mount of these shows the board's one instance: all its device nodes, its firmware variables, its records. */
static const char *const shared_file_systems[] = { "/devtmpfs", "/efivarfs", "/pstore", NULL };

static const char *const every_path[] = { "/*", NULL };

const struct harm_rule harm_rules[] = {
	/* Whatever writes to a frozen file system hangs; one that is shut down fails everything. */
	{ "ioctl", IS(1, FIFREEZE), .cure = FITHAW },
	{ "ioctl", IS(1, FS_SHUTDOWN, EXT4_RESIZE, F2FS_RESIZE), .cure = FIONCLEX },
	/* These stop all tasks, or the board. */
	{ "ioctl",
	  IS(1, SNAPSHOT_FREEZE, SNAPSHOT_CREATE_IMAGE, SNAPSHOT_ATOMIC_RESTORE, SNAPSHOT_S2RAM, SNAPSHOT_POWER_OFF),
	  .cure = FIONCLEX },
	/* These move or hang up the console, or set up its port anew. */
	{ "ioctl", IS(1, TIOCCONS, TIOCVHANGUP, TIOCSSERIAL, TIOCSERCONFIG, TIOCSRS485, TIOCSISO7816, VT_LOCKSWITCH),
	  .cure = FIONCLEX },
	{ "ioctl", { HARM_FIELD, 2, .mask = 0xff, VALUES(TIOCL_SETKMSGREDIRECT) }, IS(1, TIOCLINUX), .cure = 0 },
	{ "ioctl", IS(2, KD_GRAPHICS), IS(1, KDSETMODE), .cure = KD_TEXT },
	{ "ioctl", IS(1, WDIOC_SETOPTIONS, WDIOC_SETTIMEOUT, WDIOC_SETPRETIMEOUT, WDIOC_KEEPALIVE), .cure = FIONCLEX },
	/* No reset undoes these. */
	{ "ioctl", IS(1, OTPSELECT, OTPLOCK, MEMSETBADBLOCK, NVME_IOCTL_ADMIN_CMD, NVME_IOCTL_ADMIN64_CMD),
	  .cure = FIONCLEX },
	{ "ioctl", IS(1, IOC_OPAL_TAKE_OWNERSHIP, IOC_OPAL_ACTIVATE_LSP, IOC_OPAL_SET_PW, IOC_OPAL_LOCK_UNLOCK),
	  .cure = FIONCLEX },
	/* The kernel acts on a made-up keyboard's SysRq, Ctrl-Alt-Del and radio keys. */
	{ "ioctl", IS(2, KEY_LEFTALT, KEY_RIGHTALT, KEY_SYSRQ, KEY_POWER, KEY_SLEEP, KEY_WLAN, KEY_RFKILL),
	  IS(1, UI_SET_KEYBIT), .cure = KEY_A },

	{ "syslog", IS(0, SYSLOG_READ, SYSLOG_READ_CLEAR, SYSLOG_CLEAR, SYSLOG_OFF, SYSLOG_ON, SYSLOG_LEVEL),
	  .cure = SYSLOG_UNREAD },
	{ "reboot", IS(0, LINUX_REBOOT_MAGIC1), .cure = 0 },

	/* The page is lost until the next boot, and whoever shares it is killed. */
	{ "madvise", IS(2, MADV_HWPOISON, MADVISE_SOFT_OFFLINE), .cure = MADV_NORMAL },
	{ "process_madvise", IS(3, MADV_HWPOISON, MADVISE_SOFT_OFFLINE), .cure = MADV_NORMAL },
	/* The board's own memory would go to a file that programs overwrite. */
	{ "swapon", .test = NAMES(0, every_path) },
	{ "swapoff", .test = NAMES(0, every_path) },

	/* A real-time task that spins starves the SSH server, and ends in a false stall report. */
	{ "sched_setscheduler",
	  { HARM_NUMBER, 1, .mask = ~SCHED_RESET_ON_FORK, VALUES(SCHED_FIFO, SCHED_RR) },
	  .cure = SCHED_BATCH },
	{ "sched_setattr", .test = FIELD_IS(1, 4, SCHED_FIFO, SCHED_RR, SCHED_DEADLINE) },
	/* Every task that touches the file would wait for an answer that never comes. */
	{ "fanotify_mark", HAS(2, FAN_OPEN_PERM, FAN_OPEN_PERM), .cure = 0 },
	{ "fanotify_mark", HAS(2, FAN_ACCESS_PERM, FAN_ACCESS_PERM), .cure = 0 },
	{ "fanotify_mark", HAS(2, FAN_OPEN_EXEC_PERM, FAN_OPEN_EXEC_PERM), .cure = 0 },
	/* The worker would stop at its next signal, for a parent that does not know it is a tracer. */
	{ "ptrace", IS(0, PTRACE_TRACEME), .cure = PTRACE_DETACH },

	/* A node for any device. Number 0 is overlayfs's whiteout, which renameat2 can make instead. */
	{ "mknod", HAS(1, S_IFMT, S_IFBLK), .cure = S_IFIFO },
	{ "mknod", HAS(1, S_IFMT, S_IFCHR), .cure = S_IFIFO },
	{ "mknodat", HAS(2, S_IFMT, S_IFBLK), .cure = S_IFIFO },
	{ "mknodat", HAS(2, S_IFMT, S_IFCHR), .cure = S_IFIFO },
	{ "mount", .test = NAMES(2, shared_file_systems) },
	{ "fsopen", .test = NAMES(0, shared_file_systems) },
	{ "syz_mount_image", .test = NAMES(0, shared_file_systems) },

	{ "open", .test = NAMES(0, harmful_paths) },
	{ "creat", .test = NAMES(0, harmful_paths) },
	{ "openat", .test = NAMES(1, harmful_paths) },
	{ "openat2", .test = NAMES(1, harmful_paths) },
	{ "syz_open_dev", .test = NAMES(0, harmful_paths) },
};

const size_t harm_rule_count = ARRAY_LEN(harm_rules);
