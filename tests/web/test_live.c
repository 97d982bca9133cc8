/* Live streams: what they carry, when they end, and how many there may be. */
#include "base/clock.h"
#include "tests/support/api.h"
#include "tests/support/http.h"
#include "tests/support/mock_lab.h"
#include "web/live.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define PATIENCE_MS 60000

static struct mock_lab lab;

static int start(void **state)
{
	lab = mock_lab_new("lab");
	mock_lab_write(&lab, "@a\n[board loud]\ntemplate = mock\npower.on = true\npower.off = true\n"
			     "console.command = sh -c 'while seq 3000; do sleep 0.1; done'");
	mock_lab_start(&lab);
	api_meet(lab.state_dir);
	return 0;
}

static int open_stream(const char *query, const char *headers, bool is_narrow)
{
	SCOPED(freep) char *request = xasprintf("GET /api/v1/events%s HTTP/1.1\r\n%s\r\n", query, headers);

	return test_send(api.port, request, is_narrow);
}

/* Reads until the text has come, or with NULL until the end. */
static void await(int fd, const char *text)
{
	SCOPED(buf_free) struct buf seen = { 0 };
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;

	while (!text || !strstr(buf_str(&seen), text)) {
		bool is_ready = clock_ms() < deadline_ms &&
				poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, clock_left_ms(deadline_ms)) == 1;
		ssize_t got = is_ready ? read(fd, buf_reserve(&seen, BUFSIZ), BUFSIZ) : -1;

		if (is_ready && got <= 0 && !text)
			return;
		if (got <= 0)
			test_fail("no %s after:\n%.2000s", text ? text : "end", buf_str(&seen));
		seen.len += got;
	}
}

static void a_stream_follows_the_lab_and_a_console(void **state)
{
	SCOPED(closep) int fd = open_stream("?console=a&from=0", API_HOST, false);

	await(fd, "event: console\ndata: {\"from\":0,\"next\":0,");
	assert_int_equal(api_post("boards/a/hold", "{'reason': 'two\\n\\nevent: lines', 'duration_seconds': 600}"),
			 200);
	await(fd, "\"reason\":\"two\\\\x0a\\\\x0aevent: lines\"");
	assert_int_equal(api_post("boards/a/console/input", "{'hex': '0a0aff'}"), 200);
	await(fd, "{\"from\":0,\"next\":3,\"hex\":\"0a0aff\"");

	SCOPED(closep) int resumed = open_stream("?console=a&from=2", API_HOST, false);

	await(resumed, "{\"from\":2,\"next\":3,\"hex\":\"ff\"");
}

static void revoking_a_token_ends_its_stream(void **state)
{
	SCOPED(closep) int fd = open_stream("", api_headers_of_new_token("watcher", "viewer"), false);

	await(fd, "event: overview\n");
	assert_int_equal(api_post("tokens/1/revoke", ""), 200);
	await(fd, NULL);
}

/* Streams that have just been closed keep their places until the daemon next writes to them. */
static int await_place(const char *query, bool is_narrow)
{
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; clock_ms() < deadline_ms; clock_sleep_ms(200)) {
		char head[sizeof("HTTP/1.1 200")] = "";
		int fd = open_stream(query, API_HOST, is_narrow);

		if (read(fd, head, sizeof(head) - 1) > 0 && strcmp(head, "HTTP/1.1 200") == 0)
			return fd;
		close(fd);
	}
	test_fail("no stream could be had");
}

static void a_full_house_with_a_stalled_viewer_leaves_the_api_answering(void **state)
{
	int fds[LIVE_MAX_STREAMS];

	for (size_t i = 0; i < ARRAY_LEN(fds) - 1; i++)
		fds[i] = await_place("", false);
	fds[ARRAY_LEN(fds) - 1] = await_place("?console=loud&from=0", true);
	assert_int_equal(api_get("events"), 503);
	assert_contains(api.body, "64 live streams");
	assert_int_equal(api_post("boards/a/hold", "{'reason': 'while full', 'duration_seconds': 600}"), 200);
	await(fds[0], "while full");

	/* Only the stalled one can give up its place. */
	SCOPED(closep) int successor = await_place("", false);

	mock_lab_stop(&lab);
	await(successor, NULL);
	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		close(fds[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_follows_the_lab_and_a_console),
		cmocka_unit_test(revoking_a_token_ends_its_stream),
		cmocka_unit_test(a_full_house_with_a_stalled_viewer_leaves_the_api_answering),
	};

	return cmocka_run_group_tests(tests, start, NULL);
}
