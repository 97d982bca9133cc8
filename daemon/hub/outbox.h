/* Picks from the store what the stream lacks, one message at a time. Any thread may call these. */
#ifndef DAEMON_HUB_OUTBOX_H
#define DAEMON_HUB_OUTBOX_H

#include "daemon/hub/parcel.h"
#include "daemon/hub/settings.h"

/* Plain data. */
struct hub_outbox {
	struct store *store;
	const struct hub_settings *settings;
	size_t max_message_bytes;
};

/* Changes whenever entries that were passed over could be due after all. */
uint64_t hub_outbox_terms(const struct hub_settings *settings);

/*
 * Fills an empty parcel with programs of one architecture, and moves *entry past those that it has dealt with.
 * The parcel may stay empty though it moves. Once it stays put, nothing is left.
 */
MUST_CHECK bool hub_outbox_programs(const struct hub_outbox *outbox, int64_t *entry, struct hub_parcel *parcel,
				    struct error *err);
/* Fills an empty parcel with every reproducer that is due. Each makes a message of its own. */
MUST_CHECK bool hub_outbox_reproducers(const struct hub_outbox *outbox, struct hub_parcel *parcel, struct error *err);
/* How many programs and reproducers are due. */
MUST_CHECK bool hub_outbox_count(const struct hub_outbox *outbox, int64_t *count, struct error *err);

#endif
