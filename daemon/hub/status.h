/* The hub's status. It comes from the store, so that it reads the same without a daemon. Any thread may call these. */
#ifndef DAEMON_HUB_STATUS_H
#define DAEMON_HUB_STATUS_H

#include "daemon/config.h"
#include "daemon/store/store.h"

/* Stores what the status needs of the [hub] that is now in force, or that there is none. */
MUST_CHECK bool hub_status_note_settings(struct store *store, const struct config *config, struct error *err);
/* state is the connection's, and counts only where there is a hub. */
json_t *hub_status(struct store *store, const char *state, struct error *err);

#endif
