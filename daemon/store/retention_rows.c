#include "daemon/store/retention_rows.h"

#include "daemon/store/row_json.h"

#define WITH_LIVE \
	"WITH RECURSIVE live (id) AS (SELECT id FROM bugs WHERE state = 'open'" \
	" UNION SELECT bugs.id FROM bugs JOIN live ON duplicate_of = live.id) "
#define IS_NEEDED \
	"(bug IN live OR bug IN (SELECT bug FROM repros WHERE repro ->> 'requested' OR repro ->> 'state' = 'running')" \
	" OR bug IN (SELECT bug FROM inquiries WHERE inquiry ->> 'state' IN ('queued', 'running')))"

bool store_bugs_need_build(struct store *store, const char *identity, int64_t id, bool *needed, struct error *err)
{
	const struct statement query = {
		WITH_LIVE
		"SELECT EXISTS (SELECT 1 FROM samples WHERE build = ?1 AND bug IN live"
		" AND (?2 = 0 OR details ->> 'build' = ?2))"
		" OR EXISTS (SELECT 1 FROM repros WHERE repro ->> '$.reproducer.identity' = ?1 AND bug IN live"
		" AND (?2 = 0 OR repro ->> '$.reproducer.build' = ?2))",
		{ sql_text(identity), sql_integer(id) },
	};

	return store_read(store, &query, sql_take_bool, needed, err);
}

bool store_runs_need_build(struct store *store, int64_t id, bool *needed, struct error *err)
{
	const struct statement query = {
		"SELECT EXISTS (SELECT 1 FROM campaigns, json_each(summary, '$.kernels')"
		" WHERE " SQL_RUN_IS_UNENDED " AND value ->> '$.build.id' = ?)",
		{ sql_integer(id) },
	};

	return store_read(store, &query, sql_take_bool, needed, err);
}

bool store_earliest_open_run(struct store *store, int64_t *date, struct error *err)
{
	const struct statement query = {
		"SELECT min(?1, ifnull(min(summary ->> 'started'), ?1)) FROM campaigns WHERE " SQL_RUN_IS_UNENDED,
		{ sql_integer(*date) },
	};

	return store_read(store, &query, sql_take_integer, date, err);
}

bool store_last_activity(struct store *store, int64_t until, int64_t *date, struct error *err)
{
	const struct statement query = { "SELECT date FROM board_events WHERE date <= ? ORDER BY id DESC LIMIT 1",
					 { sql_integer(until) } };

	*date = 0;
	return store_read(store, &query, sql_take_integer, date, err);
}

json_t *store_get_sample_sizes(struct store *store, struct error *err)
{
	static const char query[] =
		WITH_LIVE "SELECT bug, number, date, record_file, " IS_NEEDED " AS 'needed:bool',"
			  " length(CAST(report || log || ifnull(program, '') || details AS BLOB)) AS bytes"
			  " FROM samples ORDER BY bug DESC, number DESC";

	return row_json_query(store, &(struct statement){ .sql = query }, err);
}

void store_put_sample_dropped(struct store *store, int64_t bug, int64_t number)
{
	const struct statement put = {
		WITH_LIVE "DELETE FROM samples WHERE bug = ? AND number = ? AND NOT " IS_NEEDED,
		{ sql_integer(bug), sql_integer(number) },
	};

	store_write(store, &put, 1);
}

bool store_sample_was_dropped(struct store *store, int64_t bug, int64_t number, bool *dropped, struct error *err)
{
	const struct statement query = {
		"SELECT EXISTS (SELECT 1 FROM bugs WHERE id = ?1 AND crashes >= ?2)"
		" AND NOT EXISTS (SELECT 1 FROM samples WHERE bug = ?1 AND number = ?2)",
		{ sql_integer(bug), sql_integer(number) },
	};

	return store_read(store, &query, sql_take_bool, dropped, err);
}
