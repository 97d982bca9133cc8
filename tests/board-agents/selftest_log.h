/* Runs the self-test and keeps what it said. */
#ifndef TESTS_BOARD_AGENTS_SELFTEST_LOG_H
#define TESTS_BOARD_AGENTS_SELFTEST_LOG_H

#include "board-agents/selftest.h"
#include "tests/support/test.h"

#include <stdio.h>

struct selftest_log {
	bool passed;
	char results[16]; /* the first letter of each step's */
	char text[8192];  /* a line of "name result: detail | fix" for each */
};

static void log_step(void *ctx, const struct selftest_step *step)
{
	struct selftest_log *log = ctx;
	size_t steps = strlen(log->results), len = strlen(log->text);
	const char *result = selftest_result_name(step->result);

	assert_true(steps + 1 < sizeof(log->results));
	log->results[steps] = result[0];
	snprintf(log->text + len, sizeof(log->text) - len, "%s %s: %s | %s\n", step->name, result, step->detail,
		 step->fix);
}

static struct selftest_log run_selftest(struct agent *agent, const struct image *image)
{
	struct selftest_log log = { 0 };

	log.passed = agent_selftest(agent, image, log_step, &log);
	fputs(log.text, stderr);
	return log;
}

#endif
