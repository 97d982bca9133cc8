/* The summaries of campaigns. */
#include "daemon/store/sql.h"

#include <inttypes.h>

void store_put_campaign(struct store *store, const json_t *summary)
{
	SCOPED(freep) char *text = json_dumps(summary, JSON_COMPACT | JSON_REAL_PRECISION(10));
	const struct statement put = {
		"INSERT INTO campaigns (id, name, summary) VALUES (?1 ->> 'id', ?1 ->> 'name', ?1)"
		" ON CONFLICT DO UPDATE SET summary = ?1",
		{ sql_text(text) },
	};

	store_write(store, &put, 1);
}

void store_put_interrupted(struct store *store)
{
	const struct statement put = {
		.sql = "UPDATE campaigns SET summary = json_set(summary, '$.state', 'interrupted',"
		       " '$.programs_per_second', 0) WHERE summary ->> 'state' = 'running'",
	};

	store_write(store, &put, 1);
}

static void take_json(void *ctx, sqlite3_stmt *row)
{
	*(json_t **)ctx = json_loads(sql_column_text(row, 0), 0, NULL);
}

json_t *store_get_campaign(struct store *store, int64_t id, struct error *err)
{
	const struct statement query = { "SELECT summary FROM campaigns WHERE id = ?", { sql_integer(id) } };
	json_auto_t *summary = NULL;

	if (!store_read(store, &query, take_json, &summary, err))
		return NULL;
	if (!summary)
		error_format(err, ERROR_INPUT, "there is no campaign %" PRId64, id);
	return json_incref(summary);
}

bool store_last_campaign_id(struct store *store, int64_t *id, struct error *err)
{
	return store_read(store, &(struct statement){ .sql = "SELECT max(id) FROM campaigns" }, sql_take_integer, id,
			  err);
}
