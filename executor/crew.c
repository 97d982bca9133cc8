/*
 * The threads that make a program's calls. One has the turn and goes from call to call. When it
 * sleeps, the watcher hands the turn to an idle thread, and the sleeper finishes only that call.
 */
#include "executor/signals.h"
#include "executor/worker.h"

#include <sys/prctl.h>

#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM)
#define MAX_LAUNCH_YIELDS 8
#define MAX_WAKE_YIELDS 16

/* For the fault handler. */
static struct worker *this_worker;

static sigjmp_buf *find_recovery(void)
{
	long tid = raw(SYS_gettid);

	for (unsigned i = 0; i < CALLERS; i++)
		if (this_worker->run->callers[i].tid == tid)
			return this_worker->threads[i].recovery;
	return NULL;
}

void crew_install(struct worker *worker)
{
	this_worker = worker;
	signals_install(find_recovery);
}

static bool enlist(struct thread *thread)
{
	const struct feedback *feedback = thread->worker->setup->feedback;

	thread->recovery = NULL;
	thread->mask_changed = false;
	thread->worker->run->callers[thread->index].tid = (int)raw(SYS_gettid);
	/* Only a child's crew collects comparisons: a thread that changed its mode would lose its remote handle. */
	return !feedback->enlist ||
	       feedback->enlist(thread, thread->index >= CREW_THREADS &&
						thread->worker->run->flags & WIRE_RUN_COMPARISONS &&
						thread->worker->setup->features & WIRE_HAS_COMPARISONS);
}

bool crew_found(struct worker *worker, unsigned first)
{
	worker->run->callers[first].order = ORDER_GO;
	return enlist(&worker->threads[first]);
}

bool crew_has_idle(const struct run *run)
{
	for (unsigned i = crew_first(run); i < crew_first(run) + CREW_THREADS; i++)
		if (run->callers[i].order == ORDER_IDLE)
			return true;
	return false;
}

bool crew_pass_turn(struct run *run)
{
	for (unsigned i = crew_first(run); i < crew_first(run) + CREW_THREADS; i++) {
		struct caller *caller = &run->callers[i];

		if (caller->order == ORDER_IDLE) {
			run->pending++;
			caller->order = ORDER_GO;
			os_wake(&caller->order);
			return true;
		}
	}
	return false;
}

/* The last one out tells the first thread, which is idle by then. */
static void drop_pending(struct run *run, bool is_first)
{
	struct caller *first = &run->callers[crew_first(run)];

	if (--run->pending)
		return;
	first->order = ORDER_FINISH;
	if (!is_first)
		os_wake(&first->order);
}

void crew_end_turns(struct run *run)
{
	run->phase = PHASE_DRAINING;
	drop_pending(run, false);
}

static int spare_main(void *arg);

/* A thread cannot be made once the only one sleeps, so it is made before a call that might. */
static void ensure_spare(struct worker *worker)
{
	struct run *run = worker->run;

	if (crew_has_idle(run))
		return;
	for (unsigned i = crew_first(run); i < crew_first(run) + CREW_THREADS; i++) {
		struct thread *thread = &worker->threads[i];

		if (run->callers[i].order != ORDER_ABSENT)
			continue;
		run->callers[i].order = ORDER_IDLE;
		if (clone(spare_main, thread->stack + sizeof(thread->stack), THREAD_FLAGS, thread) < 0)
			run->callers[i].order = ORDER_ABSENT;
		return;
	}
}

static bool sleeper_owes_resource(const struct worker *worker)
{
	const struct run *run = worker->run;

	for (unsigned i = crew_first(run); i < crew_first(run) + CREW_THREADS; i++) {
		uint32_t call = run->callers[i].call - 1;

		if (call < worker->program.ncalls && worker->program.calls[call].result_slot)
			return true;
	}
	return false;
}

/* A sleeper that the last call woke may bring a resource that the next one needs. One yield does not always pick it. */
static void let_sleepers_finish(const struct worker *worker)
{
	unsigned yields = 0;

	do
		raw(SYS_sched_yield);
	while (++yields < MAX_WAKE_YIELDS && sleeper_owes_resource(worker));
}

static void take_turns(struct thread *thread)
{
	struct worker *worker = thread->worker;
	const struct program *program = &worker->program;
	struct run *run = worker->run;

	for (unsigned yields = 0; run->launching && yields < MAX_LAUNCH_YIELDS; yields++)
		raw(SYS_sched_yield);
	while (run->started < program->ncalls) {
		unsigned index = run->started++;
		const struct call *call = &program->calls[index];

		worker->mailbox->grace_ms = call->timeout_ms;
		if (run->pending > 2 && !(index && call[-1].flags & WIRE_CALL_ASYNC))
			let_sleepers_finish(worker);
		if (index + 1 < program->ncalls && (call->rule->traits & CALL_SLEEPS || call->flags & WIRE_CALL_ASYNC))
			ensure_spare(worker);
		if (!invoke_call(thread, index))
			return;
	}
	crew_end_turns(run);
}

/* Does the thread's share of a program each time it is given the turn, until it is told to finish. */
static void serve(struct thread *thread, bool named)
{
	struct run *run = thread->worker->run;
	struct caller *caller = &run->callers[thread->index];
	bool is_first = thread->index % CREW_THREADS == 0;

	for (uint32_t order; (order = caller->order) != ORDER_FINISH;) {
		if (order != ORDER_GO) {
			os_wait(&caller->order, order, 0);
			continue;
		}
		if (!named)
			raw(SYS_prctl, PR_SET_NAME, thread->worker->task_name);
		take_turns(thread);
		if (thread->worker->setup->feedback->marker)
			raw(SYS_write, FD_TRACE, &(uint64_t){ 0 }, sizeof(uint64_t));
		if (thread->mask_changed && !is_first)
			signals_restore_thread();
		thread->mask_changed = false;
		caller->order = ORDER_IDLE;
		drop_pending(run, is_first);
	}
}

static int spare_main(void *arg)
{
	struct thread *thread = arg;
	struct run *run = thread->worker->run;

	/* Only the program can have broken this, in a disposable process; its calls then give no signal. */
	if (!enlist(thread))
		kcov_reset(&thread->kcov);
	/* It has its maker's mask, which must not outlast the program. */
	if (run->in_place)
		signals_restore_thread();
	serve(thread, false);
	return 0;
}

void crew_run(struct worker *worker)
{
	struct run *run = worker->run;
	unsigned first = crew_first(run);

	run->ticket = 0;
	run->launching = false;
	run->pending = 2;
	run->callers[first].order = ORDER_GO;
	run->phase = PHASE_CALLING;
	serve(&worker->threads[first], true);
	run->complete = true;
	run->phase = PHASE_CLEANING;
}

void crew_dismiss(struct worker *worker)
{
	for (unsigned i = 1; i < CREW_THREADS; i++) {
		struct caller *caller = &worker->run->callers[i];

		if (caller->order == ORDER_ABSENT)
			continue;
		caller->order = ORDER_FINISH;
		os_wake(&caller->order);
		/* Its stack and its KCOV buffer are free once it is gone. */
		while (!caller->tid || raw(SYS_tkill, caller->tid, 0) == 0)
			os_wait(&caller->order, ORDER_FINISH, 1);
		*caller = (struct caller){ .order = ORDER_ABSENT };
	}
}
