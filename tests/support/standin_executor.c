/* A stand-in's end of executor/wire.h, without harnesses and parking. It answers programs in order, at its pace. */
#include "tests/support/standin_board.h"

#include "base/clock.h"
#include "executor/wire.h"

#include <endian.h>
#include <string.h>

#define CPUS 4
/* A board that has had nothing to do, or no CPU, catches up on at most this much. */
#define CATCH_UP_US 100000
#define MAX_HOLD_MS 100

struct standin_executor {
	struct standin *board;
	uint64_t busy_until_us, spoke_ms;
	struct buf held;       /* answers that wait for company */
	size_t held_for_bytes; /* of the input */
	bool is_ready, known[STANDIN_PCS];
};

struct standin_executor *standin_executor_new(struct standin *board)
{
	struct standin_executor *executor = xcalloc(1, sizeof(*executor));

	executor->board = board;
	return executor;
}

void standin_executor_free(struct standin_executor *executor)
{
	if (!executor)
		return;
	executor->board->last_seq = 0;
	buf_free(&executor->held);
	free(executor);
}

static void put_frame(struct buf *out, enum wire_frame type, const struct buf *payload)
{
	uint32_t len = htole32(1 + payload->len);

	buf_add(out, &len, sizeof(len));
	buf_putc(out, type);
	buf_add(out, payload->data, payload->len);
}

static uint64_t skip_texts(struct reader *in)
{
	uint64_t count = reader_varint(in);

	for (uint64_t i = 0; i < count && !in->failed; i++)
		reader_bytes(in, reader_varint(in));
	return count;
}

static bool greet(struct standin_executor *executor, struct reader *hello, struct buf *out)
{
	SCOPED(buf_free) struct buf ready = { 0 };
	uint64_t len = reader_varint(hello);
	const uint8_t *boot_id = reader_bytes(hello, len);

	reader_bytes(hello, reader_varint(hello));
	reader_varint(hello);
	uint64_t sandbox = reader_varint(hello);

	skip_texts(hello);
	skip_texts(hello);
	uint64_t nglobs = skip_texts(hello);
	/* The two zeros: it lacks no fence and no call. */
	const uint64_t fields[] = { CPUS,
				    CPUS,
				    sandbox ? sandbox : WIRE_SANDBOX_NAMESPACE,
				    WIRE_HAS_COMPARISONS | WIRE_HAS_FAULTS | WIRE_FEEDBACK_KCOV << WIRE_FEEDBACK_SHIFT,
				    0,
				    0,
				    nglobs };

	if (hello->failed || len != strlen(executor->board->boot_id) ||
	    memcmp(boot_id, executor->board->boot_id, len) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		buf_put_varint(&ready, fields[i]);
	/* No pattern matches a file. */
	for (uint64_t i = 0; i < 2 * nglobs; i++)
		buf_putc(&ready, 0);
	put_frame(out, WIRE_READY, &ready);
	executor->is_ready = true;
	executor->board->executors++;
	return true;
}

static bool learn(struct standin_executor *executor, struct reader *in)
{
	bool known = reader_byte(in);

	for (uint64_t left = reader_varint(in), element = 0; left && !in->failed; left--) {
		element += reader_varint(in);
		if (element / STANDIN_PC_STEP < STANDIN_PCS)
			executor->known[element / STANDIN_PC_STEP] = known;
	}
	return !in->failed;
}

static bool answer_run(struct standin_executor *executor, struct reader *in, struct buf *out)
{
	SCOPED(buf_free) struct buf result = { 0 };
	uint64_t seq = reader_varint(in), flags = reader_varint(in);
	unsigned per_second = executor->board->per_second;

	buf_put_varint(&result, seq);
	if (!standin_make_up_result(*in, flags, seq % CPUS, executor->known, &result))
		return false;
	put_frame(out, WIRE_RESULT, &result);
	executor->busy_until_us += per_second ? 1000000 / per_second : 0;
	executor->board->last_seq = seq;
	executor->board->programs++;
	return true;
}

static bool take_frame(struct standin_executor *executor, struct reader frame, struct buf *out)
{
	enum wire_frame type = reader_byte(&frame);

	if (!executor->is_ready)
		return type == WIRE_HELLO && greet(executor, &frame, out);
	return type == WIRE_KNOWN ? learn(executor, &frame) : type == WIRE_RUN && answer_run(executor, &frame, out);
}

/* As the real executor does, it answers once half of its work is done. */
static void speak(struct standin_executor *executor, size_t waiting_bytes, struct buf *output)
{
	uint64_t quiet_ms = clock_ms() - executor->spoke_ms;

	if (!executor->held.len && executor->is_ready && quiet_ms >= WIRE_HEARTBEAT_MS)
		put_frame(&executor->held, WIRE_HEARTBEAT, &(struct buf){ 0 });
	if (!executor->held.len || (executor->held_for_bytes < waiting_bytes && quiet_ms < MAX_HOLD_MS))
		return;
	buf_add(output, executor->held.data, executor->held.len);
	executor->held.len = executor->held_for_bytes = 0;
	executor->spoke_ms += quiet_ms;
}

bool standin_executor_step(struct standin_executor *executor, struct buf *input, struct buf *output)
{
	uint64_t now_us = clock_us();
	size_t taken = 0;

	executor->busy_until_us = MAX(executor->busy_until_us, now_us - CATCH_UP_US);
	for (uint32_t len; executor->busy_until_us <= now_us && input->len - taken >= sizeof(len);) {
		memcpy(&len, input->data + taken, sizeof(len));
		len = le32toh(len);
		if (input->len - taken - sizeof(len) < len)
			break;
		if (!take_frame(executor, reader_of(input->data + taken + sizeof(len), len), &executor->held))
			return false;
		taken += sizeof(len) + len;
	}
	if (taken)
		buf_consume(input, taken);
	if (executor->board->last_seq && atomic_exchange(&executor->board->faults[STANDIN_GARBAGE], false))
		buf_puts(output, "\xde\xad\xbe\xef\033[2J a page of some other process\n");
	executor->held_for_bytes += taken;
	speak(executor, input->len, output);
	return true;
}
