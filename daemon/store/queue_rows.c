#include "daemon/store/queue_rows.h"

#include "daemon/store/sql.h"

#include <inttypes.h>

const char queue_tables[] = "ALTER TABLE campaigns ADD COLUMN resumable INTEGER NOT NULL DEFAULT 0;"
			    "CREATE INDEX campaigns_by_state ON campaigns (summary ->> 'state');";

#define UNENDED "summary ->> 'state' IN ('queued', 'running')"
/* What becomes of a summary whose process is gone. */
#define LEFT_BEHIND \
	"iif(resumable," \
	" json_set(summary, '$.state', 'queued', '$.phase', 'queued', '$.programs_per_second', 0," \
	"  '$.waiting_for', 'a daemon to resume it')," \
	" json_set(summary, '$.state', 'interrupted', '$.phase', 'ended', '$.programs_per_second', 0," \
	"  '$.waiting_for', NULL, '$.ended', summary ->> 'updated', '$.fault', 'lab'," \
	"  '$.error', 'the process that ran it was killed'))"
#define AS_READ "iif(?1 AND " UNENDED ", " LEFT_BEHIND ", summary)"

void store_put_interrupted(struct store *store)
{
	store_write(store,
		    &(struct statement){ .sql = "UPDATE campaigns SET summary = " LEFT_BEHIND " WHERE " UNENDED }, 1);
}

void store_put_resumable(struct store *store, int64_t id)
{
	store_write(store,
		    &(struct statement){ "UPDATE campaigns SET resumable = 1 WHERE id = ?", { sql_integer(id) } }, 1);
}

void store_put_campaign_end(struct store *store, int64_t id, const char *state, const char *error)
{
	const struct statement put = {
		"UPDATE campaigns SET summary = json_set(summary, '$.state', ?2, '$.phase', 'ended', '$.error', ?3,"
		" '$.fault', iif(?3 IS NULL, NULL, 'lab'), '$.waiting_for', NULL, '$.ended', unixepoch())"
		" WHERE id = ?1 AND " UNENDED,
		{ sql_integer(id), sql_text(state), sql_text(error) },
	};

	store_write(store, &put, 1);
}

static json_t *read_list(struct store *store, const struct statement *query, struct error *err)
{
	json_auto_t *list = json_array();

	return store_read(store, query, sql_append_json, list, err) ? json_incref(list) : NULL;
}

json_t *store_get_queue(struct store *store, struct error *err)
{
	return read_list(store,
			 &(struct statement){ .sql = "SELECT summary FROM campaigns WHERE " UNENDED " ORDER BY id" },
			 err);
}

json_t *store_get_run(struct store *store, int64_t id, bool at_rest, struct error *err)
{
	const struct statement query = { "SELECT " AS_READ " FROM campaigns WHERE id = ?2",
					 { sql_integer(at_rest), sql_integer(id) } };
	json_auto_t *list = read_list(store, &query, err);

	if (list && !json_array_size(list))
		error_format(err, ERROR_INPUT, "there is no campaign %" PRId64, id);
	return json_incref(json_array_get(list, 0));
}

json_t *store_list_runs(struct store *store, bool at_rest, struct error *err)
{
	const struct statement query = {
		"SELECT json_remove(" AS_READ ", '$.timeline', '$.boards', '$.kernels', '$.backoffs')"
		" FROM campaigns ORDER BY id DESC",
		{ sql_integer(at_rest) },
	};

	return read_list(store, &query, err);
}

json_t *store_get_previous_run(struct store *store, const char *name, int64_t id, struct error *err)
{
	const struct statement query = {
		"SELECT summary FROM campaigns WHERE name = ? AND id < ? AND NOT " UNENDED
		" AND summary ->> 'tree' IS NULL AND summary ->> 'programs' > 0 ORDER BY id DESC LIMIT 1",
		{ sql_text(name), sql_integer(id) },
	};
	json_auto_t *list = read_list(store, &query, err);

	return list && !json_array_size(list) ? json_null() : json_incref(json_array_get(list, 0));
}
