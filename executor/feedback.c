#include "executor/feedback.h"

static const struct feedback *const sources[] = { &feedback_kcov, &feedback_ftrace, &feedback_results };

const char *feedback_start(struct setup *setup, enum wire_feedback wanted)
{
	const char *problem = "the host asks for a feedback that does not exist";

	for (size_t i = 0; i < ARRAY_LEN(sources); i++) {
		if (wanted && wanted != sources[i]->kind)
			continue;
		problem = sources[i]->start(setup);
		if (!problem) {
			setup->feedback = sources[i];
			setup->features |= sources[i]->kind << WIRE_FEEDBACK_SHIFT;
			break;
		}
	}
	return problem;
}
