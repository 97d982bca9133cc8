/*
 * Finds which of the built-in calls can succeed on the full x86_64 demo kernel: each wanted call gets
 * short programs of its own until it does. A failure of the guest fails the test. Main thread only.
 */
#ifndef TESTS_SUPPORT_SURVEY_H
#define TESTS_SUPPORT_SURVEY_H

#include "daemon/fuzz/repertoire.h"
#include "tests/support/guest.h"

#define SURVEY_MAX_ERRORS 8
/* Stands for the errno of a call that was still asleep when its program ended. */
#define SURVEY_ASLEEP (-1)

struct tally {
	bool wanted;
	unsigned successes;
	struct {
		int error;
		unsigned count;
	} errors[SURVEY_MAX_ERRORS]; /* the commonest first */
	const char *example;	     /* the text of its first program, or NULL */
};

struct survey {
	struct arena arena;
	struct sys *sys;
	struct guest *guest; /* once it has run */
	struct repertoire *repertoire;
	struct rng rng;
	/* One entry for each call. */
	struct tally *tallies;
	const char *const *why_absent; /* once it has run: NULL unless the board lacks the call, its device or a maker
					  of its inputs */
};

NEVER_NULL struct survey *survey_new(uint64_t seed);
void survey_free(struct survey *survey);

static inline void survey_freep(struct survey **survey)
{
	survey_free(*survey);
}

/* Wants the calls that a shell pattern matches, or that a file whose name ends in .txt declares. */
MUST_CHECK bool survey_want(struct survey *survey, const char *word, struct error *err);
/* Boots, with keys as in struct guest_options, and gives each wanted call at most `tries` programs. Call it once. */
void survey_run(struct survey *survey, const char *const *keys, unsigned tries);
/* Whether a call is wanted and present, and has not succeeded. */
bool survey_failing(const struct survey *survey, size_t id);

#endif
