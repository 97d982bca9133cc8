/* A daemon that takes longer over a build's source map than any other request may take. */
#include "base/clock.h"
#include "base/file.h"
#include "tests/support/background.h"
#include "tests/support/http.h"

#include <sys/socket.h>

#define MAP_MS 65000
#define TRACEFILE "TN:\nend_of_record\n"

static void coverage_waits_for_the_source_map(void **state)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" TRACEFILE;
	unsigned port;
	SCOPED(closep) int listener = test_hold_port(&port);
	SCOPED(freep) char *url = xasprintf("http://127.0.0.1:%u", port);

	assert_int_equal(listen(listener, 1), 0);

	struct background command = background_labfuzz("corpus", "coverage", "--lcov", "-", "--url", url);
	SCOPED(closep) int fd = accept(listener, NULL, NULL);

	clock_sleep_ms(MAP_MS);
	assert_true(file_write_all(fd, reply, strlen(reply)));
	shutdown(fd, SHUT_WR);

	struct outcome run = background_finish(&command, 0);

	assert_string_equal(run.err, "");
	assert_string_equal(run.out, TRACEFILE);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(coverage_waits_for_the_source_map) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
