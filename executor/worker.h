/*
 * One worker, from the inside. The keeper is the first process of the sandbox and runs no program.
 * It forks the runner, which takes jobs, and replaces it whenever it dies. A program's calls are
 * made by a crew of threads, in the runner or in a disposable child, and the runner's watcher
 * thread notices when one of them sleeps.
 *
 * These threads are made with clone() and share their libc state, so while a program runs they
 * keep to raw() and to functions that hold no lock.
 */
#ifndef EXECUTOR_WORKER_H
#define EXECUTOR_WORKER_H

#include "executor/feedback.h"
#include "executor/kcov.h"
#include "executor/undo.h"

#include <setjmp.h>

#define CREW_THREADS 4
/* The runner's crew comes first, then that of its child. */
#define CALLERS (2 * CREW_THREADS)
#define STACK_BYTES (64U << 10)

#define MAX_KEPT_FDS 2

enum worker_fd {
	FD_DOORBELL = PROGRAM_FDS,
	FD_BROKER,
	FD_NOTES,
	FD_NETWORK,
	FD_FIREWALL,
	FD_IPSEC,
	FD_REMOTE,
	FD_TRACE = FD_REMOTE, /* where there is no remote signal: for markers, or a harness's KCOV */
	FD_FIRST_KEPT,
	FD_FIRST_KCOV = FD_FIRST_KEPT + MAX_KEPT_FDS,
	FD_END = FD_FIRST_KCOV + CALLERS
};

enum order { ORDER_ABSENT, ORDER_IDLE, ORDER_GO, ORDER_FINISH };

/* One thread of a crew. */
struct caller {
	_Atomic uint32_t order;
	_Atomic uint32_t call; /* the index plus 1 of the call that it is in, or 0 */
	_Atomic int tid;
	_Atomic bool interrupted;
};

enum phase {
	PHASE_IDLE,	/* no job */
	PHASE_CALLING,	/* one thread has the turn, and makes the next call */
	PHASE_DRAINING, /* every call was started, and some have not returned */
	PHASE_CLEANING, /* before the first call and after the last */
};

struct call_record {
	uint32_t status; /* as on the wire */
	uint32_t first, count;
};

/* The job at hand, in memory that all the worker's processes share. */
struct run {
	_Atomic uint32_t job;
	_Atomic uint32_t phase;
	_Atomic bool unanswered;
	_Atomic bool complete; /* every call was started and given its time */
	_Atomic bool gave_up;  /* the watcher killed the crew before that */
	unsigned flags;	       /* enum wire_run_flag */
	bool in_place;
	bool network_spoiled; /* the keeper's network namespace is no longer as new */
	uint64_t start_us;
	_Atomic int pid; /* of the crew */

	_Atomic uint32_t steps;	  /* see watcher_step() */
	_Atomic uint32_t started; /* calls */
	/* Not 0 while the thread with the turn is in a call. Whoever swaps it for 0 has the turn. */
	_Atomic uint32_t ticket;
	_Atomic uint32_t holder;    /* that thread */
	_Atomic uint32_t pending;   /* threads at work, plus 1 until the last call is started */
	_Atomic uint32_t launching; /* an asynchronous call has passed the turn on, and is yet to be made */
	_Atomic uint32_t watcher_asleep;
	_Atomic uint32_t steps_held; /* the watcher is about to send signals */
	int watcher_tid;
	struct caller callers[CALLERS];

	struct ledger ledger;
	struct call_record calls[WIRE_MAX_CALLS];
	_Atomic uint32_t nsignal;
	uint32_t signal[MAX_RUN_SIGNAL];
};

/* What a thread needs to fold a trace. The table is empty between calls. */
struct scratch {
	uint32_t table[2 * MAX_CALL_SIGNAL];
	uint32_t positions[MAX_CALL_SIGNAL];
	uint16_t used[MAX_CALL_SIGNAL];
};

struct thread {
	struct worker *worker;
	unsigned index;
	struct kcov kcov;
	sigjmp_buf *volatile recovery;
	bool mask_changed;
	struct scratch scratch;
	char stack[STACK_BYTES] __attribute__((aligned(16)));
};

struct worker {
	const struct setup *setup;
	unsigned index;
	unsigned lacking_fences;
	bool has_admin; /* see sandbox_has_admin() */
	struct kcov remote;
	struct mailbox *mailbox;
	struct run *run;
	struct program program;
	struct slots slots;
	char task_name[24];
	struct thread threads[CALLERS];
	char watcher_stack[STACK_BYTES] __attribute__((aligned(16)));
};

/* The runner's exit status when only a new sandbox will do. */
#define EXIT_SANDBOX_SPOILED 99

/* keeper.c: in the child of sandbox_fork(). */
__attribute__((noreturn)) void keeper_main(const struct setup *setup, struct sandbox *box, struct mailbox *mailbox);
/* Like os_move_fd(), to a number beyond the limit that binds programs. */
bool worker_keep_fd(int from, int to);

/* runner.c */
/* name has room for WIRE_TASK_PREFIX, twelve digits and a NUL. */
void worker_name_task(char *name, uint64_t seq);
__attribute__((noreturn)) void runner_main(struct worker *worker);

/* harness_loop.c: the keeper's work in place of runners. A harness that fails its trial gets a note. */
bool harness_prepare(struct worker *worker, bool on_trial);
__attribute__((noreturn)) void harness_main(struct worker *worker);

/* crew.c */
static inline unsigned crew_first(const struct run *run)
{
	return run->in_place ? 0 : CREW_THREADS;
}
/* Once in each runner. */
void crew_install(struct worker *worker);
/* Makes the calling thread the first of a crew. */
bool crew_found(struct worker *worker, unsigned first);
/* On that thread: runs worker->program, and returns when every call has. */
void crew_run(struct worker *worker);
/* With the turn in hand: gives it to an idle thread. False if there is none. */
bool crew_pass_turn(struct run *run);
bool crew_has_idle(const struct run *run);
/* With the turn in hand, when no call is left to start. */
void crew_end_turns(struct run *run);
/* Ends the runner's spare threads. */
void crew_dismiss(struct worker *worker);

/* invoke.c: makes one call of the program, and returns whether the thread still has the turn. */
bool invoke_call(struct thread *thread, unsigned index);

/* watcher.c */
bool watcher_start(struct worker *worker);
/* Before the keeper kills the runner, whose end would otherwise wait until no other worker wants the CPU. */
void watcher_raise(const struct run *run);
/* Before each step of a job: notes progress, takes the CPU back and wakes the watcher. Returns the new count. */
uint32_t watcher_step(struct worker *worker);

/* fold.c: turns the first `count` entries of the thread's trace into the record of a call. */
void fold_trace(struct thread *thread, size_t count, unsigned call);
/* The same from other entries: two runs of PCs, or comparisons of four words. */
void fold_pcs(struct thread *thread, const uint64_t *pcs, size_t count, const uint64_t *more, size_t nmore,
	      unsigned call);
void fold_comparisons(struct thread *thread, const uint64_t *words, size_t count, unsigned call);

/* remote.c */
/* In the keeper, as root. False, with errno, if there is no buffer; a kernel that cannot fill one is no failure. */
bool remote_start(struct worker *worker, uint32_t instance);
/* Sleeps until other threads have stopped adding to the trace, for at most REMOTE_WAIT_MS. */
void remote_await(const struct worker *worker);

/* answer.c */
/* Once a crew is dead: keeps what its unfinished calls had reached, and marks its threads absent. */
void answer_salvage(struct worker *worker, unsigned first);
void answer_send(struct worker *worker, enum wire_outcome outcome);
/* The same without a look at the clock, which can cost as much as a harness's input. */
void answer_send_timed(struct worker *worker, enum wire_outcome outcome, uint64_t took_us);

/* network.c */
/* Listens for changes to the caller's network namespace. */
bool network_watch(void);
/* Whether anything lasting has changed since the last call. A runner that died took its own interfaces along. */
bool network_changed(bool runner_died);
/* Moves the calling thread to a new namespace. */
bool network_renew(void);

#endif
