#include "daemon/store/upkeep.h"

#include "daemon/json.h"
#include "daemon/store/database.h"
#include "daemon/store/inquiry_rows.h"
#include "daemon/store/row_json.h"

#include <string.h>

#define STEPS_BETWEEN_LOOKS 10000

bool store_copy(const char *state_dir, const char *to_dir, bool with_builds, struct error *err)
{
	static const char prune[] = "UPDATE kernel_builds SET state = 'pruned' WHERE state = 'built' AND EXISTS"
				    " (SELECT 1 FROM json_each(record, '$.parts') WHERE value ->> 'product' NOT NULL)";
	SCOPED(freep) char *from = database_path(state_dir), *to = database_path(to_dir);
	SCOPED(database_closep) sqlite3 *db = database_connect_readonly(from, err);
	int64_t version;

	return db && schema_version(db, schema_steps, &version, err) &&
	       database_save(db, to, with_builds || !version ? "" : prune, err);
}

/* One row may have many lines, under a heading. */
static void add_lines(void *damage, sqlite3_stmt *row)
{
	SCOPED(freep) char *text = xstrdup(sql_column_text(row, 0));

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (line[0] && line[0] != '*' && strcmp(line, "ok") != 0)
			json_array_append_new(damage, json_text(line));
}

#define NOT_JSON(table, id, column) \
	"SELECT 'the " column " of ' || " id " || ' is not JSON' FROM " table " WHERE " column \
	" NOT NULL AND NOT json_valid(" column ") LIMIT 100"

static bool check_rows(sqlite3 *db, json_t *damage, struct error *err)
{
	static const char *const queries[] = {
		"SELECT format('%s has %d row%s whose row of %s is missing', \"table\", count(*), iif(count(*) = 1, '', 's'),"
		" parent) FROM pragma_foreign_key_check GROUP BY \"table\", parent",
		NOT_JSON("bugs", "'bug ' || id", "traits"),
		NOT_JSON("bugs", "'bug ' || id", "life"),
		NOT_JSON("repros", "'bug ' || bug", "repro"),
		NOT_JSON("samples", "'crash ' || number || ' of bug ' || bug", "details"),
		NOT_JSON("campaigns", "'run ' || id", "summary"),
		NOT_JSON("kernel_builds", "'build ' || id", "record"),
		NOT_JSON("inquiries", "'id ' || id", "inquiry"),
		NOT_JSON("campaign_briefs", "'listed run ' || id", "summary"),
		NOT_JSON("board_calls", "'board ' || board", "calls"),
		NOT_JSON("notices", "'notice ' || id", "message"),
		NOT_JSON("actions", "'action ' || id", "details"),
		NOT_JSON("hub", "'the hub'", "settings"),
	};

	for (size_t i = 0; i < ARRAY_LEN(queries); i++)
		if (!sql_run(db, &(struct statement){ .sql = queries[i] }, add_lines, damage, err))
			return false;
	return true;
}

static bool check_schema(sqlite3 *db, int64_t version, json_t *damage, struct error *err)
{
	SCOPED(database_closep) sqlite3 *fresh = database_connect(":memory:", SQLITE_OPEN_READWRITE, err);
	const struct statement list = { .sql = "SELECT json_group_array(name) FROM sqlite_master" };
	SCOPED(freep) char *names = NULL;

	for (int64_t step = 0; fresh && step < version; step++)
		if (!sql_script(fresh, schema_steps[step], err))
			return false;
	if (!fresh || !sql_run(db, &list, sql_take_text, &names, err))
		return false;

	const struct statement compare = {
		"SELECT format('the %s %s is missing', type, name) FROM sqlite_master"
		" WHERE sql NOT NULL AND name NOT IN (SELECT value FROM json_each(?))",
		{ sql_text(names) },
	};

	return sql_run(fresh, &compare, add_lines, damage, err);
}

/* Each check counts on the ones before it. */
static bool check(sqlite3 *db, json_t *damage, struct error *err)
{
	size_t known = json_array_size(damage);
	int64_t version;

	if (!schema_version(db, schema_steps, &version, err) ||
	    !sql_run(db, &(struct statement){ .sql = "PRAGMA integrity_check" }, add_lines, damage, err))
		return false;
	if (json_array_size(damage) == known && !check_schema(db, version, damage, err))
		return false;
	if (json_array_size(damage) > known)
		return true;
	if (!schema_steps[version])
		return check_rows(db, damage, err);

	SCOPED(database_closep) sqlite3 *upgraded = schema_upgraded_clone(db, err);

	return upgraded && check_rows(upgraded, damage, err);
}

static int is_interrupted(void *interrupt)
{
	struct error cause;

	return !interrupt_check(interrupt, &cause);
}

bool store_check(const char *state_dir, const struct interrupt *interrupt, json_t *damage, struct error *err)
{
	SCOPED(freep) char *path = database_path(state_dir);
	SCOPED(database_closep) sqlite3 *db = database_connect_readonly(path, err);

	if (!db)
		return false;
	sqlite3_progress_handler(db, STEPS_BETWEEN_LOOKS, is_interrupted, (void *)interrupt);
	if (check(db, damage, err))
		return true;
	if (!sql_is_damaged(db))
		return false;
	json_array_append_new(damage, json_text(sqlite3_errmsg(db)));
	return true;
}

#define BUILD_PARTS " FROM kernel_builds b, json_each(record, '$.parts') p"
#define PRODUCT "'kernels/' || (p.value ->> 'product')"
#define OF_BUILD "'build ' || b.id"
#define IS_BUILT " WHERE state = 'built'"
/* That of a prebuilt kernel is its `source`, which is not the lab's. */
#define IS_OUR_REPOSITORY " WHERE p.value ->> 'repository' NOT LIKE '/%'"

json_t *store_get_files(struct store *store, struct error *err)
{
	static const char query[] =
		"WITH tests (folder, name, patches) AS ("
		" SELECT 'inquiries/' || id, 'test ' || id || ' of bug ' || bug,"
		"  min(inquiry ->> '$.request.patches', ?1)"
		"  FROM inquiries WHERE inquiry ->> 'kind' = 'test' AND inquiry ->> 'state' IN ('queued', 'running')),"
		" patches (folder, name, number) AS (SELECT * FROM tests WHERE patches > 0"
		"  UNION ALL SELECT folder, name, number - 1 FROM patches WHERE number > 1),"
		" files (path, kind, needed_by, within) AS ("
		" SELECT record_file, 'record', 'bug ' || bug, 0 FROM samples"
		" UNION ALL SELECT details ->> 'config_file', 'config', 'bug ' || bug, 0 FROM samples"
		" UNION ALL SELECT " PRODUCT ", 'folder', " OF_BUILD ", 0" BUILD_PARTS IS_BUILT
		" UNION ALL SELECT " PRODUCT " || '/facts.json', 'file', " OF_BUILD ", 1" BUILD_PARTS IS_BUILT
		" UNION ALL SELECT " PRODUCT " || '/image', 'file', " OF_BUILD ", 1" BUILD_PARTS IS_BUILT
		" AND p.key = 0"
		" UNION ALL SELECT " PRODUCT " || '/modules/' || m.value, 'file', " OF_BUILD ", 1" BUILD_PARTS
		"  , json_each(p.value, '$.modules') m" IS_BUILT
		" UNION ALL SELECT 'kernels/' || (p.value ->> 'repository'), 'repository',"
		"  iif(state = 'built', " OF_BUILD ", NULL), 0" BUILD_PARTS IS_OUR_REPOSITORY
		" UNION ALL SELECT 'kernels/logs/' || id || '.log', 'file', NULL, 0 FROM kernel_builds"
		" UNION ALL SELECT 'kernels/logs/' || id || '.config', 'file', NULL, 0 FROM kernel_builds"
		" UNION ALL SELECT 'campaigns/' || c.id || '-boot-' || (k.value ->> 'name') || '.log', 'file', NULL, 0"
		"  FROM campaigns c, json_each(summary, '$.kernels') k WHERE instr(summary, '-boot-')"
		" UNION ALL SELECT folder, 'folder', name, 0 FROM tests"
		" UNION ALL SELECT folder || '/patch-' || number, 'file', name, 1 FROM patches)"
		" SELECT path, kind, min(needed_by) AS needed_by, within AS 'within:bool' FROM files"
		" WHERE path NOT NULL GROUP BY path";

	/* A damaged count must not make the query endless. */
	return row_json_query(store, &(struct statement){ query, { sql_integer(STORE_MAX_PATCHES) } }, err);
}
