/* The runs that have yet to end, and lists of runs. As with store.h, any thread may call these. */
#ifndef DAEMON_STORE_QUEUE_ROWS_H
#define DAEMON_STORE_QUEUE_ROWS_H

#include "daemon/page.h"
#include "daemon/store/store.h"

/* Marks a run that has been put as a daemon's, so that store_put_interrupted() queues it for the next daemon. */
void store_put_resumable(struct store *store, int64_t id);
/* Ends a stored run that no process is running, unless it has ended. error may be NULL. */
void store_put_campaign_end(struct store *store, int64_t id, const char *state, const char *error);
/* The summaries of the runs that have not ended, oldest first. */
json_t *store_get_queue(struct store *store, struct error *err);

/* With at_rest, which says that no process holds the lab, runs read as they will after store_put_interrupted(). */
json_t *store_get_run(struct store *store, int64_t id, bool at_rest, struct error *err);
/* Under `campaigns`, newest first and in brief: no timeline, boards, kernels or backoffs, and bug_counts for bugs. */
json_t *store_list_runs(struct store *store, bool at_rest, const char *name, struct page page, struct error *err);
/* In brief, the campaign's latest ended run that was not of a working tree; or null. */
json_t *store_get_last_run(struct store *store, const char *name, struct error *err);
/* Of the campaign's ended runs before that one, the latest that ran programs and was not of a working tree; or null. */
json_t *store_get_previous_run(struct store *store, const char *name, int64_t id, struct error *err);

#endif
