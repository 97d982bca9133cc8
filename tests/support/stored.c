#include "tests/support/stored.h"

#include "daemon/store/sql.h"
#include "tests/support/test.h"

struct store *stored_open(const char *state_dir)
{
	struct error err;
	struct store *store = store_open(state_dir, &err);

	assert_ok(store, &err);
	return store;
}

void stored_close(struct store *store)
{
	struct error err;

	assert_ok(store_close(store, &err), &err);
}

static void add_key(void *ctx, sqlite3_stmt *row)
{
	json_object_set_new(ctx, sql_column_text(row, 0), json_true());
}

json_t *stored_rows(const char *state_dir, const char *sql)
{
	SCOPED(freep) char *path = xasprintf("%s/lab.db", state_dir);
	json_t *rows = json_object();
	struct error err;
	sqlite3 *db;

	assert_int_equal(sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
	assert_ok(sql_run(db, &(struct statement){ .sql = sql }, add_key, rows, &err), &err);
	sqlite3_close(db);
	return rows;
}

void stored_assert_kept(const char *state_dir, const char *sql, json_t *before)
{
	json_auto_t *now = stored_rows(state_dir, sql);
	const char *row;
	json_t *value;

	json_object_foreach(before, row, value)
		if (!json_object_get(now, row))
			test_fail("lost: %s", row);
}
