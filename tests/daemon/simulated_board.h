/*
 * A board with one made-up bug and a clock of its own, which runs a search's trials through the real runner.
 * The bug fires in a program that opens the device, arms it with 7 and then fires it. struct habits adds to that.
 */
#ifndef TESTS_DAEMON_SIMULATED_BOARD_H
#define TESTS_DAEMON_SIMULATED_BOARD_H

#include "daemon/repro/runner.h"
#include "tests/support/test.h"

#define BOOT_MS 20000
#define PROGRAM_MS 5
#define MAX_TRIALS 5000

static const char simulated_calls[] = "resource fd_dev[int32]: -1\n"
				      "open$dev(flags int32) fd_dev\n"
				      "ioctl$ARM(fd fd_dev, value int32)\n"
				      "ioctl$FIRE(fd fd_dev, value int32)\n"
				      "ioctl$PRIME(fd fd_dev)\n"
				      "ioctl$IDLE(fd fd_dev, value int32)\n"
				      "ioctl$OTHER(fd fd_dev)\n"
				      "alarm(seconds int32)\n"
				      "getpid()\n";
static const char simulated_numbers[] =
	"arches = amd64\n__NR_getpid = 1\n__NR_open = 2\n__NR_alarm = 3\n__NR_ioctl = 4\n";

struct habits {
	bool fatal;	    /* the kernel does not survive the report */
	bool once;	    /* it seems to, but says nothing more in that boot */
	bool damages;	    /* after a report, firing is enough */
	bool unnamed;	    /* the report names no program */
	bool never_in_c;    /* only under the executor */
	bool needs_async;   /* the arming must not be waited for */
	bool has_other;	    /* ioctl$OTHER crashes the kernel in another way */
	unsigned one_in;    /* tries that fire */
	unsigned primed_ms; /* another program must have primed the device this long before */
	unsigned delay_ms;  /* of the report */
	unsigned fail_nth;  /* of the firing call */
	enum wire_sandbox sandbox;
};

struct simulated_board {
	struct habits habits;
	const struct sys *sys;
	struct rng rng;
	uint64_t now_ms, seq;
	unsigned boots, trials, bare_runs;
	/* Of this boot. */
	bool dead, reported;
	uint64_t primed_at_ms;
	/* The report that is on its way, if due_ms is not 0. */
	uint64_t due_ms, named_seq;
	bool is_other;
};

static void simulated_report(struct simulated_board *board, bool is_other)
{
	if (board->due_ms)
		return;
	board->due_ms = board->now_ms + (is_other ? 0 : board->habits.delay_ms);
	board->named_seq = board->habits.unnamed && !is_other ? 0 : board->seq;
	board->is_other = is_other;
}

static bool simulated_bug_is_ripe(struct simulated_board *board, enum wire_sandbox sandbox)
{
	const struct habits *habits = &board->habits;

	if (habits->primed_ms && (!board->primed_at_ms || board->now_ms < board->primed_at_ms + habits->primed_ms))
		return false;
	if (sandbox < habits->sandbox || (habits->once && board->reported))
		return false;
	return habits->one_in <= 1 || rng_next(&board->rng) % habits->one_in == 0;
}

static void simulated_run(struct simulated_board *board, const struct prog *prog, enum wire_sandbox sandbox,
			  bool threads)
{
	const struct habits *habits = &board->habits;
	bool armed = habits->damages && board->reported;

	board->now_ms += PROGRAM_MS;
	for (size_t i = 0; i < prog_len(prog); i++) {
		SCOPED(buf_free) struct buf line = { 0 };
		struct call_props props = prog_props(prog, i);

		prog_format_call(prog, i, &line);

		const char *call = buf_str(&line);

		if (strstr(call, "$ARM(r") && strstr(call, ", 0x7)"))
			armed |= !habits->needs_async || (props.async && threads);
		else if (strstr(call, "$PRIME(r"))
			board->primed_at_ms = board->now_ms;
		else if (strstr(call, "$OTHER(r") && habits->has_other)
			simulated_report(board, true);
		else if (strstr(call, "$FIRE(r") && armed &&
			 (!habits->fail_nth || props.fail_nth == habits->fail_nth) &&
			 simulated_bug_is_ripe(board, sandbox))
			simulated_report(board, false);
	}
}

static bool simulated_report_has_come(const struct simulated_board *board)
{
	return board->due_ms && board->now_ms >= board->due_ms;
}

static void simulated_run_file(struct simulated_board *board, const struct trial *trial)
{
	const struct recipe *recipe = trial->recipe;
	uint64_t end_ms = board->now_ms + trial->limit_ms;

	board->bare_runs += trial->form->bare;
	do {
		for (size_t i = 0; i < recipe->nsteps && !board->habits.never_in_c; i++) {
			board->now_ms += recipe->steps[i].pause_ms;
			simulated_run(board, recipe->steps[i].prog,
				      trial->form->bare ? WIRE_SANDBOX_ROOT : recipe->sandbox, trial->form->threads);
		}
		board->now_ms += PROGRAM_MS;
	} while (trial->form->repeat && board->now_ms < end_ms && !simulated_report_has_come(board));
	board->named_seq = 0;
}

static void simulated_step(struct simulated_board *board, struct runner *runner)
{
	SCOPED(buf_free) struct buf wire = { 0 };
	struct job job = { .wire = &wire };
	struct error err;

	if (!runner_next(runner, &job, board->now_ms)) {
		board->now_ms += 4 * (uint64_t)PROGRAM_MS;
		return;
	}
	SCOPED(prog_freep) struct prog *prog = prog_decode(board->sys, wire.data, wire.len, &err);

	assert_ok(prog, &err);
	board->seq++;
	simulated_run(board, prog, WIRE_RUN_SANDBOX_OF(job.flags), true);
	runner_answered(runner, board->now_ms);
}

static struct trial_outcome simulated_trial(struct simulated_board *board, const struct trial *trial)
{
	struct runner runner;

	runner_start(&runner, trial, false, board->now_ms);
	if (trial->form) {
		simulated_run_file(board, trial);
		runner_answered(&runner, board->now_ms);
	}
	while (!simulated_report_has_come(board) && !runner_has_missed(&runner, board->now_ms))
		simulated_step(board, &runner);

	const struct incident incident = { .named_seq = board->named_seq, .last_seq = board->seq };
	bool crashed = simulated_report_has_come(board);
	struct trial_outcome outcome = runner_outcome(&runner, crashed ? &incident : NULL);

	outcome.spent_ms = board->now_ms;
	if (crashed) {
		board->reported = true;
		board->dead = board->habits.fatal || board->is_other;
		board->due_ms = 0;
		outcome.end = board->is_other ? TRIAL_OTHER : TRIAL_HIT;
		outcome.survived = !board->dead;
	}
	return outcome;
}

static void simulated_boot(struct simulated_board *board, struct search *search)
{
	board->boots++;
	board->now_ms += BOOT_MS;
	board->dead = board->reported = false;
	board->primed_at_ms = board->due_ms = 0;
	search_booted(search);
}

/* Until the search reaches that stage. */
static void simulated_search(struct simulated_board *board, struct search *search, enum search_stage until)
{
	simulated_boot(board, search);
	for (const struct trial *trial; (trial = search_trial(search)) && search_stage(search) < until;) {
		if (trial->reboot || board->dead) {
			simulated_boot(board, search);
			continue;
		}
		struct trial_outcome outcome = simulated_trial(board, trial);

		if (++board->trials > MAX_TRIALS)
			test_fail("the search does not end: it is %s", search_stage_name(search_stage(search)));
		search_answer(search, &outcome);
	}
}

#endif
