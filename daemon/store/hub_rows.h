/* What the lab has sent to its hub, and what it has received. The rules of store.h hold. */
#ifndef DAEMON_STORE_HUB_ROWS_H
#define DAEMON_STORE_HUB_ROWS_H

#include "daemon/store/store.h"

#define HUB_LAB_ID_SIZE 17

/* A message of the stream: its number, or 0 for none, and a hash of it. */
struct hub_mark {
	uint64_t seq, hash;
};

/* How far the lab has come in one stream. */
struct hub_place {
	int64_t created;     /* the stream's, in nanoseconds */
	uint64_t oldest_seq; /* the first that was read or sent, or 0 */
	uint64_t newest_seq; /* the stream's last, when it was last asked */
	struct hub_mark read, sent;
	int64_t entry; /* corpus entries up to this id have been dealt with */
	/* Hashes of the settings under which the two cursors moved. */
	uint64_t read_terms, send_terms;
};

/* A program, or a reproducer where it has a title. */
struct hub_item {
	const char *arch, *text;
	const char *title;
	const char *sender; /* NULL for the lab's own */
	uint64_t hash;	    /* of its calls */
};

/* What one message changes. */
struct hub_step {
	bool forgets;  /* nothing is known to be in the stream any more */
	bool was_read; /* the items come from the stream, and not from the store */
	struct hub_item *items;
	size_t nitems;
	uint64_t refused_messages, refused_programs, too_large;
	const char *refusal; /* the latest cause, or NULL */
};

struct hub_row {
	char lab[HUB_LAB_ID_SIZE];
	struct hub_place place;
	uint64_t received_bytes;
};

/* Gives the lab its identity, unless it has one. */
void store_put_hub_identity(struct store *store, const char *lab);
/* For the status, which can be read without lab.conf. NULL for a lab without a hub. */
void store_put_hub_settings(struct store *store, const json_t *settings);
MUST_CHECK bool store_get_hub(struct store *store, struct hub_row *row, struct error *err);
/* Notes that the stream holds the items, keeps those of other labs, and moves the place: all of it or none. */
void store_put_hub_step(struct store *store, const struct hub_place *place, const struct hub_step *step);
/* error is NULL for a contact that went well. */
void store_put_hub_contact(struct store *store, const char *error);

/* item is NULL for an entry that is not to be sent. */
typedef void hub_entry_visitor(void *ctx, int64_t entry, const struct hub_item *item);

/* In these, kernels is a JSON list of names, or NULL for all. */
MUST_CHECK bool store_each_hub_entry(struct store *store, int64_t after, unsigned limit, const char *kernels,
				     hub_entry_visitor *visit, void *ctx, struct error *err);
MUST_CHECK bool store_count_hub_unsent(struct store *store, const char *kernels, int64_t *count, struct error *err);
/*
 * The finished reproducers of open bugs, but for those that only a developer's working tree has. The entries are the
 * bugs, and the hashes are 0.
 */
MUST_CHECK bool store_each_own_reproducer(struct store *store, const char *kernels, hub_entry_visitor *visit, void *ctx,
					  struct error *err);
MUST_CHECK bool store_hub_holds(struct store *store, const struct hub_item *item, bool *holds, struct error *err);

/* The stored keys of the hub's status, as docs/hub.md gives them. */
json_t *store_get_hub_figures(struct store *store, struct error *err);

#endif
