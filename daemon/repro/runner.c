#include "daemon/repro/runner.h"

void runner_start(struct runner *runner, const struct trial *trial, bool finds_leaks, uint64_t now_ms)
{
	bool is_file = trial->form;

	*runner = (struct runner){
		.trial = trial,
		.finds_leaks = finds_leaks,
		.start_ms = now_ms,
		.polled_ms = now_ms,
		.quiet_ms = now_ms,
		.step = trial->first_step,
		.round = 1,
		.unanswered = is_file,
		.ended = is_file,
	};
}

static bool is_due(const struct runner *runner, uint64_t now_ms)
{
	const struct recipe *recipe = runner->trial->recipe;
	bool first = runner->step == runner->trial->first_step;
	unsigned pause_ms = first ? 0 : recipe->steps[runner->step].pause_ms;

	if (runner->copy || (recipe->overlap && !pause_ms && !first))
		return true;
	return !runner->unanswered && now_ms >= runner->quiet_ms + pause_ms;
}

static void advance(struct runner *runner, uint64_t now_ms)
{
	const struct trial *trial = runner->trial;

	runner->sent++;
	runner->unanswered++;
	if (++runner->copy < trial->recipe->copies)
		return;
	runner->copy = 0;
	if (++runner->step < trial->recipe->nsteps)
		return;
	runner->step = trial->first_step;
	runner->ended = runner->round >= trial->rounds || now_ms - runner->start_ms >= trial->limit_ms;
	runner->round += !runner->ended;
}

bool runner_next(struct runner *runner, struct job *job, uint64_t now_ms)
{
	const struct recipe *recipe = runner->trial->recipe;

	runner->polled_ms = now_ms;
	if (runner->ended || !is_due(runner, now_ms))
		return false;
	job->board_len = prog_encode(recipe->steps[runner->step].prog, job->wire);
	job->flags = WIRE_RUN_SANDBOX(recipe->sandbox) | (recipe->overlap ? 0 : WIRE_RUN_FRESH);
	advance(runner, now_ms);
	if (runner->ended && runner->finds_leaks)
		job->flags |= WIRE_RUN_FIND_LEAKS;
	return true;
}

void runner_answered(struct runner *runner, uint64_t now_ms)
{
	runner->unanswered--;
	runner->quiet_ms = now_ms;
}

bool runner_has_missed(const struct runner *runner, uint64_t now_ms)
{
	return runner->ended && !runner->unanswered && now_ms >= runner->quiet_ms + runner->trial->recipe->linger_ms;
}

/* The agent stops asking for jobs when a report begins, so that is when it came. */
struct trial_outcome runner_outcome(const struct runner *runner, const struct incident *incident)
{
	const struct trial *trial = runner->trial;
	uint64_t ran_until_ms =
		runner->ended && !runner->unanswered ? MIN(runner->quiet_ms, runner->polled_ms) : runner->polled_ms;
	struct trial_outcome outcome = {
		.step = TRIAL_NO_STEP,
		.round = runner->round,
		.run_ms = ran_until_ms - runner->start_ms,
		.lingered_ms = runner->polled_ms - ran_until_ms,
	};

	if (!incident || !incident->named_seq)
		return outcome;
	uint64_t from_end = incident->last_seq - incident->named_seq;
	size_t steps = trial->recipe->nsteps - trial->first_step;

	outcome.late = from_end >= runner->sent;
	if (!outcome.late) {
		size_t index = (runner->sent - 1 - from_end) / trial->recipe->copies;

		outcome.step = trial->first_step + index % steps;
		outcome.round = index / steps + 1;
	}
	return outcome;
}
