/* The queue of notices: one for each event and each endpoint that wants it. The rules of store.h hold. */
#ifndef DAEMON_STORE_NOTICE_ROWS_H
#define DAEMON_STORE_NOTICE_ROWS_H

#include "daemon/store/store.h"

/* Text is valid UTF-8. */
struct notice_row {
	const char *endpoint, *event, *subject;
	int64_t bug, campaign; /* or 0 */
	int64_t date;
	const json_t *message; /* NULL holds it back until store_put_notice_message() */
	const char *key;       /* unique in all labs */
};

/* Each queues the notices, and notes in the same transaction that their cause has been dealt with. */
void store_put_event_notices(struct store *store, int64_t event, const struct notice_row *rows, size_t count);
void store_put_campaign_notices(struct store *store, int64_t campaign, const struct notice_row *rows, size_t count);
/* The last event of a bug that has been dealt with. */
MUST_CHECK bool store_get_noticed_event(struct store *store, int64_t *event, struct error *err);
/* The first run that has ended and has not been dealt with, or 0. */
MUST_CHECK bool store_get_unnoticed_campaign(struct store *store, int64_t *campaign, struct error *err);
/* Queues one and waits. Returns its id, or 0. */
int64_t store_add_notice(struct store *store, const struct notice_row *row, struct error *err);

void store_put_notice_message(struct store *store, int64_t id, const json_t *message);
/* A next_try of 0 gives the notice up. */
void store_put_notice_failure(struct store *store, int64_t id, const char *error, int64_t next_try);
/* Also forgets the notices that were finished more than a month ago. */
void store_put_notice_sent(struct store *store, int64_t id);
/* Leaves a finished one as it is. */
void store_put_notice_dropped(struct store *store, int64_t id);
/* Makes all that wait for the endpoint due now. */
void store_put_notices_due(struct store *store, const char *endpoint);

/* These give notices as docs/notify.md describes them. */

json_t *store_get_notice(struct store *store, int64_t id, struct error *err);
/* An array of all that are not finished and the latest that are, oldest first. */
json_t *store_get_notices(struct store *store, struct error *err);
json_t *store_get_held_notices(struct store *store, struct error *err);
/* For each `endpoint` where some wait after a failed try: how many `notices`, and the newest one's `error`. */
json_t *store_get_undelivered(struct store *store, struct error *err);
/*
 * The endpoint's next notice, with its `message`: a test, else the oldest that is due at `date`, else the one that
 * is due soonest. JSON's null if none waits.
 */
json_t *store_get_next_notice(struct store *store, const char *endpoint, int64_t date, struct error *err);

#endif
