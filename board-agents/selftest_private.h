/* What the steps of the self-test share. */
#ifndef BOARD_AGENTS_SELFTEST_PRIVATE_H
#define BOARD_AGENTS_SELFTEST_PRIVATE_H

#include "board-agents/agent_private.h"
#include "board-agents/selftest.h"

struct selftest {
	struct agent *agent;
	struct dut *dut;

	/* The first boot is begun by the power step. The steps after it judge how far it got. */
	bool switched_on, deployed;
	struct error deploy_failure;

	/* Of the step in progress. */
	struct error detail;
	const char *fix;
};

/* Ends a step whose cause is in test->detail already. */
static inline enum selftest_result selftest_fail(struct selftest *test, const char *fix)
{
	test->fix = fix;
	return SELFTEST_FAILED;
}

#define selftest_say(test, ...) error_format(&(test)->detail, ERROR_LAB, __VA_ARGS__)

enum selftest_result selftest_power(struct selftest *test);
enum selftest_result selftest_console(struct selftest *test);
enum selftest_result selftest_deploy(struct selftest *test);
enum selftest_result selftest_ssh(struct selftest *test);
enum selftest_result selftest_proof(struct selftest *test);
enum selftest_result selftest_power_cycle(struct selftest *test);

enum selftest_result selftest_setup(struct selftest *test);
enum selftest_result selftest_kcov(struct selftest *test);
enum selftest_result selftest_crash(struct selftest *test);

#endif
