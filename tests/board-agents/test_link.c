/* A link on a line, with a socket in place of the emulator. */
#include "board-agents/link.h"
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

static struct taken take_all(const uint8_t *stream, size_t len)
{
	uint8_t ready[] = { READY };
	struct taken taken = { 0 };
	struct link *link = link_adopt(&(struct buf){ .data = (char *)ready, .len = sizeof(ready) },
				       (struct note_taker){ 0 }, &taken.err);
	const struct run_result *result;
	int ends[2];

	assert_ok(link, &taken.err);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	assert_int_equal(write(ends[1], stream, len), len);
	link_wake(link, ends[0], "b", "");
	assert_ok(link_exchange(link, 1000, &taken.err), &taken.err);
	for (; link_take(link, &result, &taken.err) && result; taken.count++) {
		assert_true(result->seq > taken.last_seq && result->duration_us == 9);
		taken.last_seq = result->seq;
	}
	link_close(link);
	close(ends[0]);
	close(ends[1]);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repeats_become_results),
		cmocka_unit_test(only_a_result_without_calls_can_be_repeated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
