/* The thread that keeps a lab connected to its hub, and runs the relay. Nothing else in the lab waits for it. */
#ifndef DAEMON_HUB_COURIER_H
#define DAEMON_HUB_COURIER_H

#include "daemon/hub/settings.h"
#include "daemon/store/store.h"

struct hub_courier;

/* described names the descriptions, and config has the [hub]. All three must outlive it. */
struct hub_courier *hub_courier_start(struct store *store, const struct config *described, const struct config *config,
				      struct error *err);
/* With flush, what is due gets as long as the settings allow to leave. Takes NULL. */
void hub_courier_stop(struct hub_courier *courier, bool flush);
/* Any thread may ask. */
bool hub_courier_is_connected(const struct hub_courier *courier);

#endif
