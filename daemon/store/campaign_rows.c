/* The summaries of campaigns. */
#include "daemon/store/queue_rows.h"
#include "daemon/store/sql.h"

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

json_t *store_get_campaign(struct store *store, int64_t id, struct error *err)
{
	return store_get_run(store, id, false, err);
}

bool store_last_campaign_id(struct store *store, int64_t *id, struct error *err)
{
	return store_read(store, &(struct statement){ .sql = "SELECT max(id) FROM campaigns" }, sql_take_integer, id,
			  err);
}
