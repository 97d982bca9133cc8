/* Each bug's state and history. Any thread may call these; as in store.h, a read sees what has been flushed. */
#ifndef DAEMON_STORE_LIFE_ROWS_H
#define DAEMON_STORE_LIFE_ROWS_H

#include "daemon/store/store.h"

/* Once for each bug, with its first crash outside a developer's tree. store_put_crash() adds it. */
#define EVENT_FOUND "found"
/* Each time that a fixed bug fires again. */
#define EVENT_REGRESSION "regression"
#define EVENT_FIXED "fixed"
#define EVENT_STOPPED "stopped"
#define EVENT_RESUMED "resumed"
#define EVENT_FIX_FAILS "fix-fails"

/* One line of a bug's history. Text is valid UTF-8. */
struct event_row {
	int64_t bug;
	const char *event; /* one word; docs/bugs.md lists them */
	const char *text;  /* a sentence for people */
	/* Where they do not apply, these are 0 or NULL. */
	int64_t campaign;
	const char *kernel, *author;
};

/* The bug must exist. */
void store_put_event(struct store *store, const struct event_row *event);
/*
 * An array of at most `limit` events of any bug with an id above `after`, oldest first. Ids only rise, in the
 * order of commits. Each has id, bug, date, event, text, campaign, kernel and author, and the bug's title, state and
 * fix.
 */
json_t *store_get_events(struct store *store, int64_t after, unsigned limit, struct error *err);
/* The same for all events of one campaign. */
json_t *store_get_campaign_events(struct store *store, int64_t campaign, struct error *err);
/* One bug's, without those three. */
json_t *store_get_history(struct store *store, int64_t bug, struct error *err);

struct life_row {
	int64_t bug;
	const char *state;
	int64_t duplicate_of; /* or 0 */
	const json_t *life;   /* an object with the keys that lab_bug() shows beside those */
};

/* Replaces the bug's state, and adds the events in the same transaction. */
void store_put_life(struct store *store, const struct life_row *life, const struct event_row *events, size_t nevents);
/*
 * An array with the id, state, duplicate_of, life, reproducer and replays of that bug, or with 0 of all by id.
 * A reproducer comes without its texts. A bug that has none gets its nearest duplicate's, whose id is reproducer_of.
 */
json_t *store_get_lives(struct store *store, int64_t bug, struct error *err);

#endif
