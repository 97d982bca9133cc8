/* Tokens, and the log of what was done with them. The rules of store.h hold; docs/api.md gives the keys. */
#ifndef DAEMON_STORE_ACCESS_ROWS_H
#define DAEMON_STORE_ACCESS_ROWS_H

#include "daemon/page.h"
#include "daemon/store/store.h"

#define TOKEN_HASH_BYTES 32

struct token_row {
	const char *name, *role, *creator;
	const uint8_t *hash;
};

/* Adds nothing while a token of that name is in force. */
void store_put_token(struct store *store, const struct token_row *token);
void store_put_token_withdrawn(struct store *store, const uint8_t *hash);
void store_put_token_use(struct store *store, int64_t id);
void store_put_token_revoked(struct store *store, int64_t id);
/* An array, oldest first: the token with that hash, or else that id, or with NULL and 0 all of them. */
json_t *store_get_tokens(struct store *store, const uint8_t *hash, int64_t id, struct error *err);

/* Text is valid UTF-8. */
struct action_row {
	const char *who, *address; /* the second may be NULL */
	const char *path;
	const json_t *details; /* an object */
	int status;
	int64_t quiet_seconds; /* it is left out if the same was logged within this time */
};

void store_put_action(struct store *store, const struct action_row *action);
/* Newest first, under `actions`. */
json_t *store_get_actions(struct store *store, struct page page, struct error *err);

#endif
