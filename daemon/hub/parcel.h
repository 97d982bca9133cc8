/* A step of the store's, with the memory that it points to. A zeroed struct is empty. Not thread-safe. */
#ifndef DAEMON_HUB_PARCEL_H
#define DAEMON_HUB_PARCEL_H

#include "base/arena.h"
#include "daemon/store/hub_rows.h"

struct hub_parcel {
	struct hub_step step;
	struct arena arena;
};

/* Copies the item. Its title is made printable, and cut to what a message may hold. */
void hub_parcel_add(struct hub_parcel *parcel, const struct hub_item *item);
/* A printable copy of text, of at most max_bytes, that lasts as long as the parcel. */
const char *hub_parcel_printable(struct hub_parcel *parcel, const char *text, size_t max_bytes);
void hub_parcel_free(struct hub_parcel *parcel);

#endif
