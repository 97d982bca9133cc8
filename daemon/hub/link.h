/*
 * A connection to the hub's stream. libnats can block without a deadline, in a name lookup or a TLS handshake, so
 * its calls run on a thread of their own that can be left behind. One thread uses a link. After a call has failed,
 * only hub_link_close() may follow.
 */
#ifndef DAEMON_HUB_LINK_H
#define DAEMON_HUB_LINK_H

#include "base/interrupt.h"
#include "daemon/hub/settings.h"

struct hub_link;

struct hub_stream {
	int64_t created; /* in nanoseconds */
	uint64_t first_seq, last_seq;
	size_t max_message_bytes;
	bool expires; /* it is set to drop old messages */
};

/* interrupt ends this wait and those of all later calls, and must outlive the link. */
struct hub_link *hub_link_open(const struct hub_settings *settings, const struct interrupt *interrupt,
			       struct error *err);
/* Waits for a moment at most. Takes NULL. */
void hub_link_close(struct hub_link *link);

/* Creates the stream if the server has none. */
MUST_CHECK bool hub_link_look(struct hub_link *link, struct hub_stream *stream, struct error *err);
/* Appends the message to body, if the stream still has it. */
MUST_CHECK bool hub_link_get(struct hub_link *link, uint64_t seq, struct buf *body, bool *found, struct error *err);
/* Returns once the server has acknowledged the message. topic is the subject without the stream's name. */
MUST_CHECK bool hub_link_put(struct hub_link *link, const char *topic, const char *body, uint64_t *seq,
			     struct error *err);

#endif
