/* Changes to a build's stored entries. The rules of store.h hold. */
#ifndef DAEMON_STORE_REVISION_ROWS_H
#define DAEMON_STORE_REVISION_ROWS_H

#include "daemon/store/store.h"

struct revision {
	uint64_t hash;
	const void *signal; /* what the entry is now stored for, or NULL to delete it */
	size_t signal_len;
};

/* They land in one transaction. */
void store_put_revisions(struct store *store, const char *identity, const struct revision *revisions, size_t count);

#endif
