/* Calls that return twice. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_SPAWN_H
#define EXECUTOR_RUNTIME_STANDALONE_SPAWN_H

#include "executor/runtime/raw.h"

/* The new task exits at once. */
static long call_spawning(long number, const long *a)
{
	return raw_spawn(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
#define SPAWN(name, ...) call_spawning(NR_##name, (long[9]){ __VA_ARGS__ })

#endif
