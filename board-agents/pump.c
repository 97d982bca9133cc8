#include "board-agents/pump.h"

#include "base/clock.h"
#include "base/reader.h"
#include "board-agents/record_write.h"

#include <inttypes.h>

/* Bounds what waits on the host for a board that does not read, and the time between two looks at the board. */
#define MAX_UNSENT_BYTES (512U << 10)
/* The executor starts on a frame only when all of it has come. */
#define INPUTS_FRAME_BYTES (16U << 10)
/* How soon a client that had no job is asked again. */
#define STARVED_POLL_MS 5

void pump_free(struct pump *pump)
{
	flights_free(&pump->flights);
	buf_free(&pump->wire);
	buf_free(&pump->batch);
	buf_free(&pump->inputs);
}

static void end_inputs(struct pump *pump)
{
	if (pump->inputs.len)
		protocol_put_inputs(&pump->batch, pump->first_input_seq, &pump->inputs);
	pump->inputs.len = 0;
}

static void put_job(struct pump *pump, uint64_t seq, const struct job *job, struct reader program)
{
	if (!job->input || job->flags) {
		end_inputs(pump);
		protocol_put_run(&pump->batch, seq, job->flags, program.at, reader_left(&program));
		return;
	}
	if (!pump->inputs.len)
		pump->first_input_seq = seq;
	buf_put_varint(&pump->inputs, job->input_len);
	buf_add(&pump->inputs, job->input, job->input_len);
	if (pump->inputs.len >= INPUTS_FRAME_BYTES)
		end_inputs(pump);
}

static bool queue_job(struct pump *pump, uint64_t now_ms)
{
	struct job job = { .wire = &pump->wire };

	pump->wire.len = 0;
	if (!pump->client->next(pump->ctx, &job))
		return false;
	struct reader program = reader_of(pump->wire.data, MIN(job.board_len, pump->wire.len));
	struct flight flight = { .seq = ++pump->last_seq, .tag = job.tag, .sent_ms = now_ms };

	record_add_program(pump->record, flight.seq, job.flags, pump->wire.data, pump->wire.len);
	put_job(pump, flight.seq, &job, program);
	uint64_t ncalls = reader_varint(&program);

	flight.ncalls = MIN(ncalls, WIRE_MAX_CALLS);
	flights_add(&pump->flights, &flight);
	return true;
}

/* Returns how long to wait for the board afterwards. */
static unsigned refill(struct pump *pump, struct link *link)
{
	uint64_t now_ms = clock_ms(), seq_before = pump->last_seq;
	size_t wanted = flights_wanted(&pump->flights, MAX(link_info(link)->workers, 1), now_ms);
	struct buf *outbox = link_outbox(link);
	bool supplied = true;

	if (pump->one_at_a_time)
		wanted = !pump->flights.count && !pump->results;
	if (!pump->flights.count)
		pump->progress_ms = now_ms;
	for (; wanted && supplied && outbox->len + pump->batch.len < MAX_UNSENT_BYTES; wanted--)
		supplied = queue_job(pump, now_ms);
	end_inputs(pump);
	if (pump->last_seq != seq_before || outbox->len + pump->batch.len >= MAX_UNSENT_BYTES) {
		buf_add(outbox, pump->batch.data, pump->batch.len);
		pump->batch.len = 0;
	}
	/* The agent has work to do while that one runs. */
	if (pump->one_at_a_time && pump->last_seq != seq_before)
		return 0;
	return supplied ? INTERRUPT_POLL_MS : STARVED_POLL_MS;
}

static bool deliver(struct pump *pump, const struct run_result *result, struct error *err)
{
	struct flight *flight = flights_find(&pump->flights, result->seq);

	if (!flight)
		return error_set(err, ERROR_KERNEL, "executor: a result for program %" PRIu64 ", which is not awaited",
				 result->seq);
	if (result->calls_started > flight->ncalls)
		return error_set(err, ERROR_KERNEL, "executor: it started %u calls of a program that has %u",
				 result->calls_started, flight->ncalls);
	flights_land(&pump->flights, flight);
	if (result->outcome == WIRE_STUCK) {
		record_pin(pump->record, result->seq);
		pump->watch_until_ms = clock_ms() + pump->overtaken_ms;
	}
	pump->results++;
	pump->client->result(pump->ctx, flight->tag, result);

	const struct flight *oldest = flights_next(&pump->flights, NULL);

	if (oldest && oldest->sent_ms + pump->overtaken_ms < flight->sent_ms)
		return error_set(err, ERROR_KERNEL, "executor: it never answered program %" PRIu64, oldest->seq);
	return true;
}

static bool deliver_all(struct pump *pump, struct link *link, struct error *err)
{
	for (const struct run_result *result;;) {
		if (!link_take(link, &result, err))
			return false;
		if (!result)
			return true;
		pump->progress_ms = link_heard_ms(link);
		if (!deliver(pump, result, err))
			return false;
	}
}

bool pump_step(struct pump *pump, struct link *link, struct error *err)
{
	return link_exchange(link, refill(pump, link), err) && deliver_all(pump, link, err);
}

bool pump_drain(struct pump *pump, struct link *link, struct error *err)
{
	uint64_t before;

	do {
		before = pump->results;
		if (!link_exchange(link, 0, err) || !deliver_all(pump, link, err))
			return false;
	} while (pump->results != before);
	return true;
}

uint64_t *pump_unanswered(struct pump *pump)
{
	uint64_t *seqs = xcalloc(pump->flights.count + 1, sizeof(*seqs));
	size_t count = 0;

	for (const struct flight *flight = NULL; (flight = flights_next(&pump->flights, flight));)
		seqs[count++] = flight->seq;
	return seqs;
}

void pump_abandon(struct pump *pump)
{
	for (const struct flight *flight = NULL; (flight = flights_next(&pump->flights, flight));)
		pump->client->lost(pump->ctx, flight->tag);
	flights_free(&pump->flights);
	pump->batch.len = 0;
	pump->results = pump->watch_until_ms = 0;
}
