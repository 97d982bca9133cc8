/* The self-test on boards whose wiring is wrong. Commands stand in for the switch and the console. */
#include "tests/board-agents/selftest_log.h"
#include "tests/support/http.h"
#include "tests/support/section.h"

#include <sys/stat.h>

#define SWITCH "power=command\npower.off-time=0s\npower.off=true\n"
#define MUTE "console=command\nconsole.command=cat\n"

static struct selftest_log check(const char *keys)
{
	static const struct image image = { .name = "k", .kernel = "/kernel", .build_id = "00" };
	unsigned port;
	SCOPED(closep) int unanswered = test_hold_port(&port);
	struct conf_section *board = section_parse("arch=x86_64\nssh.host=127.0.0.1\nssh.port=%u\n%s", port, keys);
	struct conf_problems *problems = conf_problems_new();
	struct error err;

	agent_declare(board, problems);
	assert_string_equal(section_problems(board, problems), "");
	struct agent *agent = agent_new(board, test_path("state"), &err);

	assert_ok(agent, &err);
	struct selftest_log log = run_selftest(agent, &image);

	agent_free(agent);
	assert_false(log.passed);
	return log;
}

static void a_switch_that_fails_is_named(void **state)
{
	struct selftest_log log = check(SWITCH MUTE "power.on=sh -c 'echo no relay >&2; exit 1'\ndeploy=none\n");

	assert_string_equal(log.results, "fssssssss");
	assert_contains(log.text, "no relay | Check the board's power.* keys");
	assert_contains(log.text, "console skipped: the power step failed");
}

static void a_board_that_talks_while_off_fails_the_power_step(void **state)
{
	struct selftest_log log = check(SWITCH "power.on=true\ndeploy=none\nconsole=command\n"
					       "console.command=sh -c 'while echo alive; do sleep 0.1; done'\n");

	assert_string_equal(log.results, "fssssssss");
	assert_contains(log.text, "the console still talks");
	assert_contains(log.text, "is not inverted");
}

static void noise_points_at_the_baud_rate(void **state)
{
	const char *line = test_path("line");
	SCOPED(freep)
	char *keys =
		xasprintf(SWITCH "power.on=sh -c 'head -c 64 /dev/zero >\"$0\"' '%s'\ndeploy=none\nboot-timeout=5s\n"
				 "console=command\nconsole.command=sh -c 'exec cat <>\"$0\"' '%s'\n",
			  line, line);

	assert_int_equal(mkfifo(line, 0600), 0);
	struct selftest_log log = check(keys);

	assert_string_equal(log.results, "pfsssssss");
	assert_contains(log.text, "64 bytes came after power-on, but no readable text | Set console.baud");
}

static void a_failed_deploy_leaves_the_board_off(void **state)
{
	struct selftest_log log =
		check(SWITCH MUTE "power.on=false\ndeploy=command\ndeploy.command=sh -c 'echo full >&2; exit 1'\n");

	assert_string_equal(log.results, "psfssssss");
	assert_contains(log.text, "full | Check the kernel's files");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_switch_that_fails_is_named),
		cmocka_unit_test(a_board_that_talks_while_off_fails_the_power_step),
		cmocka_unit_test(noise_points_at_the_baud_rate),
		cmocka_unit_test(a_failed_deploy_leaves_the_board_off),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
