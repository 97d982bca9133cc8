/* What retention must know before it removes anything. The rules of store.h hold. */
#ifndef DAEMON_STORE_RETENTION_ROWS_H
#define DAEMON_STORE_RETENTION_ROWS_H

#include "daemon/store/store.h"

/* Whether an open bug, or a duplicate of one, has a sample or a reproducer from that build. An id of 0 is any. */
MUST_CHECK bool store_bugs_need_build(struct store *store, const char *identity, int64_t id, bool *needed,
				      struct error *err);
/* Whether a run that has not ended goes on with that build. */
MUST_CHECK bool store_runs_need_build(struct store *store, int64_t id, bool *needed, struct error *err);
/* Lowers *date to the start of the earliest run that has not ended. */
MUST_CHECK bool store_earliest_open_run(struct store *store, int64_t *date, struct error *err);
/* The date of the last thing that happened to a board by `until`, or 0. */
MUST_CHECK bool store_last_activity(struct store *store, int64_t until, int64_t *date, struct error *err);

/*
 * An array of objects with bug, number, date, bytes, record_file and needed, by bug and newest first. The samples of an
 * open bug are needed, and so are those of one that is being reproduced, bisected or tested.
 */
json_t *store_get_sample_sizes(struct store *store, struct error *err);
/* Does nothing if the sample is needed by then. */
void store_put_sample_dropped(struct store *store, int64_t bug, int64_t number);
/* Whether the bug has had that crash, and no longer has a sample of it. */
MUST_CHECK bool store_sample_was_dropped(struct store *store, int64_t bug, int64_t number, bool *dropped,
					 struct error *err);

#endif
