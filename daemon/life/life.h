/* Whether each bug is open, fixed, invalid or a duplicate, and what changes that. Any thread may call these. */
#ifndef DAEMON_LIFE_LIFE_H
#define DAEMON_LIFE_LIFE_H

#include "daemon/repro/assay.h"

#define LIFE_MAX_NOTE_BYTES 16384

enum bug_state { BUG_OPEN, BUG_FIXED, BUG_INVALID, BUG_DUPLICATE };

/* Each ends with NULL. A substate says more about an open bug. */
extern const char *const bug_state_names[], *const bug_substate_names[];

/* False if it is no state's name. */
bool bug_state_of(const char *name, enum bug_state *state);

/* The arguments must outlive it. */
struct life *life_open(struct store *store, struct bugs *bugs, struct desk *desk, struct error *err);
/* Takes NULL. */
void life_close(struct life *life);

/*
 * As bugs_file(), for a crash on that build, and with all that follows from it: it queues the search for a
 * reproducer, and reopens a fixed bug unless the build is a trial. For a duplicate, the filing is the original's.
 * A campaign leaves an invalid bug out of its summary.
 */
MUST_CHECK bool life_file(struct life *life, const struct incident *incident, const struct scene *scene,
			  const struct kernel_build *build, struct filing *filing);

/*
 * The bugs whose reproducers the build has not had, the most urgent first: an array of objects with `bug` and
 * `models`, an object whose keys are the models on which it has fired.
 */
json_t *life_due_retests(struct life *life, const struct kernel_build *build, struct error *err);
/* Whether a retest of one of those could show anything. It may have to search the build's history. */
bool life_wants_retest(struct life *life, int64_t bug, const struct kernel_build *build);
/* False if that was no answer, so that the retest stays due. */
bool life_note_retest(struct life *life, int64_t bug, const struct site *site, int64_t campaign,
		      const struct assay_result *result);

/* What a person asks for. What is NULL or 0 stays as it is. */
struct life_change {
	const char *state;
	const char *fix; /* "" takes the named fix away */
	int64_t duplicate_of;
	const char *note, *author;
	int64_t newest_build; /* the highest id so far: a bug that is declared fixed may still crash in those */
};

/* All of it or nothing. It returns once that is on disk. */
MUST_CHECK bool life_set(struct life *life, int64_t bug, const struct life_change *change, struct error *err);

/*
 * What the campaign has shown of earlier bugs: an object with the arrays fixed, returned, stopped and fix_fails.
 * Each entry has id, title, kernel, text, and commit: the named fix or null. It reads only the store.
 */
json_t *life_campaign_changes(struct store *store, int64_t campaign, struct error *err);

#endif
