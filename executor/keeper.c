/* The first process of a worker's sandbox. Signals from programs cannot end it, so it clears up after them. */
#include "executor/runtime/pseudo.h"
#include "executor/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

bool worker_keep_fd(int from, int to)
{
	struct rlimit limit = { FD_END, FD_END };

	setrlimit(RLIMIT_NOFILE, &limit);
	bool moved = os_move_fd(from, to);
	limit.rlim_cur = PROGRAM_FDS;
	setrlimit(RLIMIT_NOFILE, &limit);
	return moved;
}

static bool make_plain(struct kcov *trace)
{
	if (!trace->area)
		*trace = (struct kcov){ -1, KCOV_WORDS, os_map_shared(KCOV_BYTES) };
	return trace->area;
}

static bool make_traces(struct worker *worker)
{
	const struct feedback *feedback = worker->setup->feedback;
	bool made = (!feedback->equip || feedback->equip(worker)) && make_plain(&worker->remote);

	for (unsigned i = 0; i < CALLERS; i++) {
		worker->threads[i].worker = worker;
		worker->threads[i].index = i;
		made = made && make_plain(&worker->threads[i].kcov);
	}
	return made;
}

/* Everything that needs root, or the board's own file system. */
static bool equip(struct worker *worker, struct sandbox *box)
{
	const struct setup *setup = worker->setup;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(setup->cpu_ids[worker->index % setup->cpus], &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		return sandbox_fail(box, "bind a worker to", "its CPU");
	if (dup2(setup->doorbell, FD_DOORBELL) < 0)
		return sandbox_fail(box, "keep", "the doorbell");
	pseudo_broker_fd = dup2(setup->broker, FD_BROKER);
	if (setup->harness && dup2(setup->notes, FD_NOTES) < 0)
		return sandbox_fail(box, "keep", "the socket for notes");
	os_close_fds(STDERR_FILENO + 1, FD_DOORBELL - 1);
	os_close_fds(setup->harness ? FD_NOTES + 1 : FD_NOTES, 1023);
	if (!make_traces(worker))
		return sandbox_fail(box, "open", "a worker's traces");
	worker->run = os_map_shared(sizeof(*worker->run));
	if (!worker->run || mprotect(setup->queue, sizeof(*setup->queue), PROT_READ) ||
	    mprotect(setup->text.known, setup->text.known_bytes, PROT_READ))
		return sandbox_fail(box, "map", "a worker's memory");
	if (!undo_map_data(WIRE_DATA_BASE, WIRE_DATA_BASE + WIRE_DATA_SIZE))
		return sandbox_fail(box, "map the data area, which needs", "virtual addresses of 39 bits or more");
	return true;
}

static bool settle(struct worker *worker, struct sandbox *box)
{
	struct ledger unnamed = { .effects = EFFECT_HOSTNAME };

	worker->lacking_fences = sandbox_lacking_fences(box);
	worker->has_admin = sandbox_has_admin(box);
	/* Its sockets are in the board's own network, where a real capability would count. */
	if (box->mode == SANDBOX_ROOT || box->lacks[FENCE_USER]) {
		close(FD_BROKER);
		pseudo_broker_fd = -1;
	}
	if (!undo_open_stdio())
		return sandbox_fail(box, "open", "/dev/null");
	if (!box->lacks[FENCE_NET] && !network_watch())
		return sandbox_fail(box, "watch", "the network");
	undo_sandbox(&unnamed);
	if (worker->setup->survey && worker->index == 0)
		survey_take(worker->setup->survey);
	if (worker->setup->survey)
		munmap(worker->setup->survey, sizeof(struct survey));
	/* A change of user clears the first. The second stands in for being the first process of a PID namespace. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return true;
}

static bool is_overdue(const struct worker *worker)
{
	return worker->run->unanswered && worker->mailbox->overdue == claim_word(worker->run->job, worker->index + 1);
}

/* Returns the runner's wait status, once it has ended or stopped. With an overdue job it counts as stopped. */
static int wait_for_runner(const struct worker *worker, pid_t runner)
{
	sigset_t wanted;
	int status;

	/* SIGCHLD and SIGUSR1 are news. What programs send must go too, or it fills their user's queue for good. */
	sigfillset(&wanted);
	while (!is_overdue(worker)) {
		pid_t pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);

		if (pid == runner)
			return status;
		if (pid <= 0)
			sigwaitinfo(&wanted, NULL);
	}
	return W_STOPCODE(SIGSTOP);
}

/* Returns false if the sandbox is of no more use. */
static bool clear_up(struct worker *worker, int status)
{
	struct run *run = worker->run;
	bool overdue = is_overdue(worker);

	worker->mailbox->overdue = worker->mailbox->calling = 0;
	worker->setup->claims->busy[worker->index] = false;
	claims_wake(worker->setup, worker->index % worker->setup->cpus);
	if (!WIFEXITED(status) && !WIFSIGNALED(status))
		watcher_raise(run);
	/* This reaches the sandbox's user alone, with or without a PID namespace. */
	kill(-1, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
		;
	answer_salvage(worker, 0);
	answer_salvage(worker, CREW_THREADS);
	run->watcher_asleep = run->steps_held = false;
	run->phase = PHASE_IDLE;

	run->ledger.effects |= EFFECTS_UNKNOWN | EFFECT_LOOP;
	bool ok = undo_sandbox(&run->ledger);
	if (!(worker->lacking_fences & 1U << FENCE_NET) &&
	    (network_changed(true) || run->ledger.effects & EFFECT_SETTINGS))
		run->network_spoiled = true;
	undo_clear(&run->ledger);
	/* The supervisor drops this if the runner died before its claim was made. */
	if (run->unanswered)
		answer_send(worker, overdue || run->gave_up ? WIRE_TIMED_OUT
				    : run->complete	    ? WIRE_DONE
							    : WIRE_WORKER_DIED);
	claims_ring(FD_DOORBELL);
	return ok;
}

void keeper_main(const struct setup *setup, struct sandbox *box, struct mailbox *mailbox)
{
	static struct worker worker;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	worker.setup = setup;
	worker.index = worker.slots.worker = box->index;
	worker.mailbox = mailbox;

	bool ok = equip(&worker, box) && sandbox_enter(box) && settle(&worker, box);
	if (ok && setup->harness && !harness_prepare(&worker, setup->survey != NULL))
		ok = sandbox_fail(box, "start", "the harness");
	mailbox->sandbox = *box;
	mailbox->state = ok ? MAILBOX_READY : MAILBOX_FAILED;
	os_wake(&mailbox->state);
	if (ok && setup->harness)
		harness_main(&worker);
	while (ok) {
		pid_t runner = fork();

		if (runner == 0)
			runner_main(&worker);
		if (runner < 0)
			break;
		int status = wait_for_runner(&worker, runner);
		mailbox->down_us = os_now_us();
		ok = clear_up(&worker, status) && !(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SANDBOX_SPOILED);
	}
	_exit(EXIT_FAILURE);
}
