/* Going on with a kernel that has printed a report, so that the next try costs no boot. On the agent's thread. */
#ifndef BOARD_AGENTS_REARM_H
#define BOARD_AGENTS_REARM_H

#include "board-agents/agent.h"

/* Has KASAN report every time. It is a boot parameter only. */
#define REARM_CMDLINE "kasan_multi_shot"

/* Sets agent->multi_shot by what the kernel says it was booted with: not every deploy method passes a command line. */
MUST_CHECK bool rearm_probe(struct agent *agent, struct error *err);
/* Whether this boot can go on after the crash, and would report it again. */
bool rearm_is_possible(const struct agent *agent, const struct crash *crash);
/*
 * Ends the executor, re-arms the kernel's warnings and passes over whatever else the kernel has printed.
 * A failure means that the kernel is not well enough to go on with.
 */
MUST_CHECK bool rearm(struct agent *agent, struct error *err);

#endif
