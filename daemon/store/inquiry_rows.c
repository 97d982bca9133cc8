#include "daemon/store/inquiry_rows.h"

#include "daemon/store/row_json.h"

const char inquiry_tables[] = "CREATE TABLE inquiries (id INTEGER PRIMARY KEY, bug INTEGER NOT NULL,"
			      " inquiry TEXT NOT NULL);"
			      "CREATE INDEX inquiries_by_bug ON inquiries (bug);";

void store_put_inquiry(struct store *store, const json_t *inquiry)
{
	SCOPED(freep) char *text = json_dumps(inquiry, JSON_COMPACT | JSON_REAL_PRECISION(10));
	const struct statement put = {
		"INSERT OR REPLACE INTO inquiries (id, bug, inquiry) VALUES (?1 ->> 'id', ?1 ->> 'bug', ?1)",
		{ sql_text(text) },
	};

	store_write(store, &put, 1);
}

json_t *store_get_inquiry(struct store *store, int64_t id, struct error *err)
{
	const struct statement query = { "SELECT inquiry FROM inquiries WHERE id = ?", { sql_integer(id) } };

	return row_json_only(row_json_list(store, &query, err), "inquiry", id, err);
}

json_t *store_get_inquiries(struct store *store, int64_t bug, struct error *err)
{
	const struct statement query = { "SELECT inquiry FROM inquiries WHERE bug = ? ORDER BY id",
					 { sql_integer(bug) } };

	return row_json_list(store, &query, err);
}

json_t *store_get_open_inquiries(struct store *store, struct error *err)
{
	const struct statement query = {
		.sql = "SELECT inquiry FROM inquiries WHERE inquiry ->> 'state' IN ('queued', 'running') ORDER BY id",
	};

	return row_json_list(store, &query, err);
}

bool store_last_inquiry_id(struct store *store, int64_t *id, struct error *err)
{
	return store_read(store, &(struct statement){ .sql = "SELECT max(id) FROM inquiries" }, sql_take_integer, id,
			  err);
}
