#include "daemon/store/import_rows.h"

#include "base/clock.h"
#include "daemon/store/sql.h"

static bool insert(sqlite3 *db, const char *kernel, struct import_row *row, struct error *err)
{
	const struct statement put = {
		"INSERT INTO imports (kernel, arch, hash, program, added) SELECT ?1, ?2, ?3, ?4, ?5"
		" WHERE NOT EXISTS (SELECT 1 FROM imports WHERE hash = ?3 AND arch = ?2 AND kernel IN (?1, ''))",
		{ sql_text(kernel ? kernel : ""), sql_text(row->arch), sql_integer((int64_t)row->hash),
		  sql_text(row->program), sql_integer(clock_date()) },
	};
	bool ok = sql_run(db, &put, NULL, NULL, err);

	row->added = ok && sqlite3_changes(db);
	return ok;
}

struct import {
	const char *kernel;
	struct import_row *rows;
	size_t count;
};

static bool insert_all(void *ctx, sqlite3 *db, struct error *err)
{
	const struct import *import = ctx;

	for (size_t i = 0; i < import->count; i++)
		if (!insert(db, import->kernel, &import->rows[i], err))
			return false;
	return true;
}

bool store_import(struct store *store, const char *kernel, struct import_row *rows, size_t count, struct error *err)
{
	return store_transact(store, insert_all, &(struct import){ kernel, rows, count }, err) ||
	       error_prefix(err, "cannot store the programs");
}

struct program_walk {
	program_visitor *visit;
	void *ctx;
};

static void visit_program(void *ctx, sqlite3_stmt *row)
{
	const struct program_walk *walk = ctx;

	walk->visit(walk->ctx, sqlite3_column_int64(row, 0), sql_column_text(row, 1));
}

bool store_each_import(struct store *store, const struct build_row *build, int64_t after, unsigned limit,
		       program_visitor *visit, void *ctx, struct error *err)
{
	const struct statement query = {
		"SELECT id, program FROM imports WHERE id > ? AND kernel IN (?, '') AND arch = ? ORDER BY id LIMIT ?",
		{ sql_integer(after), sql_text(build->kernel), sql_text(build->arch), sql_integer(limit) },
	};

	return store_read(store, &query, visit_program, &(struct program_walk){ visit, ctx }, err);
}

void store_put_imports_tried(struct store *store, const char *identity, int64_t id)
{
	const struct statement put = {
		"INSERT OR REPLACE INTO imports_tried (build, last) VALUES (?, ?)",
		{ sql_text(identity), sql_integer(id) },
	};

	store_write(store, &put, 1);
}

bool store_get_imports_tried(struct store *store, const char *identity, int64_t *id, struct error *err)
{
	const struct statement query = { "SELECT last FROM imports_tried WHERE build = ?", { sql_text(identity) } };

	*id = 0;
	return store_read(store, &query, sql_take_integer, id, err);
}

bool store_each_export(struct store *store, const struct export_filter *filter, program_visitor *visit, void *ctx,
		       struct error *err)
{
	const struct statement query = {
		"WITH ranked AS (SELECT identity,"
		"   row_number() OVER (PARTITION BY kernel, arch ORDER BY last_used DESC, builds.rowid DESC) AS age,"
		"   row_number() OVER (PARTITION BY kernel, arch ORDER BY count(*) DESC, builds.rowid DESC) AS size"
		"  FROM builds JOIN corpus ON build = identity"
		"  WHERE iif(?4 IS NULL, kernel = ifnull(?1, kernel) AND NOT " SQL_IS_HARNESS_CORPUS ","
		"   kernel GLOB ifnull(?1, '*') || '+' || ?4) AND arch = ifnull(?2, arch) GROUP BY identity)"
		" SELECT 0, program FROM ("
		"  SELECT hash, program FROM corpus WHERE build IN (SELECT identity FROM ranked WHERE 1 IN (age, size))"
		"  UNION ALL SELECT hash, program FROM imports"
		"  WHERE NOT ?3 AND ?4 IS NULL AND kernel IN (ifnull(?1, kernel), '') AND arch = ifnull(?2, arch))"
		" GROUP BY hash",
		{ sql_text(filter->kernel), sql_text(filter->arch), sql_integer(filter->confirmed),
		  sql_text(filter->harness) },
	};

	return store_read(store, &query, visit_program, &(struct program_walk){ visit, ctx }, err);
}

bool store_knows_kernel(struct store *store, const char *kernel, bool *known, struct error *err)
{
	const struct statement query = {
		"SELECT EXISTS (SELECT 1 FROM builds WHERE kernel = ?1) OR EXISTS (SELECT 1 FROM imports WHERE kernel = ?1)",
		{ sql_text(kernel) },
	};

	return store_read(store, &query, sql_take_bool, known, err);
}
