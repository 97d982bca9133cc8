#include "daemon/store/kernel_rows.h"

#include "daemon/store/row_json.h"

#define SELECT_RECORDS \
	"SELECT json_object('id', id, 'kernel', kernel, 'state', state, 'trial', json(iif(trial, 'true', 'false'))," \
	" 'identity', identity, 'boot', boot, 'boot_error', boot_error) AS 'columns:keys'," \
	" record AS 'record:keys' FROM kernel_builds"

/* state is built, failed or pruned, and boot passed, failed or NULL. record is a JSON object with a build's other keys.
 */
const char kernel_tables[] = "CREATE TABLE kernel_builds ("
			     "  id INTEGER PRIMARY KEY,"
			     "  kernel TEXT NOT NULL,"
			     "  inputs TEXT NOT NULL,"
			     "  identity TEXT,"
			     "  state TEXT NOT NULL,"
			     "  trial INTEGER NOT NULL,"
			     "  last_use INTEGER NOT NULL,"
			     "  boot TEXT,"
			     "  boot_error TEXT,"
			     "  record TEXT NOT NULL);"
			     "CREATE INDEX kernel_builds_by_use ON kernel_builds (kernel, last_use);";

void store_put_kernel_build(struct store *store, const struct kernel_build_row *row)
{
	SCOPED(freep) char *record = json_dumps(row->record, JSON_COMPACT | JSON_REAL_PRECISION(10));
	const struct statement put = {
		"INSERT INTO kernel_builds (id, kernel, inputs, identity, state, trial, last_use, record)"
		" VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		{ sql_integer(row->id), sql_text(row->kernel), sql_text(row->inputs), sql_text(row->identity),
		  sql_text(row->identity ? "built" : "failed"), sql_integer(row->trial), sql_integer(row->use),
		  sql_text(record) },
	};

	store_write(store, &put, 1);
}

void store_put_kernel_build_use(struct store *store, int64_t id, int64_t use)
{
	const struct statement put = { "UPDATE kernel_builds SET last_use = ? WHERE id = ?",
				       { sql_integer(use), sql_integer(id) } };

	store_write(store, &put, 1);
}

void store_put_kernel_build_boot(struct store *store, int64_t id, bool passed, const char *cause)
{
	const struct statement put = {
		"UPDATE kernel_builds SET boot = ?, boot_error = ? WHERE id = ?",
		{ sql_text(passed ? "passed" : "failed"), sql_text(cause), sql_integer(id) },
	};

	store_write(store, &put, 1);
}

void store_put_kernel_build_pruned(struct store *store, int64_t id)
{
	const struct statement put = { "UPDATE kernel_builds SET state = 'pruned' WHERE id = ?", { sql_integer(id) } };

	store_write(store, &put, 1);
}

bool store_last_kernel_build(struct store *store, int64_t *id, int64_t *use, struct error *err)
{
	return store_read(store, &(struct statement){ .sql = "SELECT max(id) FROM kernel_builds" }, sql_take_integer,
			  id, err) &&
	       store_read(store, &(struct statement){ .sql = "SELECT max(last_use) FROM kernel_builds" },
			  sql_take_integer, use, err);
}

bool store_find_kernel_build(struct store *store, const char *kernel, const char *inputs, bool trial, int64_t *id,
			     struct error *err)
{
	const struct statement query = {
		"SELECT max(id) FROM kernel_builds WHERE kernel = ? AND inputs = ? AND trial = ? AND state = 'built'",
		{ sql_text(kernel), sql_text(inputs), sql_integer(trial) },
	};

	return store_read(store, &query, sql_take_integer, id, err);
}

json_t *store_get_kernel_build(struct store *store, int64_t id, struct error *err)
{
	const struct statement query = { SELECT_RECORDS " WHERE id = ?", { sql_integer(id) } };

	return row_json_only(row_json_query(store, &query, err), "build", id, err);
}

json_t *store_get_kernel_builds(struct store *store, const char *kernel, struct error *err)
{
	const struct statement query = { SELECT_RECORDS " WHERE kernel = ifnull(?, kernel) ORDER BY last_use DESC",
					 { sql_text(kernel) } };

	return row_json_query(store, &query, err);
}

json_t *store_list_kernel_builds(struct store *store, const char *kernel, struct page page, struct error *err)
{
	const struct statement query = {
		SELECT_RECORDS " WHERE kernel = ifnull(?, kernel) ORDER BY id DESC LIMIT ? OFFSET ?",
		{ sql_text(kernel), sql_integer(page.limit), sql_integer(page.offset) },
	};

	return row_json_page(store, "builds", &query,
			     "SELECT count(*) FROM kernel_builds WHERE kernel = ifnull(?, kernel)", page, err);
}

json_t *store_get_kernel_build_states(struct store *store, const char *kernel, struct error *err)
{
	const struct statement query = {
		"SELECT id, state, trial AS 'trial:bool', boot, identity FROM kernel_builds WHERE kernel = ?"
		" ORDER BY last_use DESC",
		{ sql_text(kernel) },
	};

	return row_json_query(store, &query, err);
}
