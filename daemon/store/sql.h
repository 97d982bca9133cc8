/* What the store's own files share: statements with their values, and the schema. */
#ifndef DAEMON_STORE_SQL_H
#define DAEMON_STORE_SQL_H

#include "daemon/store/store.h"

#include <sqlite3.h>

#define SQL_MAX_VALUES 16

struct sql_value {
	int type; /* SQLITE_INTEGER, SQLITE_TEXT or SQLITE_BLOB; 0 is NULL */
	int64_t integer;
	const void *data;
	size_t len;
};

struct statement {
	const char *sql; /* static, if it writes */
	struct sql_value values[SQL_MAX_VALUES];
};

struct sql_value sql_integer(int64_t integer);
/* NULL is SQL's NULL. */
struct sql_value sql_text(const char *text);
struct sql_value sql_blob(const void *data, size_t len);

typedef void row_visitor(void *ctx, sqlite3_stmt *row);

/* Both are about the connection's last failure. */
bool sql_is_damaged(sqlite3 *db);
void sql_describe(sqlite3 *db, const char *name, struct error *err);

/* visit may be NULL. */
MUST_CHECK bool sql_run(sqlite3 *db, const struct statement *statement, row_visitor *visit, void *ctx,
			struct error *err);
/* It prepares each text only once, which costs more than running it. */
MUST_CHECK bool sql_run_all(sqlite3 *db, const struct statement *statements, size_t count, struct error *err);
MUST_CHECK bool sql_script(sqlite3 *db, const char *sql, struct error *err);
/* Each is a row_visitor that stores the first column in the int64_t or the bool at ctx. */
void sql_take_integer(void *ctx, sqlite3_stmt *row);
void sql_take_bool(void *ctx, sqlite3_stmt *row);
/* A row_visitor for one row, which stores a copy of the first column in the char * at ctx. */
void sql_take_text(void *ctx, sqlite3_stmt *row);
/* Never NULL. */
const char *sql_column_text(sqlite3_stmt *row, int column);

/* Queues copies of the statements, which land in one transaction. */
void store_write(struct store *store, const struct statement *statements, size_t count);
/* Runs work in a transaction of its own, now. What has been queued waits for it, however long it takes. */
typedef bool store_work(void *ctx, sqlite3 *db, struct error *err);
MUST_CHECK bool store_transact(struct store *store, store_work *work, void *ctx, struct error *err);
MUST_CHECK bool store_read(struct store *store, const struct statement *statement, row_visitor *visit, void *ctx,
			   struct error *err);

/* Steps of the schema, each in the file of its rows. */
extern const char kernel_tables[], queue_tables[], life_tables[], inquiry_tables[], notice_tables[], hub_tables[],
	access_tables[], timeline_tables[], bug_list_tables[], brief_tables[], tally_tables[];
/* Step i takes the schema from version i to i + 1. NULL ends the list. */
extern const char *const schema_steps[];
/* Refuses a database that is not labfuzz's, or is newer than steps. An empty one has version 0. */
MUST_CHECK bool schema_version(sqlite3 *db, const char *const *steps, int64_t *version, struct error *err);
/* Applies the missing steps, all or none. A file that has had any step is first copied to FILE.schema-VERSION. */
MUST_CHECK bool schema_upgrade(sqlite3 *db, const char *const *steps, struct error *err);
/* A temporary copy with the current schema, which the caller closes. */
sqlite3 *schema_upgraded_clone(sqlite3 *db, struct error *err);

/* Of a row of `campaigns` or `campaign_briefs`. */
#define SQL_RUN_IS_UNENDED "summary ->> 'state' IN ('queued', 'running')"
/* Of a row of `builds`: see HARNESS_CORPUS_MARK. */
#define SQL_IS_HARNESS_CORPUS "instr(kernel, '+')"

#endif
