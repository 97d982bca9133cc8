/* One call of a program: its memory, its arguments, the call itself, its trace and its results. */
#include "executor/runtime/fault.h"
#include "executor/runtime/guard.h"
#include "executor/runtime/pseudo.h"
#include "executor/signals.h"
#include "executor/worker.h"

#include <errno.h>
#include <string.h>

/* Reruns end early after this long. */
#define RERUN_TIME_US 200000

#define PSEUDO_ENTRY(name, nargs) name,
static long (*const pseudo_calls[])(const long *args) = { WIRE_PSEUDO_CALLS(PSEUDO_ENTRY) };

/* The state of one call. It is reached through a pointer, so it keeps its values across a jump. */
struct attempt {
	struct thread *thread;
	const struct call *call;
	struct reader in;
	uint64_t left; /* writes or reads */
	long args[WIRE_MAX_ARGS];
	long result;
	long refusal; /* what it gives without being made, or 0 */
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
		if (attempt->in.failed)
			continue;
		if (write.bytes)
			memcpy((char *)WIRE_DATA_BASE + write.offset, write.bytes, write.len);
		else
			checksum_store((char *)WIRE_DATA_BASE + write.offset, write.addend, write.ranges,
				       write.nranges);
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

static void guard(struct attempt *attempt)
{
	const struct call *call = attempt->call;
	size_t pseudo = call->number - WIRE_PSEUDO_BASE;

	guard_descriptors(call, attempt->args);
	attempt->refusal = -EFAULT;
	if (pseudo < PSEUDO_COUNT)
		attempt->refusal = pseudo_rules[pseudo].weakest > attempt->thread->worker->setup->mode ? -EPERM : 0;
	else
		attempt->refusal = guard_call((long)call->number, attempt->args);
	if (call->rule->traits & CALL_SLEEPS || call->rule->effects & EFFECT_MASK)
		signals_guard_call(call->number, attempt->args);
}

static void make_call(struct attempt *attempt)
{
	const long *args = attempt->args;
	uint64_t number = attempt->call->number;

	attempt->result = -EFAULT;
	kcov_reset(&attempt->thread->kcov);
	if (attempt->refusal)
		attempt->result = attempt->refusal;
	else if (number >= WIRE_PSEUDO_BASE)
		attempt->result = pseudo_calls[number - WIRE_PSEUDO_BASE](args);
	else if (attempt->call->rule->traits & CALL_SPAWNS)
		attempt->result = raw_spawn((long)number, args[0], args[1], args[2], args[3], args[4], args[5]);
	else
		attempt->result = raw_syscall((long)number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

/* Returns whether a fault was injected. */
static bool make_first_call(struct attempt *attempt, unsigned index)
{
	const struct worker *worker = attempt->thread->worker;
	const struct feedback *feedback = worker->setup->feedback;
	const struct call *call = attempt->call;

	if (feedback->marker)
		raw(SYS_write, FD_TRACE, &(uint64_t){ feedback->marker(worker->run->job, index) }, sizeof(uint64_t));
	int counter = call->fail_nth ? fault_arm(call->fail_nth) : -1;

	survive(attempt, make_call);
	if (feedback->judge)
		feedback->judge(attempt->thread, call, attempt->args, attempt->result);
	attempt->traced = kcov_count(&attempt->thread->kcov);
	bool injected = fault_disarm(counter);
	if (call->flags & WIRE_CALL_REMOTE && !raw_failed(attempt->result))
		remote_await(worker);
	return injected;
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

static void record_result(struct attempt *attempt, unsigned index, bool injected)
{
	struct worker *worker = attempt->thread->worker;
	const struct call *call = attempt->call;
	bool failed = raw_failed(attempt->result);

	/* A woken task shows as asleep while it rechecks its condition, so an interrupted call may well have returned.
	 */
	if (!worker->run->callers[attempt->thread->index].interrupted || attempt->result != -EINTR)
		worker->run->calls[index].status = failed ? 1 - attempt->result : 1;
	if (injected)
		worker->run->calls[index].status |= STATUS_FAULT_INJECTED;
	if (!failed && call->result_slot)
		fill_slot(&worker->slots, call->result_slot - 1, attempt->result);
	if (!failed)
		for_each_item(attempt, call->reads, read_memory);
	survive(attempt, note_effects);
	fold_trace(attempt->thread, attempt->traced, index);
}

static void rerun(struct attempt *attempt, const struct caller *caller)
{
	uint64_t deadline_us = os_now_us() + RERUN_TIME_US;

	for (unsigned i = 0; i < attempt->call->reruns && !caller->interrupted; i++) {
		if (i % 16 == 15 && os_now_us() > deadline_us)
			break;
		attempt->thread->worker->mailbox->progress++;
		survive(attempt, make_call);
		survive(attempt, note_effects);
	}
}

bool invoke_call(struct thread *thread, unsigned index)
{
	struct worker *worker = thread->worker;
	struct run *run = worker->run;
	struct caller *caller = &run->callers[thread->index];
	const struct call *call = &worker->program.calls[index];
	struct attempt attempt = { .thread = thread, .call = call };
	struct reader args = call->args;

	for_each_item(&attempt, call->writes, write_memory);
	program_take_args(&args, &worker->slots, attempt.args);
	survive(&attempt, guard);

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
	bool injected = make_first_call(&attempt, index);
	if (call->reruns) {
		record_result(&attempt, index, injected);
		rerun(&attempt, caller);
	}
	bool kept_turn = !launched && atomic_compare_exchange_strong(&run->ticket, &ticket, 0);
	caller->call = 0;
	if (!call->reruns)
		record_result(&attempt, index, injected);
	if (launched && worker->setup->cpus > 1)
		move_to_cpu(worker->setup, worker->index);
	return kept_turn;
}
