/* Bugs and the samples of their crashes. */
#include "daemon/store/sql.h"

#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

#define BUG_COLUMNS "id, title, kind, crashes, first_seen, last_seen"
#define BUGS_AND_REPROS " FROM bugs LEFT JOIN repros ON id = bug"

void store_put_crash(struct store *store, const struct bug_row *bug, const struct sample_row *sample, uint64_t replaces)
{
	struct sql_value id = sql_integer(bug->id), date = sql_integer(clock_date());
	const struct statement put[] = {
		{ "INSERT INTO bugs (id, title, kind, crashes, first_seen, last_seen, traits)"
		  " VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6)"
		  " ON CONFLICT (id) DO UPDATE SET crashes = ?4, last_seen = ?5, traits = ?6",
		  { id, sql_text(bug->title), sql_text(bug->kind), sql_integer(bug->crashes), date,
		    sql_text(bug->traits ? bug->traits : "{}") } },
		{ "INSERT OR REPLACE INTO samples (bug, number, date, campaign, board, kernel, build, corrupted,"
		  " report, log, program, record_file, details) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		  { id, sql_integer(sample->number), date, sql_integer(sample->campaign), sql_text(sample->board),
		    sql_text(sample->kernel), sql_text(sample->identity), sql_integer(sample->corrupted),
		    sql_text(sample->report), sql_text(sample->log), sql_text(sample->program),
		    sql_text(sample->record_file), sql_text(sample->details ? sample->details : "{}") } },
		{ "DELETE FROM samples WHERE bug = ? AND number = ?", { id, sql_integer(replaces) } },
	};

	store_write(store, put, ARRAY_LEN(put));
}

struct bug_walk {
	void (*visit)(void *ctx, const struct bug_row *bug);
	void *ctx;
};

static void visit_bug(void *ctx, sqlite3_stmt *row)
{
	const struct bug_walk *walk = ctx;
	const struct bug_row bug = {
		.id = sqlite3_column_int64(row, 0),
		.title = sql_column_text(row, 1),
		.kind = sql_column_text(row, 2),
		.crashes = sqlite3_column_int64(row, 3),
		.traits = sql_column_text(row, 4),
	};

	walk->visit(walk->ctx, &bug);
}

bool store_each_bug(struct store *store, void (*visit)(void *ctx, const struct bug_row *bug), void *ctx,
		    struct error *err)
{
	const struct statement query = { .sql = "SELECT id, title, kind, crashes, traits FROM bugs ORDER BY id" };

	return store_read(store, &query, visit_bug, &(struct bug_walk){ visit, ctx }, err);
}

void store_put_repro(struct store *store, int64_t bug, const json_t *repro)
{
	SCOPED(freep) char *text = json_dumps(repro, JSON_COMPACT | JSON_REAL_PRECISION(10));
	const struct statement put = {
		"INSERT OR REPLACE INTO repros (bug, repro) VALUES (?, ?)",
		{ sql_integer(bug), sql_text(text) },
	};

	store_write(store, &put, 1);
}

static bool is_named(sqlite3_stmt *row, int column, const char *name)
{
	return strcmp(sqlite3_column_name(row, column), name) == 0;
}

static json_t *column_json(sqlite3_stmt *row, int column)
{
	if (is_named(row, column, "corrupted"))
		return json_boolean(sqlite3_column_int(row, column));
	if (is_named(row, column, "repro") || is_named(row, column, "details") || is_named(row, column, "traits")) {
		json_t *parsed = json_loads(sql_column_text(row, column), 0, NULL);

		return parsed ? parsed : json_null();
	}
	switch (sqlite3_column_type(row, column)) {
	case SQLITE_INTEGER:
		return json_integer(sqlite3_column_int64(row, column));
	case SQLITE_NULL:
		return json_null();
	default:
		return json_string(sql_column_text(row, column));
	}
}

static void append_object(void *ctx, sqlite3_stmt *row)
{
	json_t *object = json_object();

	for (int column = 0; column < sqlite3_column_count(row); column++) {
		if (is_named(row, column, "details") || is_named(row, column, "traits"))
			json_object_update_new(object, column_json(row, column));
		else
			json_object_set_new(object, sqlite3_column_name(row, column), column_json(row, column));
	}
	json_array_append_new(ctx, object);
}

/* An array with an object for each row, keyed by column name. The keys of details and traits stand beside those. */
static json_t *query_json(struct store *store, const struct statement *query, struct error *err)
{
	json_auto_t *rows = json_array();

	return store_read(store, query, append_object, rows, err) ? json_incref(rows) : NULL;
}

json_t *store_get_bugs(struct store *store, struct error *err)
{
	const struct statement query = {
		.sql = "SELECT " BUG_COLUMNS ", repro ->> 'state' AS repro_state,"
		       " repro ->> '$.reproducer.kind' AS reproducer" BUGS_AND_REPROS " ORDER BY id",
	};
	json_t *bugs = query_json(store, &query, err);

	return bugs ? json_pack("{s:o}", "bugs", bugs) : NULL;
}

json_t *store_get_repros(struct store *store, struct error *err)
{
	return query_json(store, &(struct statement){ .sql = "SELECT bug, repro FROM repros ORDER BY bug" }, err);
}

json_t *store_get_bug(struct store *store, int64_t id, struct error *err)
{
	const struct statement bug_query = {
		"SELECT " BUG_COLUMNS ", traits, repro" BUGS_AND_REPROS " WHERE id = ?",
		{ sql_integer(id) },
	};
	const struct statement sample_query = {
		"SELECT date, campaign, board, kernel, corrupted, report, program, log, record_file, details"
		" FROM samples WHERE bug = ? ORDER BY number DESC",
		{ sql_integer(id) },
	};
	json_auto_t *found = query_json(store, &bug_query, err);

	if (!found)
		return NULL;
	json_t *bug = json_array_get(found, 0);

	if (!bug) {
		error_format(err, ERROR_INPUT, "there is no bug %" PRId64, id);
		return NULL;
	}
	return json_object_set_new(bug, "samples", query_json(store, &sample_query, err)) == 0 ? json_incref(bug)
											       : NULL;
}
