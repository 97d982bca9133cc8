/* Checks a board's wiring and kernel, one step after another, and says what to fix. */
#ifndef BOARD_AGENTS_SELFTEST_H
#define BOARD_AGENTS_SELFTEST_H

#include "board-agents/agent.h"

enum selftest_result { SELFTEST_PASSED, SELFTEST_FAILED, SELFTEST_SKIPPED };

/* "passed", "failed" or "skipped". */
const char *selftest_result_name(enum selftest_result result);

/* Valid during the callback only. Each text is one printable line. */
struct selftest_step {
	const char *name; /* power, console, deploy, ssh, proof, setup, kcov, crash, power-cycle */
	enum selftest_result result;
	const char *detail; /* what was seen, or why the step was skipped */
	const char *fix;    /* what to change, or "". A step that passed with a limitation has one too. */
};

/*
 * A call for idle agents, which agent_interrupt() cuts short. It boots image twice, crashes it once
 * and leaves the board off. on_step gets every step once, in order, on the caller's thread.
 * Returns whether no step failed.
 */
MUST_CHECK bool agent_selftest(struct agent *agent, const struct image *image,
			       void (*on_step)(void *ctx, const struct selftest_step *step), void *ctx);

#endif
