/* Bugs and the samples of their crashes. */
#include "base/clock.h"
#include "daemon/store/life_rows.h"
#include "daemon/store/row_json.h"

/* The crashes of a bug's duplicates, and of theirs, count towards it. */
#define WITH_DUPLICATES(total) \
	"(WITH RECURSIVE kin (id) AS (SELECT bugs.id UNION SELECT d.id FROM bugs d JOIN kin ON d.duplicate_of = kin.id)" \
	" SELECT " total " FROM bugs k WHERE k.id IN kin)"
#define CRASHES WITH_DUPLICATES("sum(k.crashes)")
#define LAST_SEEN WITH_DUPLICATES("max(k.last_seen)")
#define BUG_COLUMNS \
	"id, title, kind, " CRASHES " AS crashes, first_seen, " LAST_SEEN " AS last_seen, state, duplicate_of"
#define BUGS_AND_REPROS " FROM bugs LEFT JOIN repros ON id = bug"

static const char note_found[] =
	"INSERT INTO bug_events (bug, date, event, text, campaign, kernel)"
	" SELECT id, ?2, '" EVENT_FOUND "', 'Found on ' || ?5 || ' with kernel ' || ?4 || '.', nullif(?3, 0), ?4"
	" FROM bugs WHERE id = ?1 AND state = 'open'"
	" AND NOT EXISTS (SELECT 1 FROM bug_events WHERE bug = ?1 AND event = '" EVENT_FOUND "')";
static const char note_found_in_tree[] =
	"INSERT INTO bug_events (bug, date, event, text, campaign, kernel)"
	" SELECT id, ?2, 'found-in-tree', 'Found on ' || ?5 || ' in a working tree of kernel ' || ?4 || '.', nullif(?3, 0), ?4"
	" FROM bugs WHERE id = ?1 AND crashes = 1";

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
		{ sample->in_tree ? note_found_in_tree : note_found,
		  { id, date, sql_integer(sample->campaign), sql_text(sample->kernel), sql_text(sample->board) } },
		{ "INSERT INTO board_events (board, date, event, bug) VALUES (?, ?, 'crash', ?)",
		  { sql_text(sample->board), date, id } },
		{ "INSERT INTO bug_boards VALUES (?1, ?2, 1, ?3)"
		  " ON CONFLICT DO UPDATE SET crashes = crashes + 1, last_seen = ?3",
		  { id, sql_text(sample->board), date } },
		{ "INSERT INTO bug_builds VALUES (?1, ?2, ?3, ?4 ->> 'build', ?4 ->> 'commit', 1, ?5)"
		  " ON CONFLICT DO UPDATE SET build = excluded.build, hash = excluded.hash, crashes = crashes + 1,"
		  " last_seen = ?5",
		  { id, sql_text(sample->kernel), sql_text(sample->identity), sql_text(sample->details), date } },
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

json_t *store_get_repros(struct store *store, struct error *err)
{
	return row_json_query(
		store, &(struct statement){ .sql = "SELECT bug, repro AS 'repro:json' FROM repros ORDER BY bug" }, err);
}

static bool add_rows(struct store *store, json_t *bug, const char *key, const struct statement *query,
		     struct error *err)
{
	return json_object_set_new(bug, key, row_json_query(store, query, err)) == 0;
}

static bool add_sites(struct store *store, json_t *bug, int64_t id, struct error *err)
{
	const struct statement boards = {
		"SELECT board, crashes, last_seen FROM bug_boards WHERE bug = ? ORDER BY crashes DESC, board",
		{ sql_integer(id) },
	};
	const struct statement builds = {
		"SELECT kernel, identity, build, hash AS 'commit', crashes, last_seen FROM bug_builds WHERE bug = ?"
		" ORDER BY last_seen DESC, build DESC",
		{ sql_integer(id) },
	};

	return add_rows(store, bug, "boards", &boards, err) && add_rows(store, bug, "builds", &builds, err);
}

static json_t *get_bug(struct store *store, int64_t id, bool with_logs, struct error *err)
{
	const struct statement bug_query = {
		"SELECT " BUG_COLUMNS ", life AS 'life:keys', traits AS 'traits:keys', repro AS 'repro:json',"
		" (SELECT json_group_array(id) FROM bugs d WHERE d.duplicate_of = bugs.id) AS 'duplicates:json'" BUGS_AND_REPROS
		" WHERE id = ?",
		{ sql_integer(id) },
	};
	const struct statement sample_query = {
		"SELECT number, date, campaign, board, kernel, corrupted AS 'corrupted:bool', report, program,"
		" iif(?2, log, '') AS log, record_file, details AS 'details:keys' FROM samples WHERE bug = ?1"
		" ORDER BY number DESC",
		{ sql_integer(id), sql_integer(with_logs) },
	};
	json_auto_t *bug = row_json_only(row_json_query(store, &bug_query, err), "bug", id, err);

	if (!bug || !add_rows(store, bug, "samples", &sample_query, err) || !add_sites(store, bug, id, err) ||
	    json_object_set_new(bug, "history", store_get_history(store, id, err)) != 0)
		return NULL;
	return json_incref(bug);
}

json_t *store_get_bug(struct store *store, int64_t id, struct error *err)
{
	return get_bug(store, id, true, err);
}

json_t *store_get_bug_without_logs(struct store *store, int64_t id, struct error *err)
{
	return get_bug(store, id, false, err);
}
