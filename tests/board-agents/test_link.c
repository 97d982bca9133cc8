/* A link and its pump on a line, with a socket in place of the emulator. */
#include "board-agents/pump.h"
#include "board-agents/record_write.h"
#include "tests/support/test.h"

#include <sys/socket.h>
#include <unistd.h>

#define READY 8, 0, 0, 0, WIRE_READY, 1, 1, WIRE_SANDBOX_ROOT, 0, 0, 0, 0
#define AWAKE 3, 0, 0, 0, WIRE_AWAKE, 1, 'b'
#define HEARTBEAT 1, 0, 0, 0, WIRE_HEARTBEAT
#define DULL(seq) 8, 0, 0, 0, WIRE_RESULT, seq, WIRE_DONE, 0, 1, 1, 9, 0
#define WITH_CALL(seq) 13, 0, 0, 0, WIRE_RESULT, seq, WIRE_DONE, 0, 1, 1, 9, 1, 0, 1, 0, 0, 0
#define REPEAT(count) 3, 0, 0, 0, WIRE_REPEAT, (count) % 256, (count) / 256
#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })

struct taken {
	size_t count;
	uint64_t last_seq;
	struct error err;
};

static int ends[2];

/* The executor has sent that already. */
static struct link *open_link(const uint8_t *stream, size_t len)
{
	uint8_t ready[] = { READY };
	struct error err;
	struct link *link = link_adopt(&(struct buf){ .data = (char *)ready, .len = sizeof(ready) },
				       (struct note_taker){ 0 }, &err);

	assert_ok(link, &err);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	assert_int_equal(write(ends[1], stream, len), len);
	link_wake(link, ends[0], "b", "");
	return link;
}

static void close_link(struct link *link)
{
	link_close(link);
	close(ends[0]);
	close(ends[1]);
}

static struct taken take_all(const uint8_t *stream, size_t len)
{
	struct link *link = open_link(stream, len);
	struct taken taken = { 0 };
	const struct run_result *result;

	assert_ok(link_exchange(link, 1000, &taken.err), &taken.err);
	for (; link_take(link, &result, &taken.err) && result; taken.count++) {
		assert_true(result->seq > taken.last_seq && result->duration_us == 9);
		taken.last_seq = result->seq;
	}
	close_link(link);
	return taken;
}

static void repeats_become_results(void **state)
{
	struct taken taken = take_all(BYTES(AWAKE, WITH_CALL(1), DULL(5), REPEAT(300), REPEAT(2), HEARTBEAT));

	assert_string_equal(taken.err.text, "");
	assert_int_equal(taken.count, 304);
	assert_int_equal(taken.last_seq, 307);
}

static void only_a_result_without_calls_can_be_repeated(void **state)
{
	assert_contains(take_all(BYTES(AWAKE, REPEAT(1))).err.text, "it repeated something other");
	assert_contains(take_all(BYTES(AWAKE, WITH_CALL(1), REPEAT(1))).err.text, "it repeated something other");
	assert_contains(take_all(BYTES(AWAKE, DULL(1), HEARTBEAT, REPEAT(1))).err.text, "it repeated something other");
}

static bool on_next(void *ctx, struct job *job)
{
	buf_putc(job->wire, 1);
	job->board_len = 1;
	return true;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
}

/* The machine may be left to run on for a late report, and a program that it got meanwhile would be lost with it. */
static void a_restored_machine_gets_one_program(void **state)
{
	static const struct agent_client client = { .next = on_next, .result = on_result };
	struct link *link = open_link(BYTES(AWAKE, DULL(1)));
	struct pump pump = { &client, .record = record_new(1 << 20, 1000), .one_at_a_time = true };
	struct error err;

	for (int i = 0; i < 3; i++)
		assert_ok(pump_step(&pump, link, &err), &err);
	assert_true(pump.results == 1 && pump.last_seq == 1);
	pump.results = 0;
	assert_ok(pump_step(&pump, link, &err), &err);
	assert_int_equal(pump.last_seq, 2);
	record_free(pump.record);
	pump_free(&pump);
	close_link(link);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repeats_become_results),
		cmocka_unit_test(only_a_result_without_calls_can_be_repeated),
		cmocka_unit_test(a_restored_machine_gets_one_program),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
