#include "executor/feedback.h"

static const struct feedback *const sources[] = { &feedback_kcov, &feedback_ftrace, &feedback_results };

const char *feedback_start(struct setup *setup, enum wire_feedback wanted)
{
	const char *problem = NULL;

	for (size_t i = 0; i < ARRAY_LEN(sources) && !setup->feedback; i++) {
		if (wanted && wanted != sources[i]->kind)
			continue;
		problem = sources[i]->start(setup);
		setup->feedback = problem ? NULL : sources[i];
	}
	if (!problem)
		setup->features |= setup->feedback->kind << WIRE_FEEDBACK_SHIFT;
	return problem;
}
