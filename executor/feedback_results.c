/* Signal for a kernel that traces nothing: which kinds of call gave which errors, and on what. */
#include "executor/feedback.h"

#include "executor/worker.h"

#include <errno.h>

#define PLACES (1U << 20)

static const char *start(struct setup *setup)
{
	text_add_region(&setup->text, WIRE_RESULTS_MODULE, TEXT_RESULTS_PC, 4 * PLACES);
	return NULL;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* The arguments that choose among a call's operations. */
static uint64_t operation_of(uint64_t number, const long *args)
{
	switch (number) {
	case SYS_ioctl:
	case SYS_fcntl:
	case SYS_io_uring_register:
		return (uint32_t)args[1];
	case SYS_setsockopt:
	case SYS_getsockopt:
		return mix((uint32_t)args[1], (uint32_t)args[2]);
	case SYS_socket:
	case SYS_socketpair:
		return mix(mix((uint32_t)args[0], args[1] & 0xf), (uint32_t)args[2]);
	case SYS_prctl:
	case SYS_keyctl:
	case SYS_bpf:
		return (uint32_t)args[0];
	default:
		return 0;
	}
}

/* Any made-up number may get these, so with them an operation is no news. */
static bool may_be_unknown(long result)
{
	static const int errors[] = { ENOTTY, EINVAL,	    ENOPROTOOPT, EOPNOTSUPP,	  EBADF,     ENOTSOCK,
				      ENOSYS, EAFNOSUPPORT, EPERM,	 EPROTONOSUPPORT, EFAULT,    EACCES,
				      ENODEV, EIO,	    ENXIO,	 ESOCKTNOSUPPORT, EPROTOTYPE };

	for (size_t i = 0; i < ARRAY_LEN(errors); i++)
		if (result == -errors[i])
			return true;
	return false;
}

static void judge(struct thread *thread, const struct call *call, const long *args, long result)
{
	struct worker *worker = thread->worker;
	uint64_t kind = mix(call->number + 1, may_be_unknown(result) ? 0 : operation_of(call->number, args)), maker = 0;
	uint64_t outcome = mix(kind, raw_failed(result) ? result : 0);

	for (unsigned slot = 0; slot < worker->program.nslots; slot++)
		if (worker->slots.filled[slot] && worker->slots.values[slot] == (uint64_t)args[0])
			maker = worker->slots.makers[slot];
	if (call->result_slot)
		worker->slots.makers[call->result_slot - 1] = kind;
	thread->kcov.area[0] = 2;
	thread->kcov.area[1] = TEXT_RESULTS_PC + 4 * (outcome % PLACES);
	thread->kcov.area[2] = TEXT_RESULTS_PC + 4 * (mix(outcome, maker) % PLACES);
}

const struct feedback feedback_results = { WIRE_FEEDBACK_RESULTS, start, .judge = judge };
