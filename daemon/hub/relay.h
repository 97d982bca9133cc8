/*
 * Brings the store and the stream level. The lab keeps its place in the stream in its own store, and moves it in the
 * transaction that stores what was read, or that follows the server's acknowledgement. One thread uses a relay.
 */
#ifndef DAEMON_HUB_RELAY_H
#define DAEMON_HUB_RELAY_H

#include "daemon/hub/link.h"
#include "daemon/store/store.h"

struct hub_relay;

/* config names the descriptions. store and settings must outlive it. */
struct hub_relay *hub_relay_new(struct store *store, const struct hub_settings *settings, const struct config *config,
				struct error *err);
/* Takes NULL. */
void hub_relay_free(struct hub_relay *relay);

/* Comes before the next two. It starts over if the stream has lost what the lab took it to hold. */
MUST_CHECK bool hub_relay_look(struct hub_relay *relay, struct hub_link *link, bool is_new_link, struct error *err);
/* Takes the next message of those that the look saw. *more is false where there was none to take. */
MUST_CHECK bool hub_relay_receive(struct hub_relay *relay, struct hub_link *link, bool *more, struct error *err);
/* Sends the next programs. *more is false where none were left. */
MUST_CHECK bool hub_relay_send_programs(struct hub_relay *relay, struct hub_link *link, bool *more, struct error *err);
MUST_CHECK bool hub_relay_send_reproducers(struct hub_relay *relay, struct hub_link *link, struct error *err);

#endif
