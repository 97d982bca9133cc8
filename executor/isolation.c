#include "executor/isolation.h"

#include "executor/signals.h"

#include <linux/close_range.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>

/* The executor's own memory is far from the data area: its image and heap below, the rest above. */
#define IMAGE_START 0x400000ULL
#define FREE_SPACE_START (1ULL << 31)
#define FREE_SPACE_END (WIRE_DATA_BASE * 2)
#define USER_SPACE_END (1ULL << 52)
#define MEMBARRIER_REGISTRATIONS \
	(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED | MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED | \
	 MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE | MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ)

static bool spares_executor(uint64_t address, uint64_t len)
{
	/* The kernel refuses a range that starts outside user space or wraps. arm64 may drop the top byte as a tag. */
	address &= UINT64_MAX >> 8;
	if (address >= USER_SPACE_END || len >= UINT64_MAX - address)
		return true;
	return address + len <= IMAGE_START || (address >= FREE_SPACE_START && address + len <= FREE_SPACE_END);
}

static enum isolation isolation_for_signal(long signal)
{
	return (int)signal == SIGKILL || (int)signal == SIGSTOP ? OWN_TASK : IN_PLACE;
}

static enum isolation isolation_for_prctl(int option, long suboption)
{
	static const int queries[] = {
		PR_GET_PDEATHSIG,   PR_GET_DUMPABLE,	     PR_GET_KEEPCAPS,	     PR_GET_TIMING,
		PR_GET_NAME,	    PR_GET_SECCOMP,	     PR_CAPBSET_READ,	     PR_GET_SECUREBITS,
		PR_GET_TIMERSLACK,  PR_MCE_KILL_GET,	     PR_GET_CHILD_SUBREAPER, PR_GET_NO_NEW_PRIVS,
		PR_GET_THP_DISABLE, PR_GET_SPECULATION_CTRL, PR_GET_IO_FLUSHER,
	};

	for (size_t i = 0; i < ARRAY_LEN(queries); i++)
		if (queries[i] == option)
			return IN_PLACE;
	/* These belong to the address space, and newer options may. Without a capability, PR_SET_MM has one use. */
	if (option == PR_SET_DUMPABLE || option == PR_SET_THP_DISABLE ||
	    (option == PR_SET_MM && suboption == PR_SET_MM_MAP) || (option > PR_SME_GET_VL && option < 256))
		return OWN_MEMORY;
	return OWN_TASK;
}

enum isolation isolation_for(const struct call *call, const long *args)
{
	switch (call->number) {
	case SYS_mmap:
		return !(args[3] & MAP_FIXED) || spares_executor(args[0], args[1]) ? IN_PLACE : OWN_MEMORY;
	case SYS_mremap:
		if (args[3] & MREMAP_FIXED && !spares_executor(args[4], args[2]))
			return OWN_MEMORY;
		break;
	case SYS_shmat:
		return !(args[2] & SHM_REMAP) || spares_executor(args[1], IMAGE_START + 1) ? IN_PLACE : OWN_MEMORY;
	case SYS_brk:
		return spares_executor(args[0], 0) ? IN_PLACE : OWN_MEMORY;
	case SYS_process_madvise:
		/* Newer kernels take any advice about the caller itself. These only move pages. */
		return args[3] == MADV_WILLNEED || args[3] == MADV_COLD || args[3] == MADV_PAGEOUT ? IN_PLACE
												   : OWN_MEMORY;
	case SYS_pkey_free:
		return (int)args[0] ? IN_PLACE : OWN_MEMORY;
	case SYS_membarrier:
		return args[0] & MEMBARRIER_REGISTRATIONS && __builtin_popcount(args[0]) == 1 ? OWN_MEMORY : IN_PLACE;
#ifdef SYS_arch_prctl
	case SYS_arch_prctl:
		/* The options after those for registers belong to the address space. */
		return (unsigned)args[0] - 0x1020 < 0x5000 ? OWN_MEMORY : OWN_TASK;
#endif
	case SYS_close_range:
		return args[2] & CLOSE_RANGE_UNSHARE ? OWN_TASK : IN_PLACE;
	case SYS_rt_sigaction:
		return signals_is_reserved((int)args[0]) ? OWN_TASK : IN_PLACE;
	case SYS_kill:
	case SYS_tkill:
	case SYS_rt_sigqueueinfo:
	case SYS_pidfd_send_signal:
		return isolation_for_signal(args[1]);
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		return isolation_for_signal(args[2]);
	case SYS_prctl:
		return isolation_for_prctl((int)args[0], args[1]);
	case SYS_prlimit64:
		return args[2] ? OWN_TASK : IN_PLACE;
	case SYS_unshare:
		/* A process that shares its memory cannot have a user namespace. */
		return args[0] & (CLONE_NEWUSER | CLONE_VM) ? OWN_MEMORY : OWN_TASK;
	default:
		break;
	}
	if (call->rule->effects & EFFECT_MEMORY && !spares_executor(args[0], args[1]))
		return OWN_MEMORY;
	return call->rule->isolation;
}
