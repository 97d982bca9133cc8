#include "executor/runtime/guard.h"

#include "executor/runtime/raw.h"
#include "executor/runtime/sandbox.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#if defined(__x86_64__)
#define GUARD_ARCH AUDIT_ARCH_X86_64
#else
#define GUARD_ARCH AUDIT_ARCH_AARCH64
#endif

#define GUARD_ANY (-1)
#define GUARD_TYPE_BYTES 32
#define GUARD_ATTR_NODEV 4 /* of fsmount() */
#define GUARD_MOUNT_MOVES (MS_BIND | MS_MOVE | MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE)

/* What CAP_SYS_ADMIN would allow. The call fails with EPERM if the low half of that argument has that value. */
static const struct guard_ban {
	uint32_t number;
	int arg;
	uint32_t value;
} guard_bans[] = {
	/* An ioctl on any mount namespace yields a descriptor for the board's. */
	{ SYS_setns, GUARD_ANY, 0 },
	/* mount_setattr and open_tree_attr could bring to life the device nodes in an image. */
	{ 442, GUARD_ANY, 0 },
	{ 467, GUARD_ANY, 0 },
	{ SYS_swapon, GUARD_ANY, 0 },
	{ SYS_swapoff, GUARD_ANY, 0 },
	{ SYS_syslog, GUARD_ANY, 0 },
	{ SYS_ioctl, 1, 0x541d },     /* TIOCCONS takes the console */
	{ SYS_ioctl, 1, 0xc0045877 }, /* FIFREEZE leaves tasks that cannot be killed */
	{ SYS_ioctl, 1, 0x40042408 }, /* PERF_EVENT_IOC_SET_BPF runs a program in every task */
	{ SYS_bpf, 0, 17 },	      /* so do BPF_RAW_TRACEPOINT_OPEN */
	{ SYS_bpf, 0, 28 },	      /* and BPF_LINK_CREATE */
	{ SYS_bpf, 0, 13 },	      /* these three open the board's own programs, maps and links by id */
	{ SYS_bpf, 0, 14 },
	{ SYS_bpf, 0, 30 },
	{ SYS_madvise, 2, 100 }, /* MADV_HWPOISON and MADV_SOFT_OFFLINE take memory away for good */
	{ SYS_madvise, 2, 101 },
	{ 440, 3, 100 }, /* process_madvise */
	{ 440, 3, 101 },
};

/* The filter cannot read a name, so it accepts only pointers to these. Aligned, they share their high half. */
static char guard_types[128][GUARD_TYPE_BYTES] __attribute__((aligned(128 * GUARD_TYPE_BYTES)));

/* Others show the board's devices, firmware, settings or host, or open flash by its name. */
static bool guard_is_self_contained(const char *type)
{
	static const char *const types[] = { "tmpfs",  "ramfs", "overlay",   "fuse",	 "devpts",
					     "mqueue", "bpf",	"hugetlbfs", "ecryptfs", "autofs" };

	for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++)
		if (!strcmp(types[i], type))
			return true;
	return false;
}

/* A type that needs a block device gets none but the sandbox's. Two of them would take flash as well. */
void guard_list_mount_types(void)
{
	FILE *file = fopen("/proc/filesystems", "re");
	size_t count = 0;
	char line[64];

	while (file && count < sizeof(guard_types) / GUARD_TYPE_BYTES && fgets(line, sizeof(line), file)) {
		char *type = line + strcspn(line, "\t") + 1;

		type[strcspn(type, "\n")] = '\0';
		if (line[0] != '\t' ? guard_is_self_contained(type) : strcmp(type, "romfs") && strcmp(type, "cramfs"))
			snprintf(guard_types[count++], GUARD_TYPE_BYTES, "%.*s", GUARD_TYPE_BYTES - 1, type);
	}
	if (file)
		fclose(file);
}

const char *guard_mount_type(const char *type)
{
	if (!sandbox_is_root)
		return type;
	for (size_t i = 0; type && i < sizeof(guard_types) / GUARD_TYPE_BYTES && guard_types[i][0]; i++)
		if (!strncmp(guard_types[i], type, GUARD_TYPE_BYTES))
			return guard_types[i];
	return NULL;
}

static long guard_mount(long *args)
{
	if ((args[3] & MS_MGC_MSK) == MS_MGC_VAL)
		args[3] &= ~(long)MS_MGC_MSK;
	bool is_new = !(args[3] & (MS_REMOUNT | GUARD_MOUNT_MOVES));

	args[2] = is_new ? (long)guard_mount_type((const char *)args[2]) : 0;
	if (is_new || args[3] & MS_REMOUNT)
		args[3] |= MS_NODEV;
	return is_new && !args[2] ? -EPERM : 0;
}

long guard_call(long number, long *args)
{
	/* These families reach a hypervisor or a coprocessor from any network namespace, so they look absent. */
	if (number == SYS_socket && ((int)args[0] == AF_VSOCK || (int)args[0] == AF_QIPCRTR))
		return -EAFNOSUPPORT;
	if (!sandbox_is_root)
		return 0;
	for (const struct guard_ban *ban = guard_bans; ban < guard_bans + sizeof(guard_bans) / sizeof(*ban); ban++)
		if (ban->number == number && (ban->arg == GUARD_ANY || (uint32_t)args[ban->arg] == ban->value))
			return -EPERM;
	if (number == SYS_fsmount)
		args[2] |= GUARD_ATTR_NODEV;
	if (number == SYS_fsopen) {
		args[0] = (long)guard_mount_type((const char *)args[0]);
		return args[0] ? 0 : -EPERM;
	}
	return number == SYS_mount ? guard_mount(args) : 0;
}

struct guard_filter {
	struct sock_filter code[192];
	unsigned short len;
};

#define GUARD_LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define GUARD_LOAD_HALF(index, high) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, \
		 offsetof(struct seccomp_data, args) + 8 * (size_t)(index) + 4 * (size_t)(high))
#define GUARD_JUMP(test, value, yes, no) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, yes, no)
#define GUARD_ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define GUARD_DENY BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define GUARD_ADD(filter, number, ...) \
	guard_add(filter, number, (const struct sock_filter[]){ __VA_ARGS__ }, \
		  sizeof((const struct sock_filter[]){ __VA_ARGS__ }) / sizeof(struct sock_filter))

/* Adds code that only this call runs. It goes on with the next piece unless it gives a verdict. */
static void guard_add(struct guard_filter *filter, uint32_t number, const struct sock_filter *code, size_t len)
{
	filter->code[filter->len++] = (struct sock_filter)GUARD_LOAD(nr);
	filter->code[filter->len++] = (struct sock_filter)GUARD_JUMP(BPF_JEQ, number, 0, len);
	memcpy(&filter->code[filter->len], code, len * sizeof(*code));
	filter->len += len;
}

static void guard_add_type_check(struct guard_filter *filter, uint32_t number, int arg)
{
	uint64_t types = (uintptr_t)guard_types;

	GUARD_ADD(filter, number, GUARD_LOAD_HALF(arg, 1), GUARD_JUMP(BPF_JEQ, types >> 32, 0, 3),
		  GUARD_LOAD_HALF(arg, 0),
		  BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~(uint32_t)(sizeof(guard_types) - GUARD_TYPE_BYTES)),
		  GUARD_JUMP(BPF_JEQ, (uint32_t)types, 1, 0), GUARD_DENY);
}

bool guard_install_filter(void)
{
	/* On x86_64, the calls of the 32-bit ABIs have other numbers. */
	struct guard_filter filter = { { GUARD_LOAD(arch), GUARD_JUMP(BPF_JEQ, GUARD_ARCH, 0, 2), GUARD_LOAD(nr),
					 GUARD_JUMP(BPF_JSET, 0x40000000, 0, 1), GUARD_DENY },
				       5 };

	for (const struct guard_ban *ban = guard_bans; ban < guard_bans + sizeof(guard_bans) / sizeof(*ban); ban++) {
		if (ban->arg == GUARD_ANY)
			GUARD_ADD(&filter, ban->number, GUARD_DENY);
		else
			GUARD_ADD(&filter, ban->number, GUARD_LOAD_HALF(ban->arg, 0),
				  GUARD_JUMP(BPF_JEQ, ban->value, 0, 1), GUARD_DENY);
	}
	GUARD_ADD(&filter, SYS_fsmount, GUARD_LOAD_HALF(2, 0), GUARD_JUMP(BPF_JSET, GUARD_ATTR_NODEV, 1, 0),
		  GUARD_DENY);
	guard_add_type_check(&filter, SYS_fsopen, 0);
	/* Without a type it makes no new mount, and only a remount changes flags. */
	GUARD_ADD(&filter, SYS_mount, GUARD_LOAD_HALF(2, 0), GUARD_JUMP(BPF_JEQ, 0, 0, 6), GUARD_LOAD_HALF(2, 1),
		  GUARD_JUMP(BPF_JEQ, 0, 0, 4), GUARD_LOAD_HALF(3, 0), GUARD_JUMP(BPF_JSET, MS_REMOUNT, 0, 1),
		  GUARD_JUMP(BPF_JSET, MS_NODEV, 0, 1), GUARD_ALLOW);
	guard_add_type_check(&filter, SYS_mount, 2);
	GUARD_ADD(&filter, SYS_mount, GUARD_LOAD_HALF(3, 0), GUARD_JUMP(BPF_JSET, MS_NODEV, 1, 0), GUARD_DENY);
	filter.code[filter.len++] = (struct sock_filter)GUARD_ALLOW;
	return !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ filter.len, filter.code });
}
