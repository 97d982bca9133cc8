/* Whether each bug is open, fixed, invalid or a duplicate, and what changes that. Any thread may call these. */
#ifndef DAEMON_LIFE_LIFE_H
#define DAEMON_LIFE_LIFE_H

#include "daemon/repro/triage.h"

/*
 * As bugs_file(), for a crash on that build, and with all that follows from it: it queues the search for a
 * reproducer, and reopens a fixed bug unless the build is a trial. For a duplicate, the filing is the original's.
 * A campaign leaves an invalid bug out of its summary.
 */
MUST_CHECK bool life_file(struct life *life, const struct incident *incident, const struct scene *scene,
			  const struct kernel_build *build, struct filing *filing);

/*
 * Call when a campaign has fuzzed the build to its end, which may be a trial. A bug without a
 * reproducer is fixed if its named commit is in the build and it has not crashed there.
 */
void life_note_fuzzed(struct life *life, const struct kernel_build *build, int64_t campaign);

/*
 * What the campaign has shown of earlier bugs: an object with the arrays fixed, returned, stopped and fix_fails.
 * Each entry has id, title, kernel and text. It reads only the store, and so outlives a restart.
 */
json_t *life_campaign_changes(struct store *store, int64_t campaign, struct error *err);

#endif
