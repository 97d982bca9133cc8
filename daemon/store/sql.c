#include "daemon/store/sql.h"

#include <errno.h>
#include <string.h>

#define PREPARED_KINDS 16

struct sql_value sql_integer(int64_t integer)
{
	return (struct sql_value){ .type = SQLITE_INTEGER, .integer = integer };
}

struct sql_value sql_text(const char *text)
{
	return (struct sql_value){ .type = text ? SQLITE_TEXT : 0, .data = text, .len = text ? strlen(text) : 0 };
}

struct sql_value sql_blob(const void *data, size_t len)
{
	return (struct sql_value){ .type = SQLITE_BLOB, .data = len ? data : "", .len = len };
}

bool sql_is_damaged(sqlite3 *db)
{
	return sqlite3_errcode(db) == SQLITE_CORRUPT || sqlite3_errcode(db) == SQLITE_NOTADB;
}

void sql_describe(sqlite3 *db, const char *name, struct error *err)
{
	int code = sqlite3_errcode(db);

	errno = code == SQLITE_CANTOPEN || code == SQLITE_IOERR ? sqlite3_system_errno(db) : 0;
	if (errno)
		error_format_errno(err, ERROR_LAB, "%s: %s", name, sqlite3_errmsg(db));
	else
		error_format(err, ERROR_LAB, "%s: %s%s", name, sqlite3_errmsg(db),
			     sql_is_damaged(db) ? "; " DATABASE_ADVICE : "");
}

static bool describe(sqlite3 *db, struct error *err)
{
	const char *path = sqlite3_db_filename(db, "main");

	sql_describe(db, path && path[0] ? path : "a temporary copy of the database", err);
	return false;
}

static int bind_value(sqlite3_stmt *prepared, int position, const struct sql_value *value)
{
	switch (value->type) {
	case SQLITE_INTEGER:
		return sqlite3_bind_int64(prepared, position, value->integer);
	case SQLITE_TEXT:
		return sqlite3_bind_text64(prepared, position, value->data, value->len, SQLITE_STATIC, SQLITE_UTF8);
	case SQLITE_BLOB:
		return sqlite3_bind_blob64(prepared, position, value->data, value->len, SQLITE_STATIC);
	default:
		return sqlite3_bind_null(prepared, position);
	}
}

static void finalizep(sqlite3_stmt **prepared)
{
	sqlite3_finalize(*prepared);
}

static bool execute(sqlite3_stmt *prepared, const struct statement *statement, row_visitor *visit, void *ctx,
		    struct error *err)
{
	int status = SQLITE_OK;

	for (int i = 0; status == SQLITE_OK && i < MIN(sqlite3_bind_parameter_count(prepared), SQL_MAX_VALUES); i++)
		status = bind_value(prepared, i + 1, &statement->values[i]);
	if (status != SQLITE_OK)
		return describe(sqlite3_db_handle(prepared), err);
	while ((status = sqlite3_step(prepared)) == SQLITE_ROW)
		if (visit)
			visit(ctx, prepared);
	return status == SQLITE_DONE || describe(sqlite3_db_handle(prepared), err);
}

bool sql_run(sqlite3 *db, const struct statement *statement, row_visitor *visit, void *ctx, struct error *err)
{
	SCOPED(finalizep) sqlite3_stmt *prepared = NULL;

	if (sqlite3_prepare_v2(db, statement->sql, -1, &prepared, NULL) != SQLITE_OK)
		return describe(db, err);
	return execute(prepared, statement, visit, ctx, err);
}

bool sql_run_all(sqlite3 *db, const struct statement *statements, size_t count, struct error *err)
{
	struct {
		const char *sql;
		sqlite3_stmt *prepared;
	} kinds[PREPARED_KINDS] = { 0 };
	bool ok = true;

	for (const struct statement *statement = statements; ok && statement < statements + count; statement++) {
		size_t kind = 0;

		while (kind < PREPARED_KINDS - 1 && kinds[kind].sql && kinds[kind].sql != statement->sql)
			kind++;
		if (kinds[kind].sql != statement->sql) {
			sqlite3_finalize(kinds[kind].prepared);
			kinds[kind].sql = statement->sql;
			ok = sqlite3_prepare_v2(db, statement->sql, -1, &kinds[kind].prepared, NULL) == SQLITE_OK ||
			     describe(db, err);
		}
		ok = ok && execute(kinds[kind].prepared, statement, NULL, NULL, err);
		sqlite3_reset(kinds[kind].prepared);
	}
	for (size_t kind = 0; kind < PREPARED_KINDS; kind++)
		sqlite3_finalize(kinds[kind].prepared);
	return ok;
}

bool sql_script(sqlite3 *db, const char *sql, struct error *err)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || describe(db, err);
}

void sql_take_integer(void *ctx, sqlite3_stmt *row)
{
	*(int64_t *)ctx = sqlite3_column_int64(row, 0);
}

void sql_take_bool(void *ctx, sqlite3_stmt *row)
{
	*(bool *)ctx = sqlite3_column_int64(row, 0);
}

void sql_take_text(void *ctx, sqlite3_stmt *row)
{
	*(char **)ctx = xstrdup(sql_column_text(row, 0));
}

const char *sql_column_text(sqlite3_stmt *row, int column)
{
	const unsigned char *text = sqlite3_column_text(row, column);

	return text ? (const char *)text : "";
}
