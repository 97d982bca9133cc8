/* The worker's long-lived process: it takes a job, runs it here or in a child, undoes it and answers. */
#include "executor/runtime/pseudo.h"
#include "executor/signals.h"
#include "executor/worker.h"

#include <errno.h>
#include <linux/keyctl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whatever a program leaves that the worker does not know to undo lasts no longer than this. */
#define JOBS_PER_RUNNER 8192
/* A new network costs as much as dozens of programs, so only a fresh or clean run gets one without delay. */
#define NETWORK_DELAY_US 8000000

struct runner {
	struct worker *worker;
	uint64_t spoiled_us; /* when the network was found changed, or 0 */
	bool in_keepers_network;
	const struct kept_fd *kept[MAX_KEPT_FDS]; /* from FD_FIRST_KEPT on, or NULL */
};

void worker_name_task(char *name, uint64_t seq)
{
	char digits[12];
	size_t count = 0;

	name = stpcpy(name, WIRE_TASK_PREFIX);
	do
		digits[count++] = (char)('0' + seq % 10);
	while ((seq /= 10) && count < sizeof(digits));
	while (count)
		*name++ = digits[--count];
	*name = '\0';
}

/* Writing also faults the pages in, which would otherwise show in the first call that used each. */
static void clear_data(const struct program *program)
{
	memset((void *)WIRE_DATA_BASE, 0, program->data_extent);
}

static int child_main(void *arg)
{
	struct worker *worker = arg;

	worker->run->pid = (int)raw(SYS_getpid);
	/* Signals to its group then spare the runner. */
	raw(SYS_setpgid, 0, 0);
	if (worker->program.uses_keys)
		raw(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
	clear_data(&worker->program);
	if (crew_found(worker, CREW_THREADS))
		crew_run(worker);
	if (worker->run->ledger.effects & EFFECT_FUSE)
		pseudo_fuse_hang_up();
	return (int)raw(SYS_exit_group, 0);
}

static enum wire_outcome run_in_child(struct worker *worker, enum isolation isolation, bool *exited)
{
	struct thread *first = &worker->threads[CREW_THREADS];
	struct run *run = worker->run;
	int status = 0;

	int flags = SIGCHLD | (isolation == OWN_MEMORY ? 0 : CLONE_VM);
	if (worker->program.mounts && worker->has_admin)
		flags |= CLONE_NEWNS;
	int pid = clone(child_main, first->stack + sizeof(first->stack), flags, worker);
	if (pid < 0)
		_exit(EXIT_FAILURE);
	for (;;) {
		long ended = raw(SYS_wait4, pid, &status, WUNTRACED | __WALL);

		if (ended == pid && WIFSTOPPED(status))
			kill(pid, SIGKILL);
		else if (ended != -EINTR)
			break;
	}
	/* After a fault, signals.c exits with 128 and more. */
	*exited = WIFEXITED(status) && WEXITSTATUS(status) < 128;
	run->phase = PHASE_CLEANING;
	if (run->ledger.effects & EFFECT_TASKS && !(worker->lacking_fences & 1U << FENCE_PID)) {
		kill(-1, SIGKILL);
		while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
			;
	}
	answer_salvage(worker, CREW_THREADS);
	signals_restore_handlers(0);
	return run->complete ? WIRE_DONE : run->gave_up ? WIRE_TIMED_OUT : WIRE_WORKER_DIED;
}

static void renew_network(struct runner *runner)
{
	/* Threads stay in the namespace where they began. */
	crew_dismiss(runner->worker);
	os_close_fds(FD_FIRST_KEPT, FD_FIRST_KEPT + MAX_KEPT_FDS - 1);
	memset(runner->kept, 0, sizeof(runner->kept));
	if (!network_renew())
		_exit(EXIT_SANDBOX_SPOILED);
	runner->spoiled_us = 0;
	runner->in_keepers_network = false;
}

static void check_network(struct runner *runner)
{
	struct worker *worker = runner->worker;
	unsigned effects = worker->run->ledger.effects;

	if (worker->lacking_fences & 1U << FENCE_NET || !(effects & (EFFECT_NETWORK | EFFECT_SETTINGS)))
		return;
	if (!network_changed(false) && !(effects & EFFECT_SETTINGS))
		return;
	if (!runner->spoiled_us)
		runner->spoiled_us = worker->run->start_us;
	if (runner->in_keepers_network)
		worker->run->network_spoiled = true;
	/* Most programs need no more of it than this. */
	sandbox_start_network();
}

static void keep_fd(struct runner *runner, const struct kept_fd *kept)
{
	for (int i = 0; i < MAX_KEPT_FDS && runner->kept[i] != kept; i++) {
		if (runner->kept[i])
			continue;
		runner->kept[i] = kept;
		*kept->fd = worker_keep_fd(kept->open(), FD_FIRST_KEPT + i) ? FD_FIRST_KEPT + i : -1;
		network_changed(false);
		return;
	}
}

static void prepare_pseudo_calls(struct runner *runner)
{
	for (uint64_t left = runner->worker->program.pseudo_calls; left; left &= left - 1)
		if (pseudo_rules[__builtin_ctzll(left)].kept)
			keep_fd(runner, pseudo_rules[__builtin_ctzll(left)].kept);
}

static void undo_pseudo_calls(const struct program *program)
{
	for (uint64_t left = program->pseudo_calls; left; left &= left - 1)
		if (pseudo_rules[__builtin_ctzll(left)].undo)
			pseudo_rules[__builtin_ctzll(left)].undo();
}

static void begin_job(struct worker *worker, const struct job *job)
{
	struct run *run = worker->run;

	run->start_us = os_now_us();
	run->flags = job->flags;
	run->phase = PHASE_CLEANING;
	watcher_step(worker);
	worker_name_task(worker->task_name, job->seq);
	raw(SYS_prctl, PR_SET_NAME, worker->task_name);
}

/* Returns the exit status that asks the keeper for a new start, or 0 to go on. */
static int run_job(struct runner *runner, const struct job *job, pid_t pid)
{
	struct worker *worker = runner->worker;
	struct program *program = &worker->program;
	struct run *run = worker->run;
	enum wire_outcome outcome = WIRE_DONE;
	bool fresh = job->flags & WIRE_RUN_FRESH, exited = false;

	begin_job(worker, job);
	if (!program_decode(program, &worker->setup->queue->bytes[job->offset], job->len, worker->setup->sandbox.mode,
			    worker->lacking_fences)) {
		answer_send(worker, WIRE_REFUSED);
		return 0;
	}
	if (runner->spoiled_us && program->uses_network &&
	    (job->flags & (WIRE_RUN_FRESH | WIRE_RUN_CLEAN) || run->start_us - runner->spoiled_us > NETWORK_DELAY_US))
		renew_network(runner);
	prepare_pseudo_calls(runner);
	kcov_reset(&worker->remote);
	memset(run->calls, 0, program->ncalls * sizeof(run->calls[0]));
	memset(worker->slots.filled, 0, sizeof(worker->slots.filled));

	enum isolation isolation =
		fresh || job->flags & WIRE_RUN_COMPARISONS ? MAX(program->isolation, OWN_TASK) : program->isolation;
	run->in_place = isolation == IN_PLACE;
	worker->mailbox->progress++;
	worker->mailbox->calling = true;
	if (run->in_place) {
		run->pid = pid;
		clear_data(program);
		crew_run(worker);
	} else {
		outcome = run_in_child(worker, isolation, &exited);
	}

	watcher_step(worker);
	worker->mailbox->calling = false;
	bool process_ok = !run->in_place || undo_process(&run->ledger);
	process_ok &= isolation == OWN_MEMORY || undo_memory(&run->ledger);
	undo_pseudo_calls(program);
	bool sandbox_ok = undo_sandbox(&run->ledger);
	check_network(runner);
	undo_clear(&run->ledger);
	answer_send(worker, outcome);
	if (!sandbox_ok || (runner->spoiled_us && !worker->has_admin))
		return EXIT_SANDBOX_SPOILED;
	/* A child that crashed or was killed in the shared address space may have left it in any state. */
	return process_ok && (outcome == WIRE_DONE || exited || isolation == OWN_MEMORY) ? 0 : EXIT_FAILURE;
}

static bool start(struct runner *runner)
{
	struct worker *worker = runner->worker;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 1);
	setpgid(0, 0);
	sandbox_write_file("/proc/self/oom_score_adj", "1000");
	/* A forked child has no use for these, and copying their page tables is much of its cost. */
	for (unsigned i = 0; i < CREW_THREADS; i++)
		madvise(worker->threads[i].kcov.area, KCOV_BYTES, MADV_DONTFORK);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ PROGRAM_FDS, FD_END });
	/* It waits for the first program that needs the network. */
	runner->spoiled_us = worker->run->network_spoiled;
	crew_install(worker);
	return crew_found(worker, 0) && watcher_start(worker);
}

void runner_main(struct worker *worker)
{
	struct runner runner = { .worker = worker, .in_keepers_network = true };
	const struct setup *setup = worker->setup;
	struct run *run = worker->run;
	pid_t pid = getpid();
	int status = start(&runner) ? 0 : EXIT_SANDBOX_SPOILED;

	mailbox_note_runner(worker->mailbox);
	for (unsigned jobs = 0; !status && jobs < JOBS_PER_RUNNER; jobs++) {
		run->started = run->nsignal = 0;
		run->complete = run->gave_up = run->in_place = false;
		run->phase = PHASE_IDLE;
		run->unanswered = true;
		claims_take(setup, worker->index, FD_DOORBELL, &run->job);
		status = run_job(&runner, &setup->queue->jobs[run->job % QUEUE_JOBS], pid);
	}
	_exit(status);
}
