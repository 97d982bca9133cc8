/*
 * Turns what the lab has stored into notices. The store is the only source, and each cause is marked in the
 * transaction that queues its notices, so a kill loses none and doubles none. One thread at a time may call this.
 */
#ifndef DAEMON_NOTIFY_COLLECT_H
#define DAEMON_NOTIFY_COLLECT_H

#include "daemon/config.h"
#include "daemon/store/store.h"

/*
 * Queues notices for new bugs, regressions and ended runs, and frees those that have waited enough for a reproducer.
 * Sets *news, even on failure, if a courier has something new to do. After a failure, a
 * store_flush() must succeed before the next call, or a cause would be queued twice.
 */
MUST_CHECK bool notify_collect(struct store *store, const struct config *config, bool *news, struct error *err);
/* Queues a test message and returns its id, or 0. Any thread may call this. */
int64_t notify_queue_test(struct store *store, const char *endpoint, struct error *err);

#endif
