/*
 * Two labs with a board each. The first one's descriptions name files. The second one's take any text for a path and
 * any number for a command, so it can run what the first finds and cannot guess it.
 */
#include "base/clock.h"
#include "demo/driver/planted.h"
#include "tests/support/demo.h"
#include "tests/support/hub_lab.h"

#include <signal.h>

#define PATIENCE_MS 240000
#define PATH "/proc/self/mountinfo"
#define CALLS(path) \
	"resource fd[int32]: -1\n" \
	"open(file ptr[in, " path "], flags const[0]) fd\n" \
	"read(fd fd, buf ptr[out, array[int8, 64]], count len[buf])\n"
#define OPEN_PLANTED "r0 = open(&AUTO='/dev/planted\\x00', 0x0)\n"
#define OPTIONS "# options: sandbox=namespace overlap=0 copies=1 rounds=1 linger_ms=0\n"

static struct hub_server server;
static struct hub_lab finder, taker;

static struct hub_lab write_lab(const char *name, const char *calls, bool planted)
{
	struct hub_lab lab = hub_lab_new(name, NULL, NULL);
	SCOPED(freep) char *conf_name = xasprintf("%s/lab.conf", name);
	SCOPED(freep) char *calls_name = xasprintf("%s/calls/files.txt", name);
	SCOPED(freep) char *consts_name = xasprintf("%s.const", calls_name);
	SCOPED(freep)
	char *text = xasprintf(
		"[lab]\nstate = state\nlisten = 127.0.0.1:0\ndescriptions = calls\n"
		"[board a]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\nqemu.cpus = 1\n%s"
		"[kernel %s]\narch = x86_64\nimage = %s\nroot = %s\n%s%s\n"
		"[campaign night]\nkernels = %s\nboards = a\nstrategies-off = hints\nrepro.share = 0\n"
		"[hub]\nurl = nats://127.0.0.1:%u\nname = %s\nreproducers = receive\n",
		planted ? "devices = /dev/planted\n" : "", name, demo_kernel(ARCH_X86_64), demo_root(ARCH_X86_64),
		planted ? "modules = " : "", planted ? demo_module(ARCH_X86_64) : "", name, server.port, name);

	test_write(conf_name, text);
	test_write(calls_name, calls);
	test_write(consts_name, "arches = amd64\n__NR_read = 0\n__NR_open = 2\n__NR_ioctl = 16\n");
	return lab;
}

static bool has_fuzzed(const json_t *status)
{
	return number_at(status, "campaigns.0.corpus") > 0 && number_at(status, "campaigns.0.programs") > 2000;
}

static void start_campaign(struct hub_lab *lab)
{
	hub_lab_start(lab);
	assert_int_equal(run_labfuzz(NULL, "campaign", "start", "night", "-c", lab->conf).status, 0);
}

static int start(void **state)
{
	server = hub_server_new();
	hub_server_start(&server, NULL);
	finder = write_lab("finder", CALLS("string[paths]") "paths = \"/dev/null\", \"" PATH "\"\n", false);
	taker = write_lab("taker", CALLS("string") "ioctl(fd fd, cmd int32, arg ptr[in, int32])\n", true);
	start_campaign(&taker);
	json_decref(background_await(&taker.daemon, taker.state_dir, has_fuzzed));
	return 0;
}

static int stop(void **state)
{
	hub_lab_stop(&taker);
	hub_server_stop(&server, SIGTERM);
	return 0;
}

/* Only a program that has shown new coverage on the lab's own board is listed. */
static bool has_confirmed_reading(const struct hub_lab *lab)
{
	struct outcome outcome = run_labfuzz(NULL, "corpus", "export", "-c", lab->conf, "--confirmed", "-");

	assert_int_equal(outcome.status, 0);
	for (const char *at = outcome.out; (at = strstr(at, PATH)); at++) {
		const char *read = strstr(at, "read(r"), *end = strstr(at, "\n\n");

		if (read && (!end || read < end))
			return true;
	}
	return false;
}

static double taker_figure(const char *path)
{
	json_auto_t *status = outcome_json(run_labfuzz(NULL, "status", "-c", taker.conf, "--json"));

	return number_at(status, path);
}

static void coverage_of_one_lab_is_confirmed_in_the_other(void **state)
{
	double before = taker_figure("campaigns.0.coverage");

	assert_false(has_confirmed_reading(&taker));
	start_campaign(&finder);
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
	     !has_confirmed_reading(&taker) || taker_figure("campaigns.0.coverage") <= before; clock_sleep_ms(1000))
		if (clock_ms() > deadline_ms)
			test_fail("%s\n%s", test_read(finder.daemon.err_path), test_read(taker.daemon.err_path));
	hub_lab_stop(&finder);
	print_message("coverage went from %.0f to %.0f\n", before, taker_figure("campaigns.0.coverage"));
}

static void a_reproducer_becomes_a_bug_only_if_it_crashes_here(void **state)
{
	struct hub_lab sender = hub_lab_new("sender", &server, "programs = no\nreproducers = send\n");
	/* The crash needs both programs, one after the other. */
	SCOPED(freep)
	char *text = xasprintf(OPTIONS OPEN_PLANTED "ioctl(r0, 0x%lx, &AUTO=0x2)\nioctl(r0, 0x%x, 0x0)\n"
						    "ioctl(r0, 0x%x, 0x0)\n\n# pause: ms=200\n" OPEN_PLANTED
						    "ioctl(r0, 0x%x, 0x0)\nioctl(r0, 0x%x, 0x0)\n",
			       PLANTED_SET_CHANNELS, PLANTED_START, PLANTED_CALIBRATE, PLANTED_START,
			       PLANTED_APPLY_CALIBRATION);

	hub_lab_find_reproducer(&sender, 1, "a bug that only the sender has", OPTIONS OPEN_PLANTED);
	hub_lab_start(&sender);
	hub_lab_await(&taker, "reproducers.0.result", "\"quiet\"");
	hub_lab_stop(&sender);
	assert_int_equal(taker_figure("bugs"), 0);

	hub_lab_find_reproducer(&sender, 2, "the sender's title", text);
	hub_lab_start(&sender);
	hub_lab_await(&taker, "reproducers.0.bug", "1");
	hub_lab_stop(&sender);

	json_auto_t *bug = outcome_json(run_labfuzz(NULL, "bug", "show", "1", "-c", taker.conf, "--json"));

	assert_contains(text_at(bug, "title"), "planted_apply_calibration");
	assert_int_equal(taker_figure("bugs"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(coverage_of_one_lab_is_confirmed_in_the_other),
		cmocka_unit_test(a_reproducer_becomes_a_bug_only_if_it_crashes_here),
	};

	return cmocka_run_group_tests(tests, start, stop);
}
