/*
 * The watcher has the lowest priority on the worker's CPU, so it runs the moment that nothing else
 * there can. The scheduler also gives it the odd slice, so it asks /proc before it believes in a sleep.
 */
#include "executor/signals.h"
#include "executor/worker.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* Uninterruptible sleep mostly ends by itself, after a grace period of RCU or some I/O. */
#define GRACE_US 250000
/* After this long, calls that outlast the program are ended along with their process. */
#define GIVE_UP_US 1500000
#define LINGER_US 30000
/* Each look costs as much as a few calls, so naps grow with the wait. A step ends one at once. */
#define NAP_MS 10
#define MAX_NAP_MS 300

struct watcher {
	struct worker *worker;
	struct run *run;
	struct {
		int tid, fd;
	} stats[CALLERS];
	uint32_t step; /* the last that it saw, and since when */
	uint64_t since_us;
	bool raised, napped; /* it has the normal priority; its last look ended in a nap */
};

uint32_t watcher_step(struct worker *worker)
{
	struct run *run = worker->run;
	uint32_t step = ++run->steps;

	worker->mailbox->progress++;
	while (run->steps_held)
		os_wait(&run->steps_held, true, 0);
	if (run->watcher_asleep) {
		worker->setup->claims->busy[worker->index] = true;
		run->watcher_asleep = false;
		os_wake(&run->watcher_asleep);
	}
	return step;
}

static void set_raised(struct watcher *watcher, bool raised)
{
	if (watcher->raised != raised)
		raw(SYS_sched_setscheduler, 0, raised ? SCHED_OTHER : SCHED_IDLE, &(struct sched_param){ 0 });
	watcher->raised = raised;
}

void watcher_raise(const struct run *run)
{
	if (run->watcher_tid > 1)
		raw(SYS_sched_setscheduler, run->watcher_tid, SCHED_OTHER, &(struct sched_param){ 0 });
}

/* Leaves the CPU to another worker until this one takes a step, or for timeout_ms unless that is 0. */
static void nap(struct watcher *watcher, unsigned timeout_ms)
{
	const struct worker *worker = watcher->worker;
	struct run *run = watcher->run;

	run->watcher_asleep = true;
	if (run->steps != watcher->step)
		return;
	if (timeout_ms) {
		/* At the lowest priority it would not get back from that worker in time, nor even be able to die. */
		set_raised(watcher, true);
		watcher->napped = true;
		worker->setup->claims->busy[worker->index] = false;
		claims_wake(worker->setup, worker->index % worker->setup->cpus);
	}
	os_wait(&run->watcher_asleep, true, timeout_ms);
}

/* How long it has seen no step. */
static uint64_t waited_us(struct watcher *watcher)
{
	uint64_t now_us = os_now_us();

	if (!watcher->since_us)
		watcher->since_us = now_us;
	return now_us - watcher->since_us;
}

/* Like nap(), and tells the supervisor that this is no spin. */
static void sit_out(struct watcher *watcher, uint64_t us)
{
	watcher->worker->mailbox->progress++;
	nap(watcher, MIN(MAX(us / 1000, NAP_MS), MAX_NAP_MS));
}

/* The letter that ps shows. A thread that cannot be looked at counts as asleep, and one that is gone as 'X'. */
static char thread_state(struct watcher *watcher, unsigned index)
{
	int tid = watcher->run->callers[index].tid;
	char text[64];

	if (watcher->stats[index].tid != tid) {
		if (watcher->stats[index].tid)
			raw(SYS_close, watcher->stats[index].fd);
		snprintf(text, sizeof(text), "/proc/%d/task/%d/stat", watcher->run->pid, tid);
		watcher->stats[index].tid = tid;
		watcher->stats[index].fd = (int)raw(SYS_openat, AT_FDCWD, text, O_RDONLY);
	}
	long len = raw(SYS_pread64, watcher->stats[index].fd, text, sizeof(text), 0);
	if (len <= 0)
		return raw(SYS_tkill, tid, 0) ? 'X' : 'S';
	/* "tid (name) S ...", where only the name can hold a parenthesis. */
	const char *close = memrchr(text, ')', len);
	return close && close + 2 < text + len ? close[2] : 'S';
}

/* A tracer lets its tracee go on. */
static bool is_running(char state)
{
	return state == 'R' || state == 't';
}

static bool has_ended(char state)
{
	return strchr("XZT", state);
}

/*
 * A watcher can lose the CPU for as long as the worker has work, so a signal could hit a later call or program than
 * the one it saw. This holds up the next step until release_steps(), and returns whether none was taken since the look.
 */
static bool hold_steps(struct watcher *watcher)
{
	set_raised(watcher, true);
	watcher->run->steps_held = true;
	return watcher->run->steps == watcher->step;
}

static void release_steps(struct run *run)
{
	run->steps_held = false;
	os_wake(&run->steps_held);
}

/* Sets *verdict first, unless that is NULL. */
static void kill_crew(struct watcher *watcher, _Atomic bool *verdict)
{
	if (hold_steps(watcher)) {
		if (verdict)
			*verdict = true;
		raw(SYS_kill, watcher->run->pid, SIGKILL);
	}
	release_steps(watcher->run);
	nap(watcher, NAP_MS);
}

/* `callers` has a bit for each. */
static void interrupt(struct watcher *watcher, unsigned callers)
{
	struct run *run = watcher->run;
	bool is_current = hold_steps(watcher);

	for (; is_current && callers; callers &= callers - 1) {
		struct caller *caller = &run->callers[__builtin_ctz(callers)];

		caller->interrupted = true;
		raw(SYS_tgkill, run->pid, caller->tid, SIGNAL_INTERRUPT);
	}
	release_steps(run);
}

/* With every thread asleep, the oldest call makes way. */
static void free_a_thread(struct watcher *watcher)
{
	struct run *run = watcher->run;
	unsigned oldest = run->holder % CALLERS;

	for (unsigned i = crew_first(run); i < crew_first(run) + CREW_THREADS; i++)
		if (run->callers[i].call && run->callers[i].call < run->callers[oldest].call)
			oldest = i;
	if (!run->callers[oldest].interrupted) {
		interrupt(watcher, 1U << oldest);
	} else if (waited_us(watcher) > GIVE_UP_US) {
		kill_crew(watcher, &run->gave_up);
	} else if (!is_running(thread_state(watcher, oldest))) {
		sit_out(watcher, waited_us(watcher));
	}
}

static void watch_call(struct watcher *watcher)
{
	struct run *run = watcher->run;
	const struct program *program = &watcher->worker->program;
	uint32_t ticket = run->ticket, started = run->started;

	if (!ticket || started - 1 >= program->ncalls)
		return;
	char state = thread_state(watcher, run->holder % CALLERS);
	if (is_running(state) || run->ticket != ticket)
		return;
	if (has_ended(state)) {
		kill_crew(watcher, NULL);
		return;
	}

	uint64_t patience_us = program->calls[started - 1].timeout_ms * 1000ULL + (state == 'S' ? 0 : GRACE_US);
	if (patience_us && waited_us(watcher) < patience_us) {
		uint64_t waited = waited_us(watcher), left = patience_us - MIN(waited, patience_us);

		/* An uninterruptible sleep may turn into one that nothing is waited for. */
		sit_out(watcher, program->calls[started - 1].timeout_ms ? left : MIN(left, 2 * waited));
	} else if (started < program->ncalls && !crew_has_idle(run)) {
		free_a_thread(watcher);
	} else if (atomic_compare_exchange_strong(&run->ticket, &ticket, 0)) {
		if (started == program->ncalls)
			crew_end_turns(run);
		else
			crew_pass_turn(run);
	}
}

/* Calls that the last ones woke get to finish. Those that still sleep are interrupted. */
static void watch_drain(struct watcher *watcher)
{
	struct run *run = watcher->run;
	unsigned first = crew_first(run), asleep = 0;
	bool stubborn = false;

	for (unsigned i = first; i < first + CREW_THREADS; i++) {
		if (!run->callers[i].call)
			continue;
		char state = thread_state(watcher, i);
		if (is_running(state))
			return;
		if (state == 'S' && !run->callers[i].interrupted)
			asleep |= 1U << i;
		else
			stubborn = true;
	}
	if (asleep)
		interrupt(watcher, asleep);
	if (asleep || !stubborn || run->steps != watcher->step)
		return;
	if (waited_us(watcher) < GIVE_UP_US)
		sit_out(watcher, waited_us(watcher));
	else
		kill_crew(watcher, &run->complete);
}

/* Closing a descriptor can sleep. A wrong guess only lets a second worker start. */
static void watch_cleaning(struct watcher *watcher)
{
	struct run *run = watcher->run;
	uint64_t waited = waited_us(watcher);

	/* A socket may linger for as long as the program told it to. */
	if (waited > LINGER_US && run->in_place && thread_state(watcher, 0) == 'S')
		interrupt(watcher, 1U << 0);
	else if (waited < GIVE_UP_US)
		sit_out(watcher, 2 * waited);
	else
		nap(watcher, MAX_NAP_MS);
}

static int watcher_main(void *arg)
{
	struct worker *worker = arg;
	struct watcher watcher = { .worker = worker, .run = worker->run, .raised = true };
	struct run *run = worker->run;
	unsigned looks = 0;

	for (;; raw(SYS_sched_yield)) {
		uint32_t step = run->steps;

		set_raised(&watcher, watcher.napped && step == watcher.step);
		watcher.napped = false;
		if (step != watcher.step) {
			watcher.step = step;
			watcher.since_us = 0;
			looks = 0;
		}
		enum phase phase = run->phase;

		if (phase == PHASE_IDLE)
			nap(&watcher, 0);
		else if (!looks++)
			continue; /* most odd slices end here: after a yield, a crew that can run has taken a step */
		else if (phase == PHASE_CALLING)
			watch_call(&watcher);
		else if (phase == PHASE_DRAINING)
			watch_drain(&watcher);
		else
			watch_cleaning(&watcher);
	}
	return 0;
}

bool watcher_start(struct worker *worker)
{
	const uint64_t all = UINT64_MAX;
	uint64_t before;

	/* It takes no signals, and has descriptors of its own. */
	raw(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
	int tid = clone(watcher_main, worker->watcher_stack + sizeof(worker->watcher_stack),
			CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, worker);
	raw(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	worker->run->watcher_tid = tid;
	return tid > 0;
}
