/* The thread that keeps a lab connected to its hub, and runs the relay. Nothing else in the lab waits for it. */
#ifndef DAEMON_HUB_COURIER_H
#define DAEMON_HUB_COURIER_H

#include "daemon/hub/settings.h"
#include "daemon/store/store.h"

struct courier;

/* described names the descriptions, and config has the [hub]. All three must outlive it. */
struct courier *courier_start(struct store *store, const struct config *described, const struct config *config,
			      struct error *err);
/* With flush, what is due gets as long as the settings allow to leave. Takes NULL. */
void courier_stop(struct courier *courier, bool flush);
/* Any thread may ask. */
bool courier_is_connected(const struct courier *courier);

#endif
