#include "executor/undo.h"

#include "executor/os.h"
#include "executor/runtime/sandbox.h"
#include "executor/signals.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <linux/loop.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DATA_END (WIRE_DATA_BASE + WIRE_DATA_SIZE)
#define MAX_TREE_DEPTH 80

static void add_entry(struct ledger *ledger, uint32_t number, uint64_t id, uint64_t len)
{
	uint32_t index = ledger->nentries++;

	if (index < ARRAY_LEN(ledger->entries))
		ledger->entries[index] = (struct ledger_entry){ number, id, len };
	else
		ledger->effects |= EFFECT_WORKER;
}

static size_t count_entries(const struct ledger *ledger)
{
	size_t count = ledger->nentries;

	return MIN(count, ARRAY_LEN(ledger->entries));
}

static unsigned effects_of_open(const char *path, long flags)
{
	unsigned effects = flags & O_CREAT ? EFFECT_FILES : 0;

	if (flags & O_ACCMODE && !strncmp(path, "/proc/sys/net/", strlen("/proc/sys/net/")))
		effects |= EFFECT_SETTINGS;
	return strcmp(path, "/dev/fuse") ? effects : EFFECT_FUSE;
}

static unsigned effects_on_task(int tid)
{
	return tid && raw(SYS_tgkill, raw(SYS_getpid), tid, 0) ? EFFECT_WORKER : 0;
}

/* Real root can change the sandbox's file systems themselves, which outlast a mount namespace. */
static unsigned effects_of_mount(long flags)
{
	return sandbox_is_root && (flags & (MS_REMOUNT | MS_BIND)) == MS_REMOUNT ? EFFECT_WORKER : 0;
}

static unsigned effects_of_arguments(uint64_t number, const long *args)
{
	unsigned ioctl_type = args[1] >> 8 & 0xff, ioctl_number = args[1] & 0xff;

	switch (number) {
#ifdef SYS_open
	case SYS_open:
		return effects_of_open((const char *)args[0], args[1]);
#endif
	case SYS_openat:
		return effects_of_open((const char *)args[1], args[2]);
	case SYS_prlimit64:
		return args[2] ? effects_on_task((int)args[0]) : 0;
	case SYS_sched_setaffinity:
	case SYS_sched_setattr:
	case SYS_sched_setparam:
	case SYS_sched_setscheduler:
		return effects_on_task((int)args[0]);
	case SYS_socket:
		return (int)args[0] == AF_NETLINK ? EFFECT_NETWORK : 0;
	case SYS_setsockopt:
		/* iptables, arptables and ebtables replace a whole table. */
		return (args[1] == SOL_IP || args[1] == SOL_IPV6) && (args[2] == 64 || args[2] == 96 || args[2] == 128)
			       ? EFFECT_SETTINGS
			       : 0;
	case SYS_mount:
		return effects_of_mount(args[3]);
	case WIRE_PSEUDO_BASE + PSEUDO_syz_mount_image:
		return effects_of_mount(args[2]);
	case SYS_fspick:
		return effects_of_mount(MS_REMOUNT);
	case SYS_ioctl:
		if (args[1] == LOOP_SET_FD || args[1] == LOOP_CONFIGURE)
			return EFFECT_LOOP;
		/* tun shares its letter with terminals, and numbers its requests from 200. */
		return ioctl_type == SOCK_IOC_TYPE || (ioctl_type == 'T' && ioctl_number >= 200) ? EFFECT_NETWORK : 0;
	default:
		return 0;
	}
}

static void note_object(struct ledger *ledger, uint64_t number, const long *args, long result)
{
	switch (number) {
	case SYS_mmap:
		add_entry(ledger, SYS_mmap, result, args[1]);
		break;
	case SYS_mremap:
		add_entry(ledger, SYS_mmap, result, args[2]);
		break;
	case SYS_timer_create:
		add_entry(ledger, number, *(const int *)args[2], 0);
		break;
	case SYS_io_setup:
		add_entry(ledger, number, *(const uint64_t *)args[1], 0);
		break;
	default:
		add_entry(ledger, number, result, 0);
	}
}

unsigned undo_note(struct ledger *ledger, const struct call *call, const long *args, long result)
{
	unsigned effects = call->rule->effects;
	bool maps_elsewhere = call->number == SYS_mmap && !(args[3] & MAP_FIXED);

	/* A call on a range can fail half way through it. */
	if (effects & EFFECT_MEMORY && !maps_elsewhere && result != -EBADF)
		add_entry(ledger, SYS_mmap, args[0], args[1]);
	if (raw_failed(result))
		return 0;

	if ((unsigned)args[0] > STDERR_FILENO && ((unsigned)args[1] > STDERR_FILENO || args[1] != result))
		effects &= ~EFFECT_STDIO;
	if (effects & EFFECT_HANDLERS)
		ledger->handlers |= SIGNAL_BIT((int)args[0]);
	if (effects & EFFECT_OBJECT)
		note_object(ledger, call->number, args, result);
	effects |= effects_of_arguments(call->number, args);
	if (effects)
		ledger->effects |= effects;
	return effects;
}

void undo_clear(struct ledger *ledger)
{
	ledger->effects = 0;
	ledger->handlers = 0;
	ledger->nentries = 0;
}

bool undo_open_stdio(void)
{
	os_close_fds(0, STDERR_FILENO);
	return open("/dev/null", O_RDWR) == 0 && dup2(0, STDOUT_FILENO) >= 0 && dup2(0, STDERR_FILENO) >= 0;
}

bool undo_process(const struct ledger *ledger)
{
	unsigned effects = ledger->effects;

	/* Whatever raises signals goes before their handlers. */
	for (size_t i = 0; i < count_entries(ledger); i++)
		if (ledger->entries[i].number == SYS_timer_create)
			raw(SYS_timer_delete, ledger->entries[i].id);
	for (int timer = ITIMER_REAL; effects & EFFECT_ALARMS && timer <= ITIMER_PROF; timer++)
		raw(SYS_setitimer, timer, &(struct itimerval){ 0 });
	os_close_fds(STDERR_FILENO + 1, PROGRAM_FDS - 1);
	if (effects & EFFECT_STDIO && !undo_open_stdio())
		return false;
	signals_restore_handlers(ledger->handlers);
	if (effects & EFFECT_MASK)
		signals_restore_thread();
	if (!(effects & EFFECT_PLACE))
		return true;
	umask(0);
	/* The program may have taken away the permission to enter it. */
	return !chmod(SANDBOX_WORK_DIR, 0777) && !chdir(SANDBOX_WORK_DIR);
}

bool undo_map_data(uint64_t start, uint64_t end)
{
	return mmap((void *)start, end - start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		    0) != MAP_FAILED;
}

bool undo_memory(const struct ledger *ledger)
{
	uint64_t page_mask = getpagesize() - 1, low = DATA_END, high = WIRE_DATA_BASE;

	if (ledger->effects & EFFECT_LOCKS)
		munlockall();
	for (size_t i = 0; i < count_entries(ledger); i++) {
		const struct ledger_entry *entry = &ledger->entries[i];
		uint64_t start = entry->id & ~page_mask, end = (entry->id + entry->len + page_mask) & ~page_mask;

		if (entry->number == SYS_io_setup)
			raw(SYS_io_destroy, entry->id);
		if (entry->number == SYS_pkey_alloc)
			raw(SYS_pkey_free, entry->id);
		if (entry->number == SYS_shmat) {
			raw(SYS_shmdt, entry->id);
			end = MAX(start, DATA_END); /* its size is not on record */
		} else if (entry->number != SYS_mmap) {
			continue;
		}
		if (end <= start)
			continue;
		if (start < WIRE_DATA_BASE || end > DATA_END)
			raw(SYS_munmap, start, end - start);
		if (start < DATA_END && end > WIRE_DATA_BASE) {
			low = MIN(low, MAX(start, WIRE_DATA_BASE));
			high = MAX(high, MIN(end, DATA_END));
		}
	}
	return low >= high || undo_map_data(low, high);
}

static bool empty_dir(int parent, const char *name, unsigned depth)
{
	char entries[1024] __attribute__((aligned(8)));
	int dir = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	bool ok = dir >= 0 && depth < MAX_TREE_DEPTH;
	ssize_t len;

	while (ok && (len = getdents64(dir, entries, sizeof(entries))) > 0) {
		for (const char *at = entries; ok && at < entries + len;
		     at += ((const struct dirent64 *)at)->d_reclen) {
			const struct dirent64 *entry = (const struct dirent64 *)at;
			const char *child = entry->d_name;

			if (entry->d_type != DT_DIR)
				ok = !unlinkat(dir, child, 0);
			else if (strcmp(child, ".") != 0 && strcmp(child, "..") != 0 &&
				 unlinkat(dir, child, AT_REMOVEDIR))
				ok = !fchmodat(dir, child, 0700, 0) && empty_dir(dir, child, depth + 1) &&
				     !unlinkat(dir, child, AT_REMOVEDIR);
		}
		/* With room left for the longest entry, that was the last of them. */
		if ((size_t)len + sizeof(struct dirent64) <= sizeof(entries))
			break;
	}
	if (dir >= 0)
		close(dir);
	return ok;
}

static bool reset_attributes(void)
{
	char names[4096];

	if (chmod(SANDBOX_WORK_DIR, 0777))
		return false;
	ssize_t len = listxattr(SANDBOX_WORK_DIR, names, sizeof(names));
	for (const char *name = names; len > 0 && name < names + len; name += strlen(name) + 1)
		removexattr(SANDBOX_WORK_DIR, name);
	return len >= 0 || errno != ERANGE;
}

static void remove_ipc(const struct ledger_entry *entry)
{
	if (entry->number == SYS_msgget)
		raw(SYS_msgctl, entry->id, IPC_RMID);
	else if (entry->number == SYS_semget)
		raw(SYS_semctl, entry->id, 0, IPC_RMID);
	else if (entry->number == SYS_shmget)
		raw(SYS_shmctl, entry->id, IPC_RMID);
}

bool undo_sandbox(const struct ledger *ledger)
{
	unsigned effects = ledger->effects;

	for (size_t i = 0; i < count_entries(ledger); i++)
		remove_ipc(&ledger->entries[i]);
	if (effects & EFFECT_LOOP)
		sandbox_detach_loops();
	if (effects & EFFECT_PRIORITY)
		setpriority(PRIO_USER, 0, 0);
	if (effects & EFFECT_KEYS) {
		raw(SYS_keyctl, KEYCTL_CLEAR, KEY_SPEC_USER_KEYRING);
		raw(SYS_keyctl, KEYCTL_CLEAR, KEY_SPEC_USER_SESSION_KEYRING);
	}
	if (effects & EFFECT_HOSTNAME) {
		raw(SYS_sethostname, "labfuzz", strlen("labfuzz"));
		raw(SYS_setdomainname, "", 0);
	}
	/* A hard limit cannot be raised again. */
	if (effects & EFFECT_WORKER)
		return false;
	if (effects & EFFECT_QUEUES && !empty_dir(AT_FDCWD, SANDBOX_QUEUE_DIR, 0) && errno != ENOENT)
		return false;
	if (effects & EFFECT_ATTRIBUTES && !reset_attributes())
		return false;
	return !(effects & EFFECT_FILES) || empty_dir(AT_FDCWD, SANDBOX_WORK_DIR, 0);
}
