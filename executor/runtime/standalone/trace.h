/* Each call's result. The parent prints it, since a program can close or forbid anything. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_TRACE_H
#define EXECUTOR_RUNTIME_STANDALONE_TRACE_H

#include "executor/runtime/standalone/progress.h"

#include <stdio.h>

static void trace_result(int index, long result)
{
	progress->outcomes[index] = result < 0 && result >= -4095 ? 1 - result : 1;
}

static void print_results(int step)
{
	for (int index = 0; index < 64; index++) {
		if (progress->outcomes[index] > 0) {
			dprintf(1, "call %d %d %d\n", step, index, progress->outcomes[index] - 1);
			progress->outcomes[index] = 0;
		}
	}
}

#endif
