/* What is known of one bug's life: read from the store, changed, and written back with the reasons. For daemon/life/.
 */
#ifndef DAEMON_LIFE_DOSSIER_H
#define DAEMON_LIFE_DOSSIER_H

#include "daemon/life/life.h"
#include "daemon/store/life_rows.h"

#define DOSSIER_MAX_EVENTS 4

/* One thread uses it at a time. */
struct dossier {
	int64_t bug;
	enum bug_state state;
	int64_t duplicate_of;
	json_t *row;  /* as store_get_lives() gives it */
	json_t *life; /* the row's; docs/api.md gives its keys */

	/* What the next events are put down to. Each may be 0 or NULL. */
	int64_t campaign;
	const char *kernel, *author;
	struct event_row events[DOSSIER_MAX_EVENTS];
	size_t nevents;
};

/* Each fills a dossier that the caller frees, whether or not it works. */
MUST_CHECK bool dossier_read(struct dossier *dossier, struct store *store, int64_t bug, struct error *err);
void dossier_of_row(struct dossier *dossier, json_t *row);
void dossier_free(struct dossier *dossier);
/* Returns once it is on disk, with its events. */
MUST_CHECK bool dossier_write(struct dossier *dossier, struct store *store, struct error *err);

/* Adds a line to the history. event is static. */
void dossier_tell(struct dossier *dossier, const char *event, const char *format, ...) PRINTF_LIKE(3, 4);

/* The object under that key of the life, or NULL where it is null. */
json_t *dossier_get(const struct dossier *dossier, const char *key);
/* The kernel's entry in the list `sightings` or `retests`, or NULL. */
json_t *dossier_entry(const struct dossier *dossier, const char *list, const char *kernel);
/* Replaces it, and takes over the entry. */
void dossier_put_entry(struct dossier *dossier, const char *list, json_t *entry);
/* Whether a kernel other than that one, which may be NULL, crashed with the named fix and has not been quiet since. */
bool dossier_fix_fails(const struct dossier *dossier, const char *but_kernel);

#endif
