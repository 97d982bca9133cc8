/* One call of a program: its memory, its arguments, the call itself, its trace and its results. */
#include "executor/runtime/pseudo.h"
#include "executor/signals.h"
#include "executor/worker.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define PSEUDO_ENTRY(name) name,
static long (*const pseudo_calls[])(const long *args) = { WIRE_PSEUDO_CALLS(PSEUDO_ENTRY) };

/* The state of one call. It is reached through a pointer, so it keeps its values across a jump. */
struct attempt {
	struct thread *thread;
	const struct call *call;
	struct reader in;
	uint64_t left; /* writes or reads */
	long args[WIRE_MAX_ARGS];
	long result;
	size_t traced;
};

/* The program may have unmapped its own memory, or installed a handler at any address. False after a fault. */
static __attribute__((noinline)) bool survive(struct attempt *attempt, void (*step)(struct attempt *attempt))
{
	sigjmp_buf recovery;
	bool faulted = true;

	if (!sigsetjmp(recovery, 0)) {
		attempt->thread->recovery = &recovery;
		step(attempt);
		faulted = false;
	}
	attempt->thread->recovery = NULL;
	return !faulted;
}

static void write_memory(struct attempt *attempt)
{
	struct write write;

	while (attempt->left) {
		attempt->left--;
		program_take_write(&attempt->in, &attempt->thread->worker->slots, &write);
		if (!attempt->in.failed)
			memcpy((char *)WIRE_DATA_BASE + write.offset, write.bytes, write.len);
	}
}

static void fill_slot(struct slots *slots, unsigned slot, uint64_t value)
{
	slots->values[slot] = value;
	atomic_thread_fence(memory_order_release);
	slots->filled[slot] = true;
}

static void read_memory(struct attempt *attempt)
{
	struct read read;

	while (attempt->left) {
		uint64_t value = 0;

		attempt->left--;
		program_take_read(&attempt->in, &read);
		memcpy(&value, (const char *)WIRE_DATA_BASE + read.offset, format_size(read.format));
		fill_slot(&attempt->thread->worker->slots, read.slot, format_convert(read.format, value));
	}
}

/* A fault skips one item, and the rest go on. */
static void for_each_item(struct attempt *attempt, struct reader items, void (*step)(struct attempt *attempt))
{
	attempt->in = items;
	attempt->left = reader_varint(&attempt->in);
	while (attempt->left)
		survive(attempt, step);
}

/* The worker's own descriptors look closed to the calls that could take them away or change them. */
static void guard_descriptors(const struct call *call, long *args)
{
	if (!(call->rule->effects & EFFECT_STDIO))
		return;
	if (call->number == SYS_close_range && (unsigned)args[0] < PROGRAM_FDS)
		args[1] = MIN((unsigned)args[1], PROGRAM_FDS - 1);
	else if ((unsigned)args[0] - PROGRAM_FDS < FD_END - PROGRAM_FDS)
		args[0] = FD_END;
}

/* These families reach a hypervisor or a coprocessor from any network namespace, so they look absent. */
static void guard_sockets(const struct call *call, long *args)
{
	if (call->number == SYS_socket && ((int)args[0] == AF_VSOCK || (int)args[0] == AF_QIPCRTR))
		args[0] = -1;
}

static void guard_signals(struct attempt *attempt)
{
	signals_guard_call(attempt->call->number, attempt->args);
}

static void make_call(struct attempt *attempt)
{
	const struct kcov *kcov = &attempt->thread->kcov;
	const long *args = attempt->args;
	uint64_t number = attempt->call->number;
	long result;

	kcov_reset(kcov);
	if (number >= WIRE_PSEUDO_BASE)
		result = pseudo_calls[number - WIRE_PSEUDO_BASE](args);
	else if (attempt->call->rule->traits & CALL_SPAWNS)
		result = raw_spawn((long)number, args[0], args[1], args[2], args[3], args[4], args[5]);
	else
		result = raw_syscall((long)number, args[0], args[1], args[2], args[3], args[4], args[5]);
	attempt->traced = kcov_count(kcov);
	attempt->result = result;
}

static void note_effects(struct attempt *attempt)
{
	struct thread *thread = attempt->thread;

	if (undo_note(&thread->worker->run->ledger, attempt->call, attempt->args, attempt->result) & EFFECT_MASK)
		thread->mask_changed = true;
}

static void move_to_cpu(const struct setup *setup, unsigned cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(setup->cpu_ids[cpu % setup->cpus], &set);
	raw(SYS_sched_setaffinity, 0, sizeof(set), &set);
}

/* Passes the turn on ahead of an asynchronous call, which runs on the next CPU so that the two can race. */
static bool launch(struct worker *worker)
{
	if (!crew_has_idle(worker->run))
		return false;
	if (worker->setup->cpus > 1)
		move_to_cpu(worker->setup, worker->index + 1);
	worker->run->launching = true;
	return crew_pass_turn(worker->run);
}

bool invoke_call(struct thread *thread, unsigned index)
{
	struct worker *worker = thread->worker;
	struct run *run = worker->run;
	struct caller *caller = &run->callers[thread->index];
	const struct call *call = &worker->program.calls[index];
	struct attempt attempt = { .thread = thread, .call = call, .result = -EFAULT };
	struct reader args = call->args;

	for_each_item(&attempt, call->writes, write_memory);
	program_take_args(&args, &worker->slots, attempt.args);
	guard_descriptors(call, attempt.args);
	guard_sockets(call, attempt.args);
	if (call->rule->traits & CALL_SLEEPS || call->rule->effects & EFFECT_MASK)
		survive(&attempt, guard_signals);

	uint32_t ticket = watcher_step(worker) << 1 | 1;
	bool launched = call->flags & WIRE_CALL_ASYNC && index + 1 < worker->program.ncalls && launch(worker);
	caller->interrupted = false;
	caller->call = index + 1;
	if (launched) {
		run->launching = false;
	} else {
		run->holder = thread->index;
		run->ticket = ticket;
	}
	if (!survive(&attempt, make_call))
		attempt.traced = kcov_count(&thread->kcov);
	bool kept_turn = !launched && atomic_compare_exchange_strong(&run->ticket, &ticket, 0);
	caller->call = 0;

	bool failed = raw_failed(attempt.result);
	if (!caller->interrupted)
		run->calls[index].status = failed ? 1 - attempt.result : 1;
	if (!failed && call->result_slot)
		fill_slot(&worker->slots, call->result_slot - 1, attempt.result);
	if (!failed)
		for_each_item(&attempt, call->reads, read_memory);
	survive(&attempt, note_effects);
	answer_fold(thread, attempt.traced, index);
	if (launched && worker->setup->cpus > 1)
		move_to_cpu(worker->setup, worker->index);
	return kept_turn;
}
