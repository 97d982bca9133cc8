#include "daemon/store/queue_rows.h"

#include "daemon/store/row_json.h"

const char queue_tables[] = "ALTER TABLE campaigns ADD COLUMN resumable INTEGER NOT NULL DEFAULT 0;"
			    "CREATE INDEX campaigns_by_state ON campaigns (summary ->> 'state');";

#define COUNT_BUGS(status) \
	"'" status "', (SELECT count(*) FROM json_each(summary, '$.bugs') WHERE value ->> 'status' = '" status "')"
#define BUG_COUNTS "json_object(" COUNT_BUGS("new") ", " COUNT_BUGS("returned") ", " COUNT_BUGS("known") ")"
#define COPY_BRIEFS \
	"INSERT INTO campaign_briefs SELECT id, name, resumable, summary ->> 'tree'," \
	" json_set(json_remove(summary, '$.timeline', '$.boards', '$.kernels', '$.backoffs', '$.bugs')," \
	"  '$.bug_counts', " BUG_COUNTS ") FROM campaigns"
#define RENEW_BRIEF " BEGIN DELETE FROM campaign_briefs WHERE id = new.id; " COPY_BRIEFS " WHERE id = new.id; END;"

/* A summary of a hundred boards takes milliseconds to parse, so lists read these short copies. */
const char brief_tables[] = "CREATE TABLE campaign_briefs ("
			    "  id INTEGER PRIMARY KEY,"
			    "  name TEXT NOT NULL,"
			    "  resumable INTEGER NOT NULL,"
			    "  tree TEXT,"
			    "  summary TEXT NOT NULL);"
			    "CREATE INDEX campaign_briefs_by_name ON campaign_briefs (name);" COPY_BRIEFS ";"
			    "CREATE TRIGGER campaign_added AFTER INSERT ON campaigns" RENEW_BRIEF
			    "CREATE TRIGGER campaign_changed AFTER UPDATE ON campaigns" RENEW_BRIEF;

/* What becomes of a summary whose process is gone. */
#define LEFT_BEHIND \
	"iif(resumable," \
	" json_set(summary, '$.state', 'queued', '$.phase', 'queued', '$.programs_per_second', 0," \
	"  '$.waiting_for', 'a daemon to resume it')," \
	" json_set(summary, '$.state', 'interrupted', '$.phase', 'ended', '$.programs_per_second', 0," \
	"  '$.waiting_for', NULL, '$.ended', summary ->> 'updated', '$.fault', 'lab'," \
	"  '$.error', 'the process that ran it was killed'))"
#define AS_READ "iif(?1 AND " SQL_RUN_IS_UNENDED ", " LEFT_BEHIND ", summary)"

void store_put_interrupted(struct store *store)
{
	store_write(store,
		    &(struct statement){ .sql = "UPDATE campaigns SET summary = " LEFT_BEHIND
						" WHERE " SQL_RUN_IS_UNENDED },
		    1);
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
		" WHERE id = ?1 AND " SQL_RUN_IS_UNENDED,
		{ sql_integer(id), sql_text(state), sql_text(error) },
	};

	store_write(store, &put, 1);
}

json_t *store_get_queue(struct store *store, struct error *err)
{
	return row_json_list(
		store,
		&(struct statement){ .sql = "SELECT summary FROM campaigns WHERE " SQL_RUN_IS_UNENDED " ORDER BY id" },
		err);
}

json_t *store_get_run(struct store *store, int64_t id, bool at_rest, struct error *err)
{
	const struct statement query = { "SELECT " AS_READ " FROM campaigns WHERE id = ?2",
					 { sql_integer(at_rest), sql_integer(id) } };

	return row_json_only(row_json_list(store, &query, err), "campaign", id, err);
}

#define NAMED "FROM campaign_briefs WHERE name = ifnull(?2, name)"

json_t *store_list_runs(struct store *store, bool at_rest, const char *name, struct page page, struct error *err)
{
	const struct statement query = {
		"SELECT " AS_READ " AS 'run:keys' " NAMED " ORDER BY id DESC LIMIT ?3 OFFSET ?4",
		{ sql_integer(at_rest), sql_text(name), sql_integer(page.limit), sql_integer(page.offset) },
	};

	return row_json_page(store, "campaigns", &query, "SELECT count(*) " NAMED, page, err);
}

json_t *store_get_last_run(struct store *store, const char *name, struct error *err)
{
	const struct statement query = {
		"SELECT summary FROM campaign_briefs WHERE name = ? AND tree IS NULL AND NOT " SQL_RUN_IS_UNENDED
		" ORDER BY id DESC LIMIT 1",
		{ sql_text(name) },
	};

	return row_json_first(row_json_list(store, &query, err));
}

json_t *store_get_previous_run(struct store *store, const char *name, int64_t id, struct error *err)
{
	const struct statement query = {
		"SELECT summary FROM campaigns WHERE name = ? AND id < ? AND NOT " SQL_RUN_IS_UNENDED
		" AND summary ->> 'tree' IS NULL AND summary ->> 'programs' > 0 ORDER BY id DESC LIMIT 1",
		{ sql_text(name), sql_integer(id) },
	};

	return row_json_first(row_json_list(store, &query, err));
}
