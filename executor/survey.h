/* What can be learned only inside a sandbox. It is taken once, before any program has run. */
#ifndef EXECUTOR_SURVEY_H
#define EXECUTOR_SURVEY_H

#include "executor/calls.h"

#include <stdatomic.h>

#define CALL_NUMBERS 512
#define SURVEY_REASON_BYTES 160

/* In shared memory. */
struct survey {
	const char *const *globs; /* the question: syzlang patterns, then NULL */

	_Atomic bool complete;
	bool missing[CALL_NUMBERS];			 /* calls that the kernel lacks */
	char reasons[PSEUDO_COUNT][SURVEY_REASON_BYTES]; /* why each pseudo-call cannot work, or nothing */
	struct survey_matches {
		uint32_t offset, count; /* of strings in `paths` */
		bool truncated;
	} matches[WIRE_MAX_GLOBS];
	char paths[WIRE_MAX_GLOB_BYTES];
};

/* Takes it in a child process, and waits for that. */
void survey_take(struct survey *survey);

#endif
