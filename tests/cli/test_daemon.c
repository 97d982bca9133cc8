/* The commands against a real daemon, and against its state directory when none runs. */
#include "tests/support/test.h"

#include "base/clock.h"
#include "base/process.h"
#include "tests/support/http.h"
#include "tests/support/quiet_lab.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <unistd.h>

#define WAIT_MS 60000

/* A labfuzz that runs beside the test. */
struct background {
	struct process *process;
	const char *out_path, *err_path;
};

static void wait_for_text(const char *path, const char *text)
{
	for (uint64_t deadline = clock_ms() + WAIT_MS; !strstr(test_read(path), text); clock_sleep_ms(20))
		if (clock_ms() > deadline)
			test_fail("no \"%s\" in:\n%s", text, test_read(path));
}

#define start(...) start_argv((const char *const[]){ test_labfuzz_path(), __VA_ARGS__, NULL })
static struct background start_argv(const char *const *argv)
{
	SCOPED(freep) char *out_name = xasprintf("%s.out", argv[1]);
	SCOPED(freep) char *err_name = xasprintf("%s.err", argv[1]);
	struct background run = { .out_path = test_write(out_name, ""), .err_path = test_write(err_name, "") };
	SCOPED(closep) int out_fd = open(run.out_path, O_WRONLY | O_CLOEXEC);
	SCOPED(closep) int err_fd = open(run.err_path, O_WRONLY | O_CLOEXEC);
	struct error err;

	run.process = process_start(argv, -1, out_fd, err_fd, &err);
	assert_ok(run.process, &err);
	return run;
}

static struct background start_daemon(const char *conf)
{
	struct background daemon = start("daemon", "-c", conf);

	wait_for_text(daemon.err_path, "dashboard: http://127.0.0.1:");
	return daemon;
}

/* A signal of 0 only waits. */
static struct outcome finish(struct background *run, int signal_number)
{
	int status;

	kill(process_id(run->process), signal_number);
	assert_true(process_wait(run->process, WAIT_MS, &status));
	process_close(run->process);
	return (struct outcome){ status, test_read(run->out_path), test_read(run->err_path) };
}

static void assert_fails(struct outcome outcome, int status, const char *message)
{
	assert_contains(outcome.err, message);
	assert_int_equal(outcome.status, status);
	assert_string_equal(outcome.out, "");
}

static void wait_for_the_board(const char *conf)
{
	for (uint64_t deadline = clock_ms() + WAIT_MS; !strstr(run_labfuzz(NULL, "status", "-c", conf).out, "booting");
	     clock_sleep_ms(20))
		if (clock_ms() > deadline)
			test_fail("no campaign took the board");
}

static void assert_stopped_cleanly(struct outcome outcome)
{
	json_auto_t *summary = json_loads(outcome.out, 0, NULL);

	assert_contains(json_string_value(json_object_get(summary, "state")), "stopped");
	assert_int_equal(outcome.status, 0);
	assert_null(strchr(outcome.err, '\r'));
}

static void bugs_read_the_same_with_and_without_a_daemon(void **state)
{
	const char *conf = quiet_lab_write("bugs", 0), *dir = test_path("bugs/state");
	struct outcome list = run_labfuzz(NULL, "bug", "list", "--state", dir);
	struct outcome show = run_labfuzz(NULL, "bug", "show", "1", "-c", conf);
	struct outcome json = run_labfuzz(NULL, "bug", "show", "1", "--json", "-c", conf);

	assert_contains(list.out, "WARNING in <b>\"x\"</b>\\x1b[2J\n");
	assert_contains(show.out, "    first line\n    second\\x1b]0;title\\x07 line\n");
	assert_contains(show.out, "    getpid()\n");
	assert_contains(json.out, "the console");
	assert_null(strchr(show.out, '\033'));
	assert_fails(run_labfuzz(NULL, "bug", "show", "2", "--state", dir), 2, "there is no bug 2");
	assert_fails(run_labfuzz(NULL, "status", "--state", dir), 3, "no daemon is running");

	struct background daemon = start_daemon(conf);

	assert_string_equal(run_labfuzz(NULL, "bug", "list", "-c", conf).out, list.out);
	assert_string_equal(run_labfuzz(NULL, "bug", "show", "1", "--state", dir).out, show.out);
	assert_string_equal(run_labfuzz(NULL, "bug", "show", "1", "--json", "--state", dir).out, json.out);
	assert_fails(run_labfuzz(NULL, "bug", "show", "2", "--state", dir), 2, "there is no bug 2");
	assert_int_equal(finish(&daemon, SIGINT).status, 0);
	assert_int_not_equal(access(test_path("bugs/state/api.token"), F_OK), 0);
}

static void one_daemon_holds_the_directory_and_runs_the_campaigns(void **state)
{
	const char *conf = quiet_lab_write("held", 0);
	struct background daemon = start_daemon(conf);

	finish(&daemon, SIGKILL);
	daemon = start_daemon(conf);
	assert_fails(run_labfuzz(NULL, "daemon", "-c", conf), 3, "already using the state directory");
	assert_fails(run_labfuzz(NULL, "demo", "--state", test_path("held/state")), 3, "another labfuzz is running");
	assert_contains(run_labfuzz(NULL, "status", "-c", conf).out, "quiet  arm64  idle");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "nihgt", "-c", conf), 2, "the nearest is 'night'");

	const char *line = test_read(test_path("held/state/api.url"));
	SCOPED(freep) char *url = xasprintf("%.*s/", (int)strcspn(line, "\n"), line);

	assert_fails(run_labfuzz(NULL, "campaign", "run", "night", "--url", url), 2, "--token-file");
	struct background run = start("campaign", "run", "night", "--json", "--url", url, "--token-file",
				      test_path("held/state/api.token"));

	wait_for_text(daemon.err_path, "campaign night (1): started");
	assert_contains(run_labfuzz(NULL, "status", "--url", url).out, " 1  night");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "night", "-c", conf), 3, "already running");
	wait_for_the_board(conf);
	assert_stopped_cleanly(finish(&run, SIGINT));

	run = start("campaign", "run", "night", "--reconnect", "1s", "-c", conf);
	wait_for_text(daemon.err_path, "campaign night (2): started");
	assert_int_equal(finish(&daemon, SIGTERM).status, 0);
	assert_fails(finish(&run, 0), 3, "cannot reach the daemon");
}

static void without_a_daemon_a_campaign_has_a_lab_of_its_own(void **state)
{
	const char *conf = quiet_lab_write("own", 0);
	struct background run = start("campaign", "run", "night", "--json", "-c", conf);

	wait_for_text(run.err_path, "started");
	assert_contains(run_labfuzz(NULL, "status", "-c", conf).out, " 1  night");
	wait_for_the_board(conf);
	assert_stopped_cleanly(finish(&run, SIGTERM));

	struct outcome empty = run_labfuzz(NULL, "campaign", "run", "night", "--duration", "1s", "-c", conf);

	assert_int_equal(empty.status, 3);
	assert_contains(empty.out, "Campaign night (run 2): failed");
	assert_contains(empty.err, "ran no program");
}

static void a_taken_port_is_named(void **state)
{
	unsigned port;
	SCOPED(closep) int fd = test_hold_port(&port);
	SCOPED(freep) char *message = xasprintf("cannot listen on 127.0.0.1:%u: Address already in use", port);

	assert_fails(run_labfuzz(NULL, "daemon", "-c", quiet_lab_write("taken", port)), 3, message);
}

static void bad_usage_exits_2(void **state)
{
	const char *conf = quiet_lab_write("usage", 0);

	assert_fails(run_labfuzz(NULL, "bug", "show", "1/x", "-c", conf), 2, "not a bug's number");
	assert_fails(run_labfuzz(NULL, "bug", "list", "--state", test_path("absent")), 2, "No such file");
	assert_fails(run_labfuzz(NULL, "status", "--state", test_path("usage/state"), "-c", conf), 2, "only one");
	assert_fails(run_labfuzz(NULL, "status", "--token-file", conf), 2, "needs --url");
	assert_fails(run_labfuzz(NULL, "status", "--url", conf), 2, "not a URL");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "night", "--duration", "5", "-c", conf), 2, "needs a unit");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "night", "--duration", "0", "-c", conf), 2, "minimum of 1s");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "night", "--end", "25:00", "-c", conf), 2, "time of day");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "night", "--fail-on", "new,", "-c", conf), 2, "not new, reg");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "night", "--tree", conf, "-c", conf), 2, "not a folder");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "night", "--tree", "/no/such", "-c", conf), 2,
		     "No such file");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "-c", conf), 2, "name a campaign");
	assert_fails(run_labfuzz(NULL, "campaign", "show", "7", "-c", conf), 2, "there is no run 7");
	assert_fails(run_labfuzz(NULL, "campaign", "stop", "night", "-c", conf), 2,
		     "no campaign named 'night' has run");
	assert_fails(run_labfuzz(NULL, "campaign", "run", "day", "-c", conf), 2, "no [campaign day]");
	assert_fails(run_labfuzz(NULL, "daemon", "-c", test_write("bad.conf", "[lab]\nx = 1\n")), 2, "bad.conf:2:");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bugs_read_the_same_with_and_without_a_daemon),
		cmocka_unit_test(one_daemon_holds_the_directory_and_runs_the_campaigns),
		cmocka_unit_test(without_a_daemon_a_campaign_has_a_lab_of_its_own),
		cmocka_unit_test(a_taken_port_is_named),
		cmocka_unit_test(bad_usage_exits_2),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
