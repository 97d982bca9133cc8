#include "daemon/store/queue_rows.h"

#include "daemon/store/sql.h"

const char queue_tables[] = "";

static void append_json(void *ctx, sqlite3_stmt *row)
{
	json_array_append_new(ctx, json_loads(sql_column_text(row, 0), 0, NULL));
}

static json_t *read_list(struct store *store, const struct statement *query, struct error *err)
{
	json_auto_t *list = json_array();

	return store_read(store, query, append_json, list, err) ? json_incref(list) : NULL;
}

json_t *store_list_campaigns(struct store *store, struct error *err)
{
	const struct statement query = {
		.sql = "SELECT json_remove(summary, '$.timeline', '$.boards', '$.kernels', '$.backoffs')"
		       " FROM campaigns ORDER BY id DESC",
	};

	return read_list(store, &query, err);
}
