/* Bisections and tests of patches, in the form that docs/bisect.md gives. Any thread may call these. */
#ifndef DAEMON_STORE_INQUIRY_ROWS_H
#define DAEMON_STORE_INQUIRY_ROWS_H

#include "daemon/store/store.h"

#define STORE_MAX_PATCHES 1000 /* of one test */

/* Replaces the one with its id. */
void store_put_inquiry(struct store *store, const json_t *inquiry);
/* NULL with ERROR_INPUT for an id that does not exist. */
json_t *store_get_inquiry(struct store *store, int64_t id, struct error *err);
/* Arrays, oldest first: a bug's, and those that are queued or running. */
json_t *store_get_inquiries(struct store *store, int64_t bug, struct error *err);
json_t *store_get_open_inquiries(struct store *store, struct error *err);
MUST_CHECK bool store_last_inquiry_id(struct store *store, int64_t *id, struct error *err);

#endif
