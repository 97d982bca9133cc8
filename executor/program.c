#include "executor/program.h"

#include "executor/signals.h"

#include <linux/close_range.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#define MAX_CALL_TIMEOUT_MS 10000
/* The executor's own memory is far from the data area: the program image below, the rest above. */
#define FREE_SPACE_START (WIRE_DATA_BASE / 2)
#define FREE_SPACE_END (WIRE_DATA_BASE * 2)

static uint64_t take_at_most(struct reader *in, uint64_t max)
{
	uint64_t value = reader_varint(in);

	if (value <= max)
		return value;
	in->failed = true;
	return 0;
}

static unsigned take_format(struct reader *in)
{
	unsigned format = reader_byte(in), size = format_size(format);

	if (size == 1 || size == 2 || size == 4 || size == 8)
		return format;
	in->failed = true;
	return 1;
}

static uint64_t take_slot_value(struct reader *in, const struct slots *slots)
{
	unsigned slot = take_at_most(in, WIRE_MAX_SLOTS - 1);
	uint64_t fallback = wire_unzigzag(reader_varint(in));
	uint64_t divisor = reader_varint(in);
	uint64_t addend = reader_varint(in);

	if (!slots->filled[slot])
		return fallback;
	return (divisor ? slots->values[slot] / divisor : slots->values[slot]) + addend;
}

static uint64_t take_value(struct reader *in, const struct slots *slots)
{
	uint64_t start;

	switch (reader_byte(in)) {
	case WIRE_VALUE_CONST:
		return wire_unzigzag(reader_varint(in));
	case WIRE_VALUE_DATA:
		return WIRE_DATA_BASE + reader_varint(in);
	case WIRE_VALUE_SLOT:
		return take_slot_value(in, slots);
	case WIRE_VALUE_PROC:
		start = reader_varint(in);
		return start + slots->worker * reader_varint(in);
	default:
		in->failed = true;
		return 0;
	}
}

void program_take_write(struct reader *in, const struct slots *slots, struct write *write)
{
	unsigned kind = reader_byte(in);

	write->offset = take_at_most(in, WIRE_DATA_SIZE);
	if (kind == WIRE_WRITE_BYTES) {
		write->len = reader_varint(in);
		write->bytes = reader_bytes(in, write->len);
	} else {
		unsigned format = take_format(in);

		write->len = format_size(format);
		write->value = format_convert(format, take_value(in, slots));
		write->bytes = &write->value;
	}
	if (kind > WIRE_WRITE_VALUE || write->len > WIRE_DATA_SIZE - write->offset)
		in->failed = true;
}

void program_take_args(struct reader *in, const struct slots *slots, long args[WIRE_MAX_ARGS])
{
	unsigned count = take_at_most(in, WIRE_MAX_ARGS);

	for (unsigned i = 0; i < WIRE_MAX_ARGS; i++)
		args[i] = i < count ? (long)take_value(in, slots) : 0;
}

void program_take_read(struct reader *in, struct read *read)
{
	read->slot = take_at_most(in, WIRE_MAX_SLOTS - 1);
	read->offset = take_at_most(in, WIRE_DATA_SIZE);
	read->format = take_format(in);
	if (format_size(read->format) > WIRE_DATA_SIZE - read->offset)
		in->failed = true;
}

static bool spares_executor(uint64_t address, uint64_t len)
{
	return address >= FREE_SPACE_START && address <= FREE_SPACE_END && len <= FREE_SPACE_END - address;
}

static enum isolation isolation_for_signal(long signal)
{
	return (int)signal == SIGKILL || (int)signal == SIGSTOP ? OWN_TASK : IN_PLACE;
}

static enum isolation isolation_for_prctl(int option)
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
	/* These belong to the address space, and newer options may. */
	if (option == PR_SET_DUMPABLE || option == PR_SET_MM || option == PR_SET_THP_DISABLE || option > PR_SME_GET_VL)
		return OWN_MEMORY;
	return OWN_TASK;
}

/* Some calls are harmless or not by their arguments. One that a slot supplies is judged by its fallback. */
static enum isolation isolation_for(const struct call *call, const long *args)
{
	switch (call->number) {
	case SYS_mmap:
		return !(args[3] & MAP_FIXED) || spares_executor(args[0], args[1]) ? IN_PLACE : OWN_MEMORY;
	case SYS_mremap:
		if (args[3] & MREMAP_FIXED && !spares_executor(args[4], args[2]))
			return OWN_MEMORY;
		break;
	case SYS_shmat:
		return !(args[2] & SHM_REMAP) || spares_executor(args[1], 0) ? IN_PLACE : OWN_MEMORY;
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
		return isolation_for_prctl((int)args[0]);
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

static void decode_call(struct reader *in, struct program *program, struct call *call)
{
	static const struct slots unfilled;
	long args[WIRE_MAX_ARGS];
	struct write write;
	struct read read;

	call->number = take_at_most(in, WIRE_PSEUDO_BASE + PSEUDO_COUNT - 1);
	call->rule = calls_rule(call->number);
	call->flags = take_at_most(in, WIRE_CALL_ASYNC | WIRE_CALL_TIMEOUT);
	uint64_t timeout_ms = call->flags & WIRE_CALL_TIMEOUT ? reader_varint(in) : 0;
	call->timeout_ms = MIN(timeout_ms, MAX_CALL_TIMEOUT_MS);
	call->result_slot = take_at_most(in, program->nslots);

	call->writes = *in;
	for (uint64_t left = reader_varint(in); left && !in->failed; left--)
		program_take_write(in, &unfilled, &write);
	call->args = *in;
	program_take_args(in, &unfilled, args);
	call->reads = *in;
	for (uint64_t left = reader_varint(in); left && !in->failed; left--)
		program_take_read(in, &read);

	enum isolation isolation = isolation_for(call, args);
	program->isolation = MAX(program->isolation, isolation);
	program->uses_network |= call->number == SYS_socket || call->number == SYS_ioctl;
	program->uses_keys |= call->rule->effects & EFFECT_KEYS;
}

bool program_decode(struct program *program, const void *bytes, size_t len, unsigned lacking_fences)
{
	struct reader in = reader_of(bytes, len);

	program->ncalls = take_at_most(&in, WIRE_MAX_CALLS);
	program->nslots = take_at_most(&in, WIRE_MAX_SLOTS);
	program->data_extent = take_at_most(&in, WIRE_DATA_SIZE);
	program->isolation = IN_PLACE;
	program->uses_network = program->uses_keys = false;
	for (unsigned i = 0; i < program->ncalls && !in.failed; i++) {
		decode_call(&in, program, &program->calls[i]);
		if (lacking_fences && calls_fences(program->calls[i].number) & lacking_fences)
			return false;
	}
	return !in.failed && !reader_left(&in);
}
