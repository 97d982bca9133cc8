/* The runs that a daemon has yet to finish, and lists of runs. As store.h, any thread may call these. */
#ifndef DAEMON_STORE_QUEUE_ROWS_H
#define DAEMON_STORE_QUEUE_ROWS_H

#include "daemon/store/store.h"

/* Newest first, with the keys that docs/campaigns.md gives for a list. */
json_t *store_list_campaigns(struct store *store, struct error *err);

#endif
