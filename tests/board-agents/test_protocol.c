#include "base/reader.h"
#include "base/rng.h"
#include "board-agents/protocol.h"
#include "tests/support/test.h"

#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })
/* Program 300, done by worker 2 in place: three calls in 9 us. The count of call results comes next. */
#define RESULT_HEAD WIRE_RESULT, 0xac, 0x02, WIRE_DONE, 2, 1, 3, 9
/* A call that failed with ENOENT and reached two elements, then one left asleep after a fault and a comparison. */
#define GOOD_RESULT RESULT_HEAD, 2, 0, 3, 0, 2, 16, 0x80, 0x80, 0x80, 0x80, 0x10, 0, 2, 0, 1, 0, 1, 3, 0xac, 0x02, 7, 64
#define READY_HEAD WIRE_READY, 2, 8, WIRE_SANDBOX_ROOT, WIRE_HAS_FAULTS
#define GOOD_READY READY_HEAD, 1, 4, 'n', 'o', 0x1b, '\n', 2, 41, 1, 'a', 0xb4, 0x03, 1, 'b', 1, 1, 1, 2, '/', '\t'

static struct arena arena;

/* The copy is of the exact size, so that the sanitizer sees a read past the end. */
static bool take(const uint8_t *payload, size_t len, struct reply *reply, struct error *err)
{
	SCOPED(freep) uint8_t *frame = xcalloc(WIRE_FRAME_HEADER_BYTES + len, 1);
	size_t used;

	frame[0] = len;
	memcpy(frame + WIRE_FRAME_HEADER_BYTES, payload, len);
	if (!protocol_take_reply(frame, WIRE_FRAME_HEADER_BYTES + len, &used, &arena, reply, err))
		return false;
	assert_int_equal(used, WIRE_FRAME_HEADER_BYTES + len);
	return true;
}

static void a_result_is_decoded(void **state)
{
	struct reply reply;
	struct error err;

	assert_ok(take(BYTES(GOOD_RESULT), &reply, &err), &err);
	const struct run_result *result = &reply.result;
	assert_true(reply.type == WIRE_RESULT && result->seq == 300 && result->worker == 2 && result->in_place);
	assert_true(result->calls_started == 3 && result->duration_us == 9 && result->ncalls == 2);
	assert_true(result->calls[0].returned && result->calls[0].error == 2 && result->calls[0].nsignal == 2);
	assert_int_equal(result->calls[0].signal[0], 16);
	assert_int_equal(result->calls[0].signal[1], 1ULL << 32 | 16);
	assert_true(result->calls[1].index == 2 && !result->calls[1].returned && !result->calls[1].nsignal);
	assert_true(!result->calls[0].fault_injected && result->calls[1].fault_injected);
	assert_true(!result->calls[0].ncomparisons && result->calls[1].ncomparisons == 1);

	const struct comparison *comparison = result->calls[1].comparisons;
	assert_true(comparison->is_const && comparison->size == 2 && comparison->element == 64);
	assert_true(comparison->first == 300 && comparison->second == 7);
}

static void a_boards_text_becomes_printable(void **state)
{
	struct reply reply;
	struct error err;

	assert_ok(take(BYTES(GOOD_READY), &reply, &err), &err);
	assert_true(reply.info.cpus == 2 && reply.info.workers == 8 && reply.info.nmissing_fences == 1);
	assert_string_equal(reply.info.missing_fences[0], "no\\x1b\\x0a");
	assert_true(reply.info.ndisabled_calls == 2 && reply.info.disabled_calls[1] == 436);
	assert_string_equal(reply.info.disabled_reasons[1], "b");
	assert_true(reply.info.sandbox == WIRE_SANDBOX_ROOT && reply.info.features == WIRE_HAS_FAULTS);
	assert_true(reply.info.nglobs == 1 && reply.info.globs[0].truncated && reply.info.globs[0].npaths == 1);
	assert_int_equal(reply.info.globs[0].paths[0][0], '/');
	assert_ok(take(BYTES(WIRE_FATAL, 3, 'a', 0, 'b'), &reply, &err), &err);
	assert_string_equal(reply.fatal, "a\\x00b");
}

static void a_frame_is_taken_only_when_whole(void **state)
{
	static const uint8_t stream[] = { 3, 0, 0, 0, WIRE_FATAL, 1, 'x', 1, 0, 0, 0, WIRE_HEARTBEAT };
	struct reply reply;
	struct error err;
	size_t used;

	for (size_t len = 0; len <= sizeof(stream); len++) {
		assert_ok(protocol_take_reply(stream, len, &used, &arena, &reply, &err), &err);
		assert_int_equal(used, len < 7 ? 0 : 7);
	}
	assert_false(protocol_take_reply("sh: not found", 13, &used, &arena, &reply, &err));
	assert_contains(err.text, "a frame of");
}

static void malformed_frames_are_the_boards_fault(void **state)
{
	const struct {
		const char *what;
		const uint8_t *bytes;
		size_t len;
	} cases[] = {
		{ "a frame that only the host sends", BYTES(WIRE_RUN, 1, 0) },
		{ "no repeats", BYTES(WIRE_REPEAT, 0, 0) },
		{ "bytes left over", BYTES(WIRE_HEARTBEAT, 0) },
		{ "no workers", BYTES(WIRE_READY, 1, 0, 1, 0, 0, 0, 0) },
		{ "an unknown sandbox", BYTES(WIRE_READY, 1, 1, WIRE_SANDBOXES, 0, 0, 0, 0) },
		{ "too many workers", BYTES(WIRE_READY, 1, WIRE_MAX_WORKERS + 1, 1, 0, 0, 0, 0) },
		{ "text past the end", BYTES(WIRE_FATAL, 2, 'x') },
		{ "an unknown outcome", BYTES(WIRE_RESULT, 1, WIRE_REFUSED + 1, 0, 0, 0, 0, 0) },
		{ "too many calls", BYTES(WIRE_RESULT, 1, 0, 0, 0, WIRE_MAX_CALLS + 1, 0, 0) },
		{ "a call that did not start", BYTES(RESULT_HEAD, 1, 3, 1, 0, 0, 0) },
		{ "one call twice", BYTES(RESULT_HEAD, 2, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0) },
		{ "an errno out of range", BYTES(RESULT_HEAD, 1, 0, 0x81, 0x20, 0, 0, 0) },
		{ "repeated signal", BYTES(RESULT_HEAD, 1, 0, 1, 0, 2, 5, 0, 0) },
		{ "signal that wraps",
		  BYTES(RESULT_HEAD, 1, 0, 1, 0, 2, 5, 255, 255, 255, 255, 255, 255, 255, 255, 255, 1, 0) },
		{ "more signal than bytes", BYTES(RESULT_HEAD, 1, 0, 1, 0, 255, 255, 255, 255, 255, 1, 0) },
		{ "an unknown kind of comparison", BYTES(RESULT_HEAD, 1, 0, 1, 0, 0, 1, 8, 1, 1, 1) },
		{ "an operand wider than its size", BYTES(RESULT_HEAD, 1, 0, 1, 0, 0, 1, 1, 0xac, 0x02, 1, 1) },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct reply reply;
		struct error err;

		if (take(cases[i].bytes, cases[i].len, &reply, &err) || err.kind != ERROR_KERNEL)
			test_fail("%s was accepted", cases[i].what);
	}
}

static void a_damaged_result_is_refused_or_within_bounds(void **state)
{
	struct rng rng = { test_seed() };
	size_t accepted = 0, rounds = 20000;

	for (size_t round = 0; round < rounds; round++) {
		uint8_t bytes[] = { GOOD_RESULT };
		struct reply reply;
		struct error err;

		for (size_t hits = 1 + rng_below(&rng, 3); hits; hits--)
			bytes[1 + rng_below(&rng, sizeof(bytes) - 1)] = rng_next(&rng) >> rng_below(&rng, 64);
		if (!take(bytes, sizeof(bytes), &reply, &err))
			continue;
		accepted++;
		assert_true(reply.result.worker < WIRE_MAX_WORKERS && reply.result.calls_started <= WIRE_MAX_CALLS);
		for (size_t i = 0; i < reply.result.ncalls; i++) {
			const struct call_result *call = &reply.result.calls[i];

			assert_true(call->index < reply.result.calls_started);
			for (size_t j = 1; j < call->nsignal; j++)
				assert_true(call->signal[j - 1] < call->signal[j]);
		}
	}
	assert_in_range(accepted, 1, rounds - 1);
}

static void the_hosts_frames_follow_the_format(void **state)
{
	static const uint8_t expected[] = {
		20,  0, 0, 0, WIRE_HELLO, 1, 'b', 1, 'h', 4, 3, 1,	  1,	'd',  0, 1,   1,
		'g', 0, 0, 0, 0,	  0, 0,	  6, 0,	  0, 0, WIRE_RUN, 0xac, 0x02, 3, 'p', 'q',
	};
	SCOPED(buf_free) struct buf out = { 0 };

	protocol_put_hello(&out, &(struct hello){ "b", "h", 4, (const char *[]){ "d", NULL }, NULL,
						  (const char *[]){ "g", NULL }, .sandbox = WIRE_SANDBOX_ROOT });
	protocol_put_run(&out, 300, WIRE_RUN_FRESH | WIRE_RUN_ALL_SIGNAL, "pq", 2);
	assert_int_equal(out.len, sizeof(expected));
	assert_memory_equal(out.data, expected, sizeof(expected));
}

static void long_known_signal_is_split_and_loses_nothing(void **state)
{
	enum { COUNT = 40000 };
	SCOPED(freep) uint64_t *signal = xcalloc(COUNT, sizeof(*signal));
	SCOPED(buf_free) struct buf out = { 0 };
	size_t seen = 0, frames = 0;

	for (uint64_t i = 0; i < COUNT; i++)
		signal[i] = i / 1000 << 32 | i * 5;
	protocol_put_known(&out, signal, COUNT, true);
	for (struct reader in = reader_of(out.data, out.len); reader_left(&in); frames++) {
		uint64_t element = 0;

		reader_bytes(&in, WIRE_FRAME_HEADER_BYTES);
		assert_int_equal(reader_byte(&in), WIRE_KNOWN);
		assert_int_equal(reader_byte(&in), 1);
		for (uint64_t left = reader_varint(&in); left; left--, seen++) {
			element += reader_varint(&in);
			assert_true(seen < COUNT && element == signal[seen]);
		}
	}
	assert_true(seen == COUNT && frames > 1);
}

static int free_arena(void **state)
{
	arena_free(&arena);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_result_is_decoded),
		cmocka_unit_test(a_boards_text_becomes_printable),
		cmocka_unit_test(a_frame_is_taken_only_when_whole),
		cmocka_unit_test(malformed_frames_are_the_boards_fault),
		cmocka_unit_test(a_damaged_result_is_refused_or_within_bounds),
		cmocka_unit_test(the_hosts_frames_follow_the_format),
		cmocka_unit_test(long_known_signal_is_split_and_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, free_arena);
}
