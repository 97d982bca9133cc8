/* The dashboard in Chromium, against `labfuzz demo` with a real guest. The scenes build on each other. */
#include "tests/support/browser.h"
#include "tests/support/demo.h"
#include "tests/support/mock_lab.h"
#include "tests/support/planted_lab.h"

#include <signal.h>

static struct background demo;
static const char *state_dir;

static int start(void **state)
{
	state_dir = test_path("demo");
	demo_module(ARCH_X86_64);
	demo = background_labfuzz("demo", "--arch", "x86_64", "--state", state_dir, "--listen", "127.0.0.1:0");
	await_text(demo.err_path, "dashboard: http");
	test_write("demo/trigger.syz", planted_bug_named("magic")->program);
	api_meet(state_dir);
	return 0;
}

static void play(void **state)
{
	browser_play("demo", *state, state_dir, NULL);
}

static void every_reply_was_as_documented(void **state)
{
	api_assert_documented();
	assert_int_equal(background_finish(&demo, SIGTERM).status, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BROWSER_SCENE("aCrashBecomesAReproducer", play), BROWSER_SCENE("holdingAndTyping", play),
		BROWSER_SCENE("stoppingAndStarting", play),	 BROWSER_SCENE("coverageDownToALine", play),
		cmocka_unit_test(every_reply_was_as_documented),
	};

	return cmocka_run_group_tests(tests, start, NULL);
}
