/* The tables, and how a database reaches their current version. */
#include "daemon/store/sql.h"

#include "base/log.h"
#include "daemon/store/database.h"

#include <inttypes.h>

/* "LFUZ" */
#define APPLICATION_ID 0x4c46555a

/* A step that has been released never changes: add another. Dates are seconds since 1970. */
const char *const schema_steps[] = {
	"CREATE TABLE builds ("
	"  identity TEXT PRIMARY KEY,"
	"  kernel TEXT NOT NULL,"
	"  arch TEXT NOT NULL,"
	"  build_id TEXT NOT NULL,"
	"  last_used INTEGER NOT NULL);"
	/* program is in text form; signal is its ascending elements as LEB128 differences. */
	"CREATE TABLE corpus ("
	"  id INTEGER PRIMARY KEY AUTOINCREMENT,"
	"  build TEXT NOT NULL REFERENCES builds,"
	"  hash INTEGER NOT NULL,"
	"  program TEXT NOT NULL,"
	"  signal BLOB NOT NULL,"
	"  finders INTEGER NOT NULL DEFAULT 0,"
	"  run_us INTEGER NOT NULL DEFAULT 0,"
	"  added INTEGER NOT NULL,"
	"  UNIQUE (build, hash));"
	/* summary is the JSON that `campaign run` prints. */
	"CREATE TABLE campaigns ("
	"  id INTEGER PRIMARY KEY,"
	"  name TEXT NOT NULL,"
	"  summary TEXT NOT NULL);"
	/* traits is a JSON object: alt_titles and frames, by which crashes are matched, and maybe guilty_file. */
	"CREATE TABLE bugs ("
	"  id INTEGER PRIMARY KEY,"
	"  title TEXT NOT NULL UNIQUE,"
	"  kind TEXT NOT NULL,"
	"  crashes INTEGER NOT NULL,"
	"  first_seen INTEGER NOT NULL,"
	"  last_seen INTEGER NOT NULL,"
	"  traits TEXT NOT NULL);"
	/* record_file is relative to the state directory. details is a JSON object with a sample's other keys. */
	"CREATE TABLE samples ("
	"  bug INTEGER NOT NULL REFERENCES bugs,"
	"  number INTEGER NOT NULL,"
	"  date INTEGER NOT NULL,"
	"  campaign INTEGER NOT NULL,"
	"  board TEXT NOT NULL,"
	"  kernel TEXT NOT NULL,"
	"  build TEXT NOT NULL,"
	"  corrupted INTEGER NOT NULL,"
	"  report TEXT NOT NULL,"
	"  log TEXT NOT NULL,"
	"  program TEXT,"
	"  record_file TEXT,"
	"  details TEXT NOT NULL,"
	"  PRIMARY KEY (bug, number));"
	/* repro is the JSON that `bug show` prints under that key. */
	"CREATE TABLE repros ("
	"  bug INTEGER PRIMARY KEY REFERENCES bugs,"
	"  repro TEXT NOT NULL);"
	/* Programs from elsewhere, which claim no signal. A kernel of '' stands for all. */
	"CREATE TABLE imports ("
	"  id INTEGER PRIMARY KEY AUTOINCREMENT,"
	"  kernel TEXT NOT NULL,"
	"  arch TEXT NOT NULL,"
	"  hash INTEGER NOT NULL,"
	"  program TEXT NOT NULL,"
	"  added INTEGER NOT NULL,"
	"  UNIQUE (hash, arch, kernel));"
	/* build is an identity, a slash, and a hash of the calls that the boards run. */
	"CREATE TABLE imports_tried ("
	"  build TEXT PRIMARY KEY,"
	"  last INTEGER NOT NULL);"
	/* A row whose `until` has passed means nothing. */
	"CREATE TABLE holds ("
	"  board TEXT PRIMARY KEY,"
	"  holder TEXT NOT NULL,"
	"  reason TEXT NOT NULL,"
	"  since INTEGER NOT NULL,"
	"  until INTEGER NOT NULL);"
	/* calls is a JSON array of objects with `name` and `why_off`. */
	"CREATE TABLE board_calls ("
	"  board TEXT PRIMARY KEY,"
	"  kernel TEXT NOT NULL,"
	"  date INTEGER NOT NULL,"
	"  calls TEXT NOT NULL);"
	/* The latest proved boot of each image on each board. daemon/blame.c makes model and image. */
	"CREATE TABLE boots ("
	"  model TEXT NOT NULL,"
	"  image TEXT NOT NULL,"
	"  board TEXT NOT NULL,"
	"  date INTEGER NOT NULL,"
	"  PRIMARY KEY (model, image, board));"
	/* Boards that were quarantined and have not booted since. */
	"CREATE TABLE broken_boards ("
	"  board TEXT PRIMARY KEY,"
	"  cause TEXT NOT NULL,"
	"  since INTEGER NOT NULL);",
	kernel_tables,
	queue_tables,
	life_tables,
	inquiry_tables,
	notice_tables,
	hub_tables,
	access_tables,
	timeline_tables,
	bug_list_tables,
	brief_tables,
	tally_tables,
	NULL,
};

static int64_t count_steps(const char *const *steps)
{
	int64_t count = 0;

	while (steps[count])
		count++;
	return count;
}

static bool query_integer(sqlite3 *db, const char *sql, int64_t *value, struct error *err)
{
	return sql_run(db, &(struct statement){ .sql = sql }, sql_take_integer, value, err);
}

bool schema_version(sqlite3 *db, const char *const *steps, int64_t *version, struct error *err)
{
	const char *path = sqlite3_db_filename(db, "main");
	int64_t application = 0, tables = 0;

	if (!query_integer(db, "SELECT count(*) FROM sqlite_master", &tables, err) ||
	    !query_integer(db, "PRAGMA application_id", &application, err) ||
	    !query_integer(db, "PRAGMA user_version", version, err))
		return false;
	if (*version < 0 || (application != APPLICATION_ID && (tables || *version)))
		return error_set(err, ERROR_LAB, "%s is not a labfuzz database", path);
	if (*version > count_steps(steps))
		return error_set(err, ERROR_LAB,
				 "%s has schema version %" PRId64 ", from a newer labfuzz; this one knows %" PRId64,
				 path, *version, count_steps(steps));
	return true;
}

static bool back_up(sqlite3 *db, int64_t version, struct error *err)
{
	const char *path = sqlite3_db_filename(db, "main");

	if (!version || !path || !*path)
		return true;
	SCOPED(freep) char *copy = xasprintf("%s.schema-%" PRId64, path, version);

	if (!database_save(db, copy, "", err))
		return error_prefix(err, "the database is not upgraded without a backup");
	log_info("upgrading the database, which is kept as it was in %s", copy);
	return true;
}

bool schema_upgrade(sqlite3 *db, const char *const *steps, struct error *err)
{
	int64_t version = 0;

	if (!schema_version(db, steps, &version, err))
		return false;
	if (!steps[version])
		return true;
	if (!back_up(db, version, err))
		return false;

	SCOPED(freep)
	char *finish = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %" PRId64 "; COMMIT",
				 APPLICATION_ID, count_steps(steps));
	bool ok = sql_script(db, "BEGIN IMMEDIATE", err);

	for (int64_t step = version; ok && steps[step]; step++)
		ok = sql_script(db, steps[step], err);
	if (ok && sql_script(db, finish, err))
		return true;
	sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
	return error_prefix(err, "cannot upgrade from schema version %" PRId64, version);
}

sqlite3 *schema_upgraded_clone(sqlite3 *db, struct error *err)
{
	sqlite3 *clone = database_clone(db, "", err);

	if (!clone || schema_upgrade(clone, schema_steps, err))
		return clone;
	sqlite3_close(clone);
	return NULL;
}
