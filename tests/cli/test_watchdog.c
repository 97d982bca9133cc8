/* What the daemon tells systemd, heard on a socket of the test's own. */
#include "cli/watchdog.c" /* NOLINT(bugprone-suspicious-include) */

#include "base/lock.h"
#include "base/text.h"
#include "daemon/lab_state.h"
#include "tests/support/background.h"
#include "tests/support/quiet_lab.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define WAIT_MS 60000
#define SILENCE_MS 300
#define FEED "WATCHDOG=1\nSTATUS=boards: 1, campaigns: 0, bugs: 1"

static int manager = -1;

static int open_socket(void **state)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", test_path("notify"));
	unlink(address.sun_path);
	closep(&manager);
	manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	unsetenv("WATCHDOG_USEC");
	unsetenv("WATCHDOG_PID");
	return bind(manager, (struct sockaddr *)&address, sizeof(address)) ||
	       setenv("NOTIFY_SOCKET", address.sun_path, 1);
}

/* Empty if none comes. */
static const char *next_message(int timeout_ms)
{
	static char message[256];
	ssize_t len = 0;

	if (poll(&(struct pollfd){ .fd = manager, .events = POLLIN }, 1, timeout_ms) == 1)
		len = recv(manager, message, sizeof(message) - 1, 0);
	message[MAX(len, 0)] = '\0';
	return message;
}

static const char *next_but_feeds(void)
{
	const char *message;

	while (text_starts_with(message = next_message(WAIT_MS), "WATCHDOG=1"))
		;
	return message;
}

static void the_daemon_reports_each_change_and_feeds(void **state)
{
	const char *conf = quiet_lab_write("changes", 0);

	setenv("WATCHDOG_USEC", "500000", 1);
	struct background daemon = background_labfuzz("daemon", "-c", conf);

	assert_string_equal(next_message(WAIT_MS), "READY=1");
	assert_contains(test_read(test_path("changes/state/api.url")), "http://127.0.0.1:");
	for (int i = 0; i < 3; i++)
		assert_string_equal(next_message(WAIT_MS), FEED);

	kill(process_id(daemon.process), SIGHUP);
	assert_string_equal(next_but_feeds(), "RELOADING=1");
	assert_string_equal(next_message(WAIT_MS), "READY=1");
	assert_contains(test_read(daemon.err_path), "reloaded");

	kill(process_id(daemon.process), SIGTERM);
	assert_string_equal(next_but_feeds(), "STOPPING=1");
	assert_int_equal(background_finish(&daemon, 0).status, 0);
}

static void a_daemon_that_cannot_listen_is_never_ready(void **state)
{
	const char *conf = quiet_lab_write("first", 0);
	struct background first = background_labfuzz("daemon", "-c", conf);

	assert_string_equal(next_message(WAIT_MS), "READY=1");
	assert_string_equal(next_message(WAIT_MS), FEED);

	unsigned port = strtoul(strrchr(test_read(test_path("first/state/api.url")), ':') + 1, NULL, 10);

	assert_contains(run_labfuzz(NULL, "daemon", "-c", quiet_lab_write("second", port)).err, "cannot listen");
	assert_string_equal(next_message(0), "");
	assert_int_equal(background_finish(&first, SIGTERM).status, 0);
}

static void *feed(void *lab)
{
	watchdog_feed(lab);
	return NULL;
}

static void a_stuck_lab_is_not_fed(void **state)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	SCOPED(config_freep) struct config *config = config_load(quiet_lab_write("stuck", 0), &problems);
	struct error err;
	struct lab *lab = lab_open_daemon(config, &err);
	pthread_t feeder;

	assert_ok(lab, &err);
	{
		LOCKED(&lab->lock);
		assert_int_equal(pthread_create(&feeder, NULL, feed, lab), 0);
		assert_string_equal(next_message(SILENCE_MS), "");
	}
	assert_string_equal(next_message(WAIT_MS), FEED);
	pthread_join(feeder, NULL);
	assert_ok(lab_close(lab, &err), &err);
}

static void the_interval_follows_the_limit(void **state)
{
	assert_int_equal(watchdog_interval_ms(), UINT_MAX);
	setenv("WATCHDOG_USEC", "300000000", 1);
	assert_in_range(watchdog_interval_ms(), 1000, 300000 / 2);
	setenv("WATCHDOG_PID", "1", 1);
	assert_int_equal(watchdog_interval_ms(), UINT_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_daemon_reports_each_change_and_feeds, open_socket),
		cmocka_unit_test_setup(a_daemon_that_cannot_listen_is_never_ready, open_socket),
		cmocka_unit_test_setup(a_stuck_lab_is_not_fed, open_socket),
		cmocka_unit_test_setup(the_interval_follows_the_limit, open_socket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
