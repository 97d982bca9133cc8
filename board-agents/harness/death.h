/* A harness's own end as a crash. Any thread may call this. */
#ifndef BOARD_AGENTS_HARNESS_DEATH_H
#define BOARD_AGENTS_HARNESS_DEATH_H

#include "board-agents/harness/kit.h"
#include "board-agents/run.h"

/* Of a WIRE_NOTE_DEATH. Its kind is CRASH_OF_HARNESS, and the caller frees it. */
NEVER_NULL struct crash *death_as_crash(const struct kit *kit, const struct note *note);

#endif
