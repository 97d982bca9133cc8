#include "daemon/seat.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/fuzz/fuzzer.h"
#include "daemon/json.h"

#include <inttypes.h>

#define FOLLOW_CORPUS_MS 100
#define RATE_WINDOW_MS 3000

struct seat {
	struct seat_plan plan;
	/* The agent's thread has these. */
	struct fuzzer *fuzzer;
	struct corpus_cursor cursor;
	uint64_t follow_at_ms;

	pthread_mutex_t lock;
	struct seat_figures figures;
	json_t *missing_fences;
	uint64_t ticked_ms, window_start_ms, window_programs;
};

static struct call_table *calls_for_board(const struct seat_plan *plan, const struct executor_info *info)
{
	const struct sys *sys = plan->target->sys;
	SCOPED(freep) bool *enabled = xmemdup(plan->enabled, sys->ncalls * sizeof(bool));
	struct error err;

	for (size_t i = 0; i < sys->ncalls; i++)
		for (size_t j = 0; j < info->ndisabled_calls; j++)
			if (sys->calls[i].number == info->disabled_calls[j])
				enabled[i] = false;
	sys_restrict(sys, enabled);

	struct call_table *table = call_table_new(sys, enabled, &err);

	if (!table)
		log_error("board %s: %s", plan->board->name, err.text);
	return table;
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct seat *seat = ctx;
	json_t *fences = json_array();

	fuzzer_set_calls(seat->fuzzer, calls_for_board(&seat->plan, info));
	seat->cursor = (struct corpus_cursor){ 0 };
	seat->follow_at_ms = 0;
	for (size_t i = 0; i < info->nmissing_fences; i++)
		json_array_append_new(fences, json_text(info->missing_fences[i]));

	LOCKED(&seat->lock);
	json_decref(seat->missing_fences);
	seat->missing_fences = fences;
}

/* Keeps the executor quiet about what the corpus has, and lets it speak again of what was set aside. */
static void follow_corpus(struct seat *seat)
{
	SCOPED(signal_free) struct signal covered = { 0 };
	SCOPED(signal_free) struct signal freed = { 0 };
	uint64_t now_ms = clock_ms();

	if (now_ms < seat->follow_at_ms)
		return;
	seat->follow_at_ms = now_ms + FOLLOW_CORPUS_MS;
	corpus_follow(seat->plan.target->corpus, &seat->cursor, now_ms, &covered, &freed);
	if (freed.len)
		agent_set_known(seat->plan.agent, freed.elements, freed.len, false);
	if (covered.len)
		agent_set_known(seat->plan.agent, covered.elements, covered.len, true);
}

static bool on_next(void *ctx, struct job *job)
{
	struct seat *seat = ctx;

	follow_corpus(seat);
	return fuzzer_next(seat->fuzzer, job);
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct seat *seat = ctx;

	fuzzer_result(seat->fuzzer, tag, result);

	LOCKED(&seat->lock);
	seat->figures.programs += result->outcome != WIRE_REFUSED;
	seat->figures.calls += result->calls_started;
}

static struct prog *find_culprit(const struct incident *incident, const struct sys *sys)
{
	SCOPED(buf_free) struct buf wire = { 0 };
	struct error err;

	if (!incident->named_seq || !record_find_program(incident->record, incident->named_seq, &wire))
		return NULL;
	return prog_decode(sys, wire.data, wire.len, &err);
}

static void on_incident(void *ctx, const struct incident *incident)
{
	struct seat *seat = ctx;
	const struct seat_plan *plan = &seat->plan;
	SCOPED(prog_freep) struct prog *culprit = find_culprit(incident, plan->target->sys);
	const struct scene scene = {
		.campaign = plan->campaign,
		.board = plan->board->name,
		.kernel = plan->build->image.name,
		.identity = plan->build->identity,
		.sys = plan->target->sys,
		.culprit = culprit,
	};
	struct filing filing;

	if (!bugs_file(plan->bugs, incident, &scene, &filing))
		return;
	log_info("board %s: %s %" PRId64 ": %s", scene.board, filing.is_new ? "new bug" : "bug", filing.bug,
		 filing.title);
	plan->on_bug(plan->ctx, &filing);
	if (culprit && incident->crash)
		fuzzer_blame(seat->fuzzer, incident->crash, culprit);

	LOCKED(&seat->lock);
	seat->figures.crashes++;
}

static void on_lost(void *ctx, void *tag)
{
	struct seat *seat = ctx;

	fuzzer_lost(seat->fuzzer, tag);
}

static const struct agent_client client = {
	.ready = on_ready,
	.next = on_next,
	.result = on_result,
	.incident = on_incident,
	.lost = on_lost,
};

struct seat *seat_start(const struct seat_plan *plan)
{
	const struct target *target = plan->target;
	struct seat *seat = xmalloc(sizeof(*seat));

	*seat = (struct seat){
		.plan = *plan,
		.fuzzer = fuzzer_new(target->sys, target->corpus, target->backoff, rng_system_seed()),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.missing_fences = json_array(),
		.ticked_ms = clock_ms(),
		.window_start_ms = clock_ms(),
	};
	agent_start(plan->agent, &plan->build->image, &client, seat);
	return seat;
}

void seat_tick(struct seat *seat)
{
	struct seat_figures *figures = &seat->figures;
	struct agent_status status;
	uint64_t now_ms = clock_ms();

	agent_status(seat->plan.agent, &status);

	LOCKED(&seat->lock);
	figures->agent = status;
	if (status.state == AGENT_RUNNING)
		figures->fuzzing_ms += now_ms - seat->ticked_ms;
	seat->ticked_ms = now_ms;
	if (now_ms - seat->window_start_ms >= RATE_WINDOW_MS) {
		figures->programs_per_second = 1000.0 * (double)(figures->programs - seat->window_programs) /
					       (double)(now_ms - seat->window_start_ms);
		seat->window_start_ms = now_ms;
		seat->window_programs = figures->programs;
	}
}

void seat_stop(struct seat *seat)
{
	seat_tick(seat);
	agent_stop(seat->plan.agent);
	fuzzer_free(seat->fuzzer);
	seat->fuzzer = NULL;

	LOCKED(&seat->lock);
	seat->figures.agent.state = AGENT_IDLE;
	seat->figures.programs_per_second = 0;
}

void seat_free(struct seat *seat)
{
	if (!seat)
		return;
	json_decref(seat->missing_fences);
	free(seat);
}

struct seat_figures seat_figures(struct seat *seat)
{
	LOCKED(&seat->lock);
	return seat->figures;
}

json_t *seat_summary(struct seat *seat)
{
	const struct seat_figures *figures = &seat->figures;
	json_t *board = json_board(seat->plan.board);

	LOCKED(&seat->lock);
	json_object_set_new(board, "state", json_string(agent_state_name(figures->agent.state)));
	json_object_set_new(board, "cause", json_text(figures->agent.cause));
	json_object_set_new(board, "campaign", json_integer(seat->plan.campaign));
	json_object_set_new(board, "kernel", json_string(seat->plan.build->image.name));
	json_object_set_new(board, "boots", json_integer(figures->agent.boots));
	json_object_set_new(board, "programs", json_integer(figures->programs));
	json_object_set_new(board, "programs_per_second", json_tenths(figures->programs_per_second));
	json_object_set_new(board, "crashes", json_integer(figures->crashes));
	json_object_set_new(board, "fuzzing_seconds", json_seconds(figures->fuzzing_ms));
	json_object_set_new(board, "missing_fences", json_deep_copy(seat->missing_fences));
	return board;
}
