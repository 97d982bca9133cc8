#include "daemon/coverage/replay.h"

#include "base/clock.h"
#include "daemon/coverage/lineup.h"

#include <xxhash.h>

#define LOOK_EVERY_MS 100
#define MAX_FAILED_BOOTS 3
/* Without this limit, a board that dies under every program would be booted twice for each. */
#define MAX_BOOTS_WITHOUT_ANSWER 12

struct replay {
	const struct replay_plan *plan;
	/* The agent's thread alone uses these. */
	struct lineup lineup;
	uint64_t *hashes; /* of each program's wire form, whose address is the job's tag */
	uint64_t named;	  /* the hash of the one that the last report named, or 0 */

	_Atomic size_t done, barren_boots;
};

static void finish(struct replay *replay, size_t index, enum replay_outcome outcome, const struct signal *signal)
{
	replay->plan->result(replay->plan->ctx, index, outcome, signal);
	replay->done++;
}

static enum wire_sandbox on_sandbox(void *ctx)
{
	return ((const struct replay *)ctx)->plan->sandbox;
}

static const struct kit *on_harness(void *ctx)
{
	return ((const struct replay *)ctx)->plan->harness;
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct replay *replay = ctx;

	replay->named = 0;
	replay->barren_boots++;
}

static bool on_next(void *ctx, struct job *job)
{
	struct replay *replay = ctx;

	for (size_t index; lineup_next(&replay->lineup, &index);) {
		SCOPED(prog_freep) struct prog *prog = replay->plan->program(replay->plan->ctx, index);

		if (prog) {
			job->board_len = prog_encode(prog, job->wire);
			job->flags = WIRE_RUN_FRESH | WIRE_RUN_ALL_SIGNAL;
			job->tag = &replay->hashes[index];
			replay->hashes[index] = XXH3_64bits(job->wire->data, job->wire->len);
			return true;
		}
		lineup_answered(&replay->lineup);
		finish(replay, index, REPLAY_UNREADABLE, &(struct signal){ 0 });
	}
	return false;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct replay *replay = ctx;
	bool refused = result->outcome == WIRE_REFUSED;
	SCOPED(signal_free) struct signal signal = refused ? (struct signal){ 0 } : signal_of_run(result);

	replay->barren_boots = 0;
	lineup_answered(&replay->lineup);
	finish(replay, (uint64_t *)tag - replay->hashes, refused ? REPLAY_REFUSED : REPLAY_RAN, &signal);
}

static void on_incident(void *ctx, const struct incident *incident)
{
	struct replay *replay = ctx;
	SCOPED(buf_free) struct buf wire = { 0 };

	if (incident->named_seq && record_find_program(incident->record, incident->named_seq, &wire))
		replay->named = XXH3_64bits(wire.data, wire.len);
	if (incident->verdict != VERDICT_LAB_FAULT && replay->plan->crashed)
		replay->plan->crashed(replay->plan->ctx, incident->crash ? incident->crash->title : incident->detail);
}

static void on_lost(void *ctx, void *tag)
{
	struct replay *replay = ctx;
	size_t index = (uint64_t *)tag - replay->hashes;

	if (!lineup_lost(&replay->lineup, index, replay->hashes[index] == replay->named))
		finish(replay, index, REPLAY_LOST, &(struct signal){ 0 });
}

static bool await(struct replay *replay, struct agent *agent, struct error *err)
{
	const struct replay_plan *plan = replay->plan;

	for (; replay->done < plan->count; clock_sleep_ms(LOOK_EVERY_MS)) {
		struct agent_status status;

		agent_status(agent, &status);
		if (plan->should_stop && plan->should_stop(plan->ctx, replay->done))
			return error_set(err, ERROR_LAB, "the replay was cut short");
		if (status.failures >= MAX_FAILED_BOOTS || status.quarantined || status.kernel_blamed || status.refused)
			return error_set(err, ERROR_LAB, "%s", status.cause);
		if (replay->barren_boots > MAX_BOOTS_WITHOUT_ANSWER)
			return error_set(err, ERROR_LAB, "it went down %d times in a row without finishing a program",
					 MAX_BOOTS_WITHOUT_ANSWER);
	}
	return true;
}

bool replay_run(struct agent *agent, const struct image *image, const struct replay_plan *plan, struct error *err)
{
	static const struct agent_client client = {
		.sandbox = on_sandbox,
		.harness = on_harness,
		.ready = on_ready,
		.next = on_next,
		.result = on_result,
		.incident = on_incident,
		.lost = on_lost,
	};

	if (!plan->count)
		return true;
	struct replay replay = { plan, lineup_new(plan->count), .hashes = xcalloc(plan->count, sizeof(uint64_t)) };

	agent_start(agent, image, &client, &replay);
	bool ok = await(&replay, agent, err);

	agent_stop(agent);
	lineup_free(&replay.lineup);
	free(replay.hashes);
	return ok;
}
