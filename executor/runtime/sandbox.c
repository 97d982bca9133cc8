#include "executor/runtime/sandbox.h"

#include "executor/runtime/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/keyctl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define CAP_BIT(cap) (1ULL << (cap))
#define NETWORK_CAPS (CAP_BIT(CAP_NET_ADMIN) | CAP_BIT(CAP_NET_RAW) | CAP_BIT(CAP_NET_BIND_SERVICE))
/* Held in a user namespace, these reach only what that namespace owns. */
#define NAMESPACE_CAPS \
	(CAP_BIT(CAP_CHOWN) | CAP_BIT(CAP_DAC_OVERRIDE) | CAP_BIT(CAP_DAC_READ_SEARCH) | CAP_BIT(CAP_FOWNER) | \
	 CAP_BIT(CAP_FSETID) | CAP_BIT(CAP_SETGID) | CAP_BIT(CAP_SETUID) | CAP_BIT(CAP_SETPCAP) | \
	 CAP_BIT(CAP_SETFCAP) | CAP_BIT(CAP_SYS_CHROOT) | CAP_BIT(CAP_SYS_ADMIN))
/* Numbers 38 and 39 are CAP_PERFMON and CAP_BPF, which older kernels ignore. */
#define ROOT_CAPS \
	(NETWORK_CAPS | CAP_BIT(CAP_NET_BROADCAST) | CAP_BIT(CAP_SYS_ADMIN) | CAP_BIT(CAP_SYS_CHROOT) | \
	 CAP_BIT(CAP_IPC_OWNER) | CAP_BIT(CAP_LEASE) | CAP_BIT(CAP_SETPCAP) | CAP_BIT(38) | CAP_BIT(39))
/* With these, only the lock on the mounts keeps /proc and /sys as they are. */
#define ROOT_FILE_CAPS \
	(CAP_BIT(CAP_CHOWN) | CAP_BIT(CAP_DAC_OVERRIDE) | CAP_BIT(CAP_FOWNER) | CAP_BIT(CAP_FSETID) | \
	 CAP_BIT(CAP_SETFCAP))
/* For all sandboxes together. RLIMIT_NPROC does not bind a task with CAP_SYS_ADMIN. */
#define SANDBOX_ALL_TASKS "768"

unsigned sandbox_index;
bool sandbox_is_root;

bool sandbox_fail(struct sandbox *box, const char *what, const char *path)
{
	snprintf(box->error, sizeof(box->error), "cannot %s %s: %s", what, path, strerror(errno));
	return false;
}

bool sandbox_write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	bool written = write(fd, text, strlen(text)) >= 0;
	int error = errno;
	close(fd);
	errno = error;
	return written;
}

static unsigned long long sandbox_memory_bytes(void)
{
	struct sysinfo info = { 0 };

	sysinfo(&info);
	return (unsigned long long)info.totalram * info.mem_unit / 2;
}

static bool make_memory_cgroup(struct sandbox *box, const char *type, const char *options, const char *limit_file)
{
	char top[64], path[128], limit[32];

	snprintf(top, sizeof(top), "/dev/.labfuzz-%s", type);
	mkdir(top, 0700);
	snprintf(path, sizeof(path), "%s/cgroup.procs", top);
	if (access(path, F_OK) && mount("none", top, type, 0, options))
		return false;
	snprintf(path, sizeof(path), "%s/cgroup.subtree_control", top);
	if (!options && !sandbox_write_file(path, "+memory"))
		return false;
	snprintf(path, sizeof(path), "%s/labfuzz", top);
	mkdir(path, 0755);
	snprintf(box->cgroup_procs, sizeof(box->cgroup_procs), "%s/labfuzz/cgroup.procs", top);
	snprintf(path, sizeof(path), "%s/labfuzz/%s", top, limit_file);
	snprintf(limit, sizeof(limit), "%llu", sandbox_memory_bytes());
	return sandbox_write_file(path, limit);
}

void sandbox_prepare(struct sandbox *box)
{
	sandbox_share_sysfs(box);
	if (!make_memory_cgroup(box, "cgroup2", NULL, "memory.max") &&
	    !make_memory_cgroup(box, "cgroup", "memory", "memory.limit_in_bytes"))
		box->lacks[FENCE_MEMORY] = errno;
	if (!strstr(box->cgroup_procs, "cgroup2/") || box->lacks[FENCE_MEMORY])
		box->tasks_error = ENOENT;
	else if (!sandbox_write_file("/dev/.labfuzz-cgroup2/cgroup.subtree_control", "+pids") ||
		 !sandbox_write_file("/dev/.labfuzz-cgroup2/labfuzz/pids.max", SANDBOX_ALL_TASKS))
		box->tasks_error = errno;
}

pid_t sandbox_fork(struct sandbox *box)
{
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);

	box->lacks[FENCE_PID] = pid < 0 ? errno : 0;
	return pid < 0 ? fork() : pid;
}

bool sandbox_start_network(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return false;
	bool up = ioctl(fd, SIOCSIFFLAGS, &request) == 0;
	close(fd);
	/*
	 * A connection in TIME_WAIT would keep its port from later programs; the other two open more of
	 * the stack to them. A kernel may lack any of these.
	 */
	char groups[32];
	snprintf(groups, sizeof(groups), "%u %u", getgid(), getgid());
	sandbox_write_file("/proc/sys/net/ipv4/tcp_max_tw_buckets", "0");
	sandbox_write_file("/proc/sys/net/ipv4/tcp_fastopen", "1027");
	sandbox_write_file("/proc/sys/net/ipv4/ping_group_range", groups);
	return up;
}

static bool set_capabilities(uint64_t caps)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = {
		{ .effective = (uint32_t)caps, .permitted = (uint32_t)caps },
		{ .effective = caps >> 32, .permitted = caps >> 32 },
	};

	return syscall(SYS_capset, &header, data) == 0;
}

static bool set_limits(struct sandbox *box)
{
	const struct {
		int resource;
		rlim_t value;
	} limits[] = {
		{ RLIMIT_NPROC, SANDBOX_MAX_TASKS },
		/* A sanitizer reserves terabytes. */
		{ RLIMIT_AS, box->pack ? RLIM_INFINITY : 256 << 20 },
		{ RLIMIT_FSIZE, 160 << 20 },
		{ RLIMIT_MEMLOCK, 8 << 20 },
		{ RLIMIT_SIGPENDING, 256 },
		{ RLIMIT_CORE, 0 },
		{ RLIMIT_RTPRIO, 0 },
		{ RLIMIT_NICE, 20 }, /* back to the normal priority, and no higher */
	};

	for (size_t i = 0; i < sizeof(limits) / sizeof(limits[0]); i++)
		if (setrlimit(limits[i].resource, &(struct rlimit){ limits[i].value, limits[i].value }))
			return sandbox_fail(box, "set", "resource limits");
	return true;
}

/* Programs run as this user in every mode, so files and settings that check for user 0 stay closed to them. */
static bool change_user(struct sandbox *box, uint64_t kept_caps)
{
	uid_t id = SANDBOX_FIRST_UID + box->index;

	for (int cap = 0; cap < 64; cap++)
		if (!(kept_caps & CAP_BIT(cap)))
			prctl(PR_CAPBSET_DROP, cap, 0, 0, 0);
	if (prctl(PR_SET_KEEPCAPS, 1) || setgroups(0, NULL) || setresgid(id, id, id) || setresuid(id, id, id) ||
	    !set_capabilities(kept_caps) || prctl(PR_SET_KEEPCAPS, 0))
		return sandbox_fail(box, "become", "an unprivileged user");
	return true;
}

static void own_network_and_name(struct sandbox *box)
{
	box->lacks[FENCE_UTS] = unshare(CLONE_NEWUTS) ? errno : 0;
	box->lacks[FENCE_NET] = unshare(CLONE_NEWNET) ? errno : 0;
}

static bool start_own_network(struct sandbox *box)
{
	return box->lacks[FENCE_NET] || sandbox_start_network() || sandbox_fail(box, "start", "the loopback interface");
}

/* CAP_SYS_ADMIN is carried across the change of user, since a board may keep namespaces for root. */
static bool enter_as_namespace_root(struct sandbox *box, uint64_t *caps)
{
	char map[32];

	if (!sandbox_build_root(box) || !change_user(box, CAP_BIT(CAP_SYS_ADMIN) | NETWORK_CAPS))
		return false;
	box->lacks[FENCE_USER] = unshare(CLONE_NEWUSER) ? errno : 0;
	snprintf(map, sizeof(map), "0 %u 1", SANDBOX_FIRST_UID + box->index);
	/* Until it is dumpable again, the process's files in /proc belong to root. */
	if (!box->lacks[FENCE_USER] &&
	    (prctl(PR_SET_DUMPABLE, 1) || !sandbox_write_file("/proc/self/setgroups", "deny") ||
	     !sandbox_write_file("/proc/self/uid_map", map) || !sandbox_write_file("/proc/self/gid_map", map)))
		return sandbox_fail(box, "map", "the user namespace");
	own_network_and_name(box);
	*caps = (box->lacks[FENCE_USER] ? 0 : NAMESPACE_CAPS) | (box->lacks[FENCE_NET] ? 0 : NETWORK_CAPS);
	return start_own_network(box);
}

static bool enter_as_user(struct sandbox *box, uint64_t *caps)
{
	own_network_and_name(box);
	*caps = 0;
	return sandbox_build_root(box) && change_user(box, NETWORK_CAPS) && start_own_network(box);
}

/* The network comes first: sysfs then has a superblock of its own, and a remount of it spares the board's. */
static bool enter_as_root(struct sandbox *box, uint64_t *caps)
{
	own_network_and_name(box);
	/* These capabilities reach too far for disabled calls to stand in for a namespace. */
	for (enum fence fence = FENCE_PID; fence <= FENCE_UTS; fence++) {
		errno = box->lacks[fence];
		if (errno)
			return sandbox_fail(box, "run programs as root without",
					    "PID, network, IPC and UTS namespaces");
	}
	if (!sandbox_build_root(box))
		return false;
	box->lacks[FENCE_TASKS] = box->tasks_error;
	box->lacks[FENCE_USER] = sandbox_lock_mounts() ? 0 : errno;
	guard_list_mount_types();
	box->lacks[FENCE_FILTER] = guard_install_filter() ? 0 : errno;
	*caps = ROOT_CAPS | (box->lacks[FENCE_USER] ? 0 : ROOT_FILE_CAPS);
	return change_user(box, *caps) && start_own_network(box);
}

bool sandbox_enter(struct sandbox *box)
{
	uint64_t caps = 0;

	sandbox_index = box->index;
	sandbox_is_root = box->mode == SANDBOX_ROOT;
	if (!box->lacks[FENCE_MEMORY] && !sandbox_write_file(box->cgroup_procs, "0"))
		return sandbox_fail(box, "join", box->cgroup_procs);
	/* A new session has no terminal. */
	setsid();
	umask(0);
	/* Made before any user namespace, this and the mounts are root's: programs cannot change their limits. */
	box->lacks[FENCE_IPC] = unshare(CLONE_NEWIPC) ? errno : 0;
	if (!set_limits(box) || !(box->mode == SANDBOX_ROOT   ? enter_as_root(box, &caps)
				  : box->mode == SANDBOX_USER ? enter_as_user(box, &caps)
							      : enter_as_namespace_root(box, &caps)))
		return false;
	if (chdir(SANDBOX_WORK_DIR))
		return sandbox_fail(box, "enter", SANDBOX_WORK_DIR);
	sandbox_detach_loops();
	if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) < 0 && errno != ENOSYS)
		return sandbox_fail(box, "leave", "the session keyring");

	/* Programs have this process's user; not being dumpable keeps them out of its memory and descriptors. */
	if (!set_capabilities(caps) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_DUMPABLE, 0))
		return sandbox_fail(box, "drop", "capabilities");
	return true;
}
