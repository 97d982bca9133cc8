#include "executor/calls.h"

#include "executor/runtime/raw.h"

#include <errno.h>
#include <sys/ipc.h>

/* Newer than the oldest headers that the executor is built with. Their numbers are the same everywhere. */
#ifndef SYS_cachestat
#define SYS_cachestat 451
#endif
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif
#ifndef SYS_futex_wake
#define SYS_futex_wake 454
#define SYS_futex_wait 455
#define SYS_futex_requeue 456
#endif
#ifndef SYS_statmount
#define SYS_statmount 457
#define SYS_listmount 458
#endif
#ifndef SYS_lsm_get_self_attr
#define SYS_lsm_get_self_attr 459
#define SYS_lsm_set_self_attr 460
#define SYS_lsm_list_modules 461
#endif
#ifndef SYS_mseal
#define SYS_mseal 462
#endif
#ifndef SYS_map_shadow_stack
#define SYS_map_shadow_stack 453
#endif
#ifndef SYS_setxattrat
#define SYS_setxattrat 463
#define SYS_getxattrat 464
#define SYS_listxattrat 465
#define SYS_removexattrat 466
#endif

#define SLEEPS CALL_SLEEPS
#define OPTIONAL CALL_OPTIONAL
#define RULE(name, isolation, traits, effects) [SYS_##name] = { isolation, CALL_LISTED | (traits), effects }
#define HERE(name, traits, effects) RULE(name, IN_PLACE, traits, effects)
#define TASK(name, traits, effects) RULE(name, OWN_TASK, traits, effects)
#define FORK(name, traits, effects) RULE(name, OWN_MEMORY, traits, effects)
#define PLAIN(name) HERE(name, 0, 0)
#define MOUNTS(name, traits) TASK(name, CALL_MOUNTS | (traits), 0)
#define WAITS(name) HERE(name, SLEEPS, 0)

/* Arguments refine these: see isolation.c, and undo_note(). */
/* clang-format off */
static const struct call_rule rules[] = {
	/* Descriptors and files */
	HERE(openat, SLEEPS, 0), HERE(openat2, SLEEPS | OPTIONAL, EFFECT_FILES),
	HERE(close, 0, EFFECT_STDIO), HERE(close_range, OPTIONAL, EFFECT_STDIO), HERE(dup3, 0, EFFECT_STDIO),
	HERE(dup, 0, EFFECT_STDIO), HERE(fcntl, SLEEPS, EFFECT_STDIO), HERE(ioctl, SLEEPS, EFFECT_STDIO),
	HERE(flock, SLEEPS, EFFECT_STDIO),
	WAITS(read), WAITS(readv), WAITS(preadv2), WAITS(write), WAITS(writev), WAITS(pwritev2),
	PLAIN(pread64), PLAIN(preadv), PLAIN(pwrite64), PLAIN(pwritev), PLAIN(lseek),
	WAITS(sendfile), WAITS(splice), WAITS(tee), WAITS(vmsplice), PLAIN(copy_file_range), PLAIN(pipe2),
	PLAIN(fstat), PLAIN(newfstatat), PLAIN(statx), PLAIN(statfs), PLAIN(fstatfs), PLAIN(getdents64),
	PLAIN(faccessat), HERE(faccessat2, OPTIONAL, 0), PLAIN(readlinkat), PLAIN(getcwd),
	PLAIN(truncate), PLAIN(ftruncate), PLAIN(fallocate), HERE(fadvise64, OPTIONAL, 0), PLAIN(readahead),
	PLAIN(fsync), PLAIN(fdatasync), PLAIN(sync), PLAIN(syncfs), PLAIN(sync_file_range),
	HERE(cachestat, OPTIONAL, 0), HERE(memfd_create, OPTIONAL, 0), HERE(memfd_secret, OPTIONAL, 0),
	HERE(name_to_handle_at, OPTIONAL, 0), HERE(open_by_handle_at, OPTIONAL, 0),
	HERE(mkdirat, 0, EFFECT_FILES), HERE(mknodat, 0, EFFECT_FILES), HERE(symlinkat, 0, EFFECT_FILES),
	HERE(linkat, 0, EFFECT_FILES), PLAIN(unlinkat), PLAIN(renameat), PLAIN(renameat2), PLAIN(utimensat),
	HERE(fchmod, 0, EFFECT_ATTRIBUTES), HERE(fchmodat, 0, EFFECT_ATTRIBUTES),
	HERE(fchmodat2, OPTIONAL, EFFECT_ATTRIBUTES), PLAIN(fchown), PLAIN(fchownat),
	HERE(setxattr, 0, EFFECT_ATTRIBUTES), HERE(lsetxattr, 0, EFFECT_ATTRIBUTES),
	HERE(fsetxattr, 0, EFFECT_ATTRIBUTES), PLAIN(getxattr), PLAIN(lgetxattr), PLAIN(fgetxattr),
	PLAIN(listxattr), PLAIN(llistxattr), PLAIN(flistxattr),
	PLAIN(removexattr), PLAIN(lremovexattr), PLAIN(fremovexattr),
	HERE(setxattrat, OPTIONAL, EFFECT_ATTRIBUTES), HERE(getxattrat, OPTIONAL, 0), HERE(listxattrat, OPTIONAL, 0),
	HERE(removexattrat, OPTIONAL, 0),
	HERE(chdir, 0, EFFECT_PLACE), HERE(fchdir, 0, EFFECT_PLACE), HERE(umask, 0, EFFECT_PLACE),
	HERE(inotify_init1, OPTIONAL, 0), HERE(inotify_add_watch, OPTIONAL, 0), HERE(inotify_rm_watch, OPTIONAL, 0),
	HERE(fanotify_init, OPTIONAL, 0), HERE(fanotify_mark, OPTIONAL, 0),

	/* Waiting */
	WAITS(ppoll), WAITS(pselect6), HERE(epoll_create1, OPTIONAL, 0), HERE(epoll_ctl, OPTIONAL, 0),
	HERE(epoll_pwait, SLEEPS | OPTIONAL, 0), HERE(epoll_pwait2, SLEEPS | OPTIONAL, 0),
	HERE(eventfd2, OPTIONAL, 0), WAITS(futex), HERE(futex_waitv, SLEEPS | OPTIONAL, 0),
	HERE(futex_wake, OPTIONAL, 0), HERE(futex_wait, SLEEPS | OPTIONAL, 0), HERE(futex_requeue, OPTIONAL, 0),
	WAITS(nanosleep), WAITS(clock_nanosleep), PLAIN(sched_yield), WAITS(wait4), WAITS(waitid),

	/* Sockets */
	PLAIN(socket), PLAIN(socketpair), HERE(bind, 0, EFFECT_FILES), PLAIN(listen), PLAIN(shutdown),
	WAITS(connect), WAITS(accept), WAITS(accept4), PLAIN(getsockname), PLAIN(getpeername),
	WAITS(sendto), WAITS(sendmsg), WAITS(sendmmsg), WAITS(recvfrom), WAITS(recvmsg), WAITS(recvmmsg),
	PLAIN(setsockopt), PLAIN(getsockopt),

	/* Memory */
	HERE(mmap, 0, EFFECT_MEMORY | EFFECT_OBJECT), HERE(mremap, 0, EFFECT_MEMORY | EFFECT_OBJECT),
	HERE(munmap, 0, EFFECT_MEMORY), HERE(mprotect, 0, EFFECT_MEMORY), HERE(madvise, OPTIONAL, EFFECT_MEMORY),
	HERE(mlock, 0, EFFECT_MEMORY), HERE(mlock2, 0, EFFECT_MEMORY), HERE(munlock, 0, EFFECT_MEMORY),
	HERE(remap_file_pages, 0, EFFECT_MEMORY), HERE(mbind, OPTIONAL, EFFECT_MEMORY),
	HERE(pkey_mprotect, OPTIONAL, EFFECT_MEMORY), PLAIN(msync), PLAIN(mincore), PLAIN(munlockall),
	HERE(get_mempolicy, OPTIONAL, 0), TASK(set_mempolicy, OPTIONAL, 0),
	HERE(set_mempolicy_home_node, OPTIONAL, EFFECT_MEMORY), PLAIN(brk), HERE(mlockall, 0, EFFECT_LOCKS),
	HERE(membarrier, OPTIONAL, 0), HERE(pkey_alloc, OPTIONAL, EFFECT_OBJECT), HERE(pkey_free, OPTIONAL, 0),
	HERE(move_pages, OPTIONAL, 0), HERE(migrate_pages, OPTIONAL, 0), HERE(process_mrelease, OPTIONAL, 0),
	HERE(process_vm_readv, OPTIONAL, 0), HERE(process_vm_writev, OPTIONAL, 0), TASK(userfaultfd, OPTIONAL, 0),
	FORK(mseal, OPTIONAL, 0), HERE(process_madvise, OPTIONAL, 0), FORK(map_shadow_stack, OPTIONAL, 0),

	/* Time and signals */
	PLAIN(clock_gettime), PLAIN(clock_getres), PLAIN(gettimeofday), PLAIN(times), PLAIN(getitimer),
	PLAIN(clock_settime), PLAIN(settimeofday), PLAIN(adjtimex), PLAIN(clock_adjtime),
	HERE(setitimer, 0, EFFECT_ALARMS), HERE(timer_create, OPTIONAL, EFFECT_OBJECT), PLAIN(timer_settime),
	PLAIN(timer_gettime), PLAIN(timer_getoverrun), PLAIN(timer_delete),
	HERE(timerfd_create, OPTIONAL, 0), HERE(timerfd_settime, OPTIONAL, 0), HERE(timerfd_gettime, OPTIONAL, 0),
	HERE(rt_sigaction, 0, EFFECT_HANDLERS | EFFECT_MASK), HERE(rt_sigprocmask, 0, EFFECT_MASK),
	HERE(sigaltstack, 0, EFFECT_MASK), PLAIN(rt_sigpending), WAITS(rt_sigsuspend), WAITS(rt_sigtimedwait),
	HERE(signalfd4, OPTIONAL, 0), PLAIN(kill), PLAIN(tkill), PLAIN(tgkill), PLAIN(rt_sigqueueinfo),
	PLAIN(rt_tgsigqueueinfo), HERE(pidfd_open, OPTIONAL, 0), HERE(pidfd_send_signal, OPTIONAL, 0),
	HERE(pidfd_getfd, OPTIONAL, 0), PLAIN(restart_syscall),

	/* IPC and keys */
	HERE(msgget, OPTIONAL, EFFECT_OBJECT), HERE(msgsnd, SLEEPS | OPTIONAL, 0), HERE(msgrcv, SLEEPS | OPTIONAL, 0),
	HERE(semget, OPTIONAL, EFFECT_OBJECT), HERE(semctl, OPTIONAL, 0), HERE(msgctl, OPTIONAL, 0),
	HERE(semop, SLEEPS | OPTIONAL, 0), HERE(semtimedop, SLEEPS | OPTIONAL, 0),
	HERE(shmget, OPTIONAL, EFFECT_OBJECT), HERE(shmat, OPTIONAL, EFFECT_OBJECT), HERE(shmdt, OPTIONAL, 0),
	HERE(shmctl, OPTIONAL, 0), HERE(mq_open, OPTIONAL, EFFECT_QUEUES), HERE(mq_unlink, OPTIONAL, 0),
	HERE(mq_timedsend, SLEEPS | OPTIONAL, 0), HERE(mq_timedreceive, SLEEPS | OPTIONAL, 0),
	HERE(mq_notify, OPTIONAL, 0), HERE(mq_getsetattr, OPTIONAL, 0),
	TASK(add_key, OPTIONAL, EFFECT_KEYS), TASK(request_key, OPTIONAL, EFFECT_KEYS),
	TASK(keyctl, OPTIONAL, EFFECT_KEYS),

	/* Asynchronous I/O. A ring's requests are calls of their own, made by threads that end with the process. */
	HERE(io_setup, OPTIONAL, EFFECT_OBJECT), HERE(io_destroy, OPTIONAL, 0), HERE(io_cancel, OPTIONAL, 0),
	HERE(io_submit, SLEEPS | OPTIONAL, 0), HERE(io_getevents, SLEEPS | OPTIONAL, 0),
	HERE(io_pgetevents, SLEEPS | OPTIONAL, 0),
	TASK(io_uring_setup, OPTIONAL, EFFECT_FILES), TASK(io_uring_register, OPTIONAL, 0),
	TASK(io_uring_enter, SLEEPS | OPTIONAL, EFFECTS_UNKNOWN),

	/* The process and the system */
	PLAIN(getpid), PLAIN(getppid), PLAIN(gettid), PLAIN(getuid), PLAIN(geteuid), PLAIN(getgid), PLAIN(getegid),
	PLAIN(getresuid), PLAIN(getresgid), PLAIN(getgroups), PLAIN(getpgid), PLAIN(getsid), PLAIN(capget),
	PLAIN(getrlimit), PLAIN(getrusage), PLAIN(getpriority), PLAIN(getcpu), PLAIN(getrandom), PLAIN(uname),
	PLAIN(sysinfo), WAITS(syslog), PLAIN(ioprio_get), PLAIN(get_robust_list), HERE(kcmp, OPTIONAL, 0),
	PLAIN(sched_getaffinity), PLAIN(sched_getattr), PLAIN(sched_getparam), PLAIN(sched_getscheduler),
	PLAIN(sched_get_priority_max), PLAIN(sched_get_priority_min), PLAIN(sched_rr_get_interval),
	HERE(sethostname, 0, EFFECT_HOSTNAME), HERE(setdomainname, 0, EFFECT_HOSTNAME),
	TASK(setuid, 0, 0), TASK(setgid, 0, 0), TASK(setreuid, 0, 0), TASK(setregid, 0, 0), TASK(setresuid, 0, 0),
	TASK(setresgid, 0, 0), TASK(setfsuid, 0, 0), TASK(setfsgid, 0, 0), TASK(setgroups, 0, 0), TASK(capset, 0, 0),
	TASK(setpgid, 0, 0), TASK(setsid, 0, 0), TASK(setrlimit, 0, 0), TASK(prlimit64, 0, 0), TASK(chroot, 0, 0),
	TASK(personality, 0, 0), TASK(set_tid_address, 0, 0), TASK(set_robust_list, 0, 0), TASK(rseq, OPTIONAL, 0),
	TASK(setpriority, 0, EFFECT_PRIORITY), TASK(ioprio_set, 0, 0), TASK(sched_setaffinity, 0, 0),
	TASK(sched_setattr, 0, 0), TASK(sched_setparam, 0, 0), TASK(sched_setscheduler, 0, 0),
	TASK(prctl, 0, 0), TASK(seccomp, OPTIONAL, 0), TASK(exit, 0, 0), TASK(exit_group, 0, 0),
	TASK(unshare, 0, 0), TASK(setns, 0, 0),
	TASK(landlock_create_ruleset, OPTIONAL, 0), TASK(landlock_add_rule, OPTIONAL, 0),
	TASK(landlock_restrict_self, OPTIONAL, 0), TASK(bpf, OPTIONAL, EFFECT_NETWORK),
	TASK(perf_event_open, OPTIONAL, 0), HERE(quotactl, OPTIONAL, 0), HERE(quotactl_fd, OPTIONAL, 0),
	HERE(lsm_get_self_attr, OPTIONAL, 0), HERE(lsm_list_modules, OPTIONAL, 0), TASK(lsm_set_self_attr, OPTIONAL, 0),
	TASK(clone, CALL_SPAWNS | SLEEPS, EFFECT_TASKS), TASK(clone3, CALL_SPAWNS | SLEEPS | OPTIONAL, EFFECT_TASKS),
	TASK(ptrace, 0, 0), TASK(execve, 0, EFFECT_TASKS), TASK(execveat, 0, EFFECT_TASKS),
	FORK(rt_sigreturn, 0, 0),

	/* No sandbox has the capability for these, or it bans them. */
	HERE(init_module, OPTIONAL, 0), HERE(finit_module, OPTIONAL, 0), HERE(delete_module, OPTIONAL, 0),
	HERE(kexec_load, OPTIONAL, 0), HERE(kexec_file_load, OPTIONAL, 0), HERE(swapon, OPTIONAL, 0),
	HERE(swapoff, OPTIONAL, 0), HERE(acct, OPTIONAL, 0), HERE(lookup_dcookie, OPTIONAL, 0), PLAIN(reboot),
	PLAIN(vhangup),

	/* Mounts. One that is not attached anywhere ends with its descriptor. */
	MOUNTS(mount, SLEEPS), MOUNTS(umount2, SLEEPS), MOUNTS(pivot_root, 0), MOUNTS(fsopen, OPTIONAL),
	MOUNTS(fspick, OPTIONAL), MOUNTS(move_mount, OPTIONAL), MOUNTS(open_tree, OPTIONAL),
	MOUNTS(mount_setattr, OPTIONAL), HERE(fsconfig, OPTIONAL, 0), HERE(fsmount, OPTIONAL, 0),
	HERE(statmount, OPTIONAL, 0), HERE(listmount, OPTIONAL, 0),

#ifdef __x86_64__
	/* Older forms that arm64 never had */
	WAITS(open), HERE(creat, SLEEPS, EFFECT_FILES), HERE(dup2, 0, EFFECT_STDIO), PLAIN(pipe), PLAIN(stat),
	PLAIN(lstat), PLAIN(access), PLAIN(readlink), PLAIN(getdents), PLAIN(unlink), PLAIN(rmdir), PLAIN(rename),
	HERE(mkdir, 0, EFFECT_FILES), HERE(mknod, 0, EFFECT_FILES), HERE(link, 0, EFFECT_FILES),
	HERE(symlink, 0, EFFECT_FILES), HERE(chmod, 0, EFFECT_ATTRIBUTES), PLAIN(chown), PLAIN(lchown), PLAIN(utime),
	PLAIN(utimes), PLAIN(futimesat), HERE(inotify_init, OPTIONAL, 0), WAITS(poll), WAITS(select), WAITS(pause),
	HERE(epoll_create, OPTIONAL, 0), HERE(epoll_wait, SLEEPS | OPTIONAL, 0), HERE(eventfd, OPTIONAL, 0),
	HERE(signalfd, OPTIONAL, 0), HERE(alarm, 0, EFFECT_ALARMS), PLAIN(time), PLAIN(getpgrp), PLAIN(ustat),
	TASK(fork, CALL_SPAWNS, EFFECT_TASKS), TASK(vfork, CALL_SPAWNS, EFFECT_TASKS), FORK(modify_ldt, OPTIONAL, 0),
	TASK(arch_prctl, 0, 0), TASK(set_thread_area, OPTIONAL, 0), HERE(get_thread_area, OPTIONAL, 0),
	HERE(iopl, OPTIONAL, 0), HERE(ioperm, OPTIONAL, 0), HERE(sysfs, OPTIONAL, 0), FORK(uselib, OPTIONAL, 0),
#endif
};

static const struct { int number; enum fence fence; } fenced[] = {
	{ SYS_socket, FENCE_NET }, { SYS_socketpair, FENCE_NET }, { SYS_io_uring_setup, FENCE_NET },
	{ SYS_sethostname, FENCE_UTS }, { SYS_setdomainname, FENCE_UTS },
	{ SYS_msgget, FENCE_IPC }, { SYS_msgsnd, FENCE_IPC }, { SYS_msgrcv, FENCE_IPC }, { SYS_msgctl, FENCE_IPC },
	{ SYS_semget, FENCE_IPC }, { SYS_semop, FENCE_IPC }, { SYS_semtimedop, FENCE_IPC }, { SYS_semctl, FENCE_IPC },
	{ SYS_shmget, FENCE_IPC }, { SYS_shmat, FENCE_IPC }, { SYS_shmctl, FENCE_IPC },
	{ SYS_mq_open, FENCE_IPC }, { SYS_mq_unlink, FENCE_IPC },
	{ SYS_kill, FENCE_PID }, { SYS_tkill, FENCE_PID }, { SYS_tgkill, FENCE_PID }, { SYS_ptrace, FENCE_PID },
	{ SYS_rt_sigqueueinfo, FENCE_PID }, { SYS_rt_tgsigqueueinfo, FENCE_PID }, { SYS_pidfd_open, FENCE_PID },
	{ SYS_pidfd_send_signal, FENCE_PID }, { SYS_process_vm_readv, FENCE_PID },
	{ SYS_process_vm_writev, FENCE_PID }, { SYS_reboot, FENCE_PID }, { SYS_clone, FENCE_PID },
	{ SYS_clone3, FENCE_PID }, { SYS_execve, FENCE_PID }, { SYS_execveat, FENCE_PID },
	/* These could hold memory that RLIMIT_AS and the size of the working directory do not count. */
	{ SYS_clone, FENCE_MEMORY }, { SYS_clone3, FENCE_MEMORY }, { SYS_shmget, FENCE_MEMORY },
	{ SYS_memfd_create, FENCE_MEMORY }, { SYS_mount, FENCE_MEMORY }, { SYS_fsopen, FENCE_MEMORY },
	{ SYS_clone, FENCE_TASKS }, { SYS_clone3, FENCE_TASKS },
#ifdef __x86_64__
	{ SYS_fork, FENCE_PID }, { SYS_vfork, FENCE_PID }, { SYS_fork, FENCE_MEMORY }, { SYS_vfork, FENCE_MEMORY },
	{ SYS_fork, FENCE_TASKS }, { SYS_vfork, FENCE_TASKS },
#endif
};
/* clang-format on */

const struct call_rule *calls_rule(uint64_t number)
{
	static const struct call_rule unknown = { OWN_MEMORY, CALL_SLEEPS, EFFECTS_UNKNOWN };
	const struct call_rule *rule = &unknown;

	if (number - WIRE_PSEUDO_BASE < PSEUDO_COUNT)
		rule = &pseudo_rules[number - WIRE_PSEUDO_BASE].rule;
	else if (number < ARRAY_LEN(rules))
		rule = &rules[number];
	return rule->traits & CALL_LISTED ? rule : &unknown;
}

unsigned calls_fences(uint64_t number, enum sandbox_mode mode)
{
	const struct call_rule *rule = calls_rule(number);
	unsigned fences = mode == SANDBOX_ROOT && rule->traits & CALL_MOUNTS ? 1U << FENCE_USER : 0;

	if (number - WIRE_PSEUDO_BASE < PSEUDO_COUNT)
		return fences | pseudo_rules[number - WIRE_PSEUDO_BASE].fences;
	for (size_t i = 0; i < ARRAY_LEN(fenced); i++)
		if ((uint64_t)fenced[i].number == number)
			fences |= 1U << fenced[i].fence;
	return fences;
}

void calls_find_missing(bool *missing, size_t count)
{
	for (size_t number = 0; number < MIN(count, ARRAY_LEN(rules)); number++) {
		if (!(rules[number].traits & CALL_OPTIONAL))
			continue;
		long result = raw(number, -1, -1, -1, -1, -1, -1);

		missing[number] = result == -ENOSYS;
		/* The only one that succeeds with such arguments and outlives its process. */
		if (number == SYS_msgget && result >= 0)
			raw(SYS_msgctl, result, IPC_RMID);
	}
}
