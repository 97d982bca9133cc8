#include "daemon/store/access_rows.h"

#include "base/clock.h"
#include "daemon/store/row_json.h"

const char access_tables[] =
	/* hash is the SHA-256 of the secret. The dates of last_used and revoked may be NULL. */
	"CREATE TABLE tokens ("
	"  id INTEGER PRIMARY KEY AUTOINCREMENT,"
	"  name TEXT NOT NULL,"
	"  role TEXT NOT NULL,"
	"  hash BLOB NOT NULL UNIQUE,"
	"  created INTEGER NOT NULL,"
	"  creator TEXT NOT NULL,"
	"  last_used INTEGER,"
	"  revoked INTEGER);"
	"CREATE UNIQUE INDEX tokens_in_force ON tokens (name) WHERE revoked IS NULL;"
	"CREATE TABLE actions ("
	"  id INTEGER PRIMARY KEY AUTOINCREMENT,"
	"  date INTEGER NOT NULL,"
	"  who TEXT NOT NULL,"
	"  address TEXT,"
	"  path TEXT NOT NULL,"
	"  details TEXT NOT NULL,"
	"  status INTEGER NOT NULL);";

void store_put_token(struct store *store, const struct token_row *token)
{
	const struct statement put = {
		"INSERT OR IGNORE INTO tokens (name, role, hash, created, creator) VALUES (?, ?, ?, ?, ?)",
		{ sql_text(token->name), sql_text(token->role), sql_blob(token->hash, TOKEN_HASH_BYTES),
		  sql_integer(clock_date()), sql_text(token->creator) },
	};

	store_write(store, &put, 1);
}

void store_put_token_withdrawn(struct store *store, const uint8_t *hash)
{
	const struct statement put = { "DELETE FROM tokens WHERE hash = ?", { sql_blob(hash, TOKEN_HASH_BYTES) } };

	store_write(store, &put, 1);
}

void store_put_token_use(struct store *store, int64_t id)
{
	const struct statement put = { "UPDATE tokens SET last_used = ? WHERE id = ?",
				       { sql_integer(clock_date()), sql_integer(id) } };

	store_write(store, &put, 1);
}

void store_put_token_revoked(struct store *store, int64_t id)
{
	const struct statement put = { "UPDATE tokens SET revoked = ? WHERE id = ? AND revoked IS NULL",
				       { sql_integer(clock_date()), sql_integer(id) } };

	store_write(store, &put, 1);
}

#define SELECT_TOKENS "SELECT id, name, role, created, creator, last_used, revoked FROM tokens"

json_t *store_get_tokens(struct store *store, const uint8_t *hash, int64_t id, struct error *err)
{
	struct statement query = { SELECT_TOKENS " WHERE ? IN (0, id) ORDER BY id", { sql_integer(id) } };

	if (hash)
		query = (struct statement){ SELECT_TOKENS " WHERE hash = ?", { sql_blob(hash, TOKEN_HASH_BYTES) } };
	return row_json_query(store, &query, err);
}

void store_put_action(struct store *store, const struct action_row *action)
{
	SCOPED(freep) char *details = json_dumps(action->details, JSON_COMPACT | JSON_REAL_PRECISION(10));
	const struct statement put = {
		"INSERT INTO actions (date, who, address, path, details, status) SELECT ?1, ?2, ?3, ?4, ?5, ?6"
		" WHERE NOT ?7 OR NOT EXISTS (SELECT 1 FROM (SELECT * FROM actions ORDER BY id DESC LIMIT 20)"
		"  WHERE date > ?1 - ?7 AND who = ?2 AND path = ?4 AND details = ?5 AND status = ?6)",
		{ sql_integer(clock_date()), sql_text(action->who), sql_text(action->address), sql_text(action->path),
		  sql_text(details ? details : "{}"), sql_integer(action->status), sql_integer(action->quiet_seconds) },
	};

	store_write(store, &put, 1);
}

json_t *store_get_actions(struct store *store, struct page page, struct error *err)
{
	const struct statement query = {
		"SELECT id, date, who, address, path, details AS 'details:json', status FROM actions"
		" ORDER BY id DESC LIMIT ? OFFSET ?",
		{ sql_integer(page.limit), sql_integer(page.offset) },
	};

	return row_json_page(store, "actions", &query, "SELECT count(*) FROM actions", page, err);
}
