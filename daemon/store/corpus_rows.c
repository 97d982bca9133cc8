/* Kernel builds and their corpora. */
#include "daemon/store/sql.h"

#include "base/clock.h"

void store_put_build(struct store *store, const struct build_row *build)
{
	const struct statement put = {
		"INSERT INTO builds (identity, kernel, arch, build_id, last_used) VALUES (?, ?, ?, ?, ?)"
		" ON CONFLICT DO UPDATE SET kernel = excluded.kernel, last_used = excluded.last_used",
		{ sql_text(build->identity), sql_text(build->kernel), sql_text(build->arch), sql_text(build->build_id),
		  sql_integer(clock_date()) },
	};

	store_write(store, &put, 1);
}

void store_put_entry(struct store *store, const char *identity, const struct corpus_row *row)
{
	const struct statement put = {
		"INSERT OR REPLACE INTO corpus (build, hash, program, signal, finders, run_us, added)"
		" VALUES (?, ?, ?, ?, ?, ?, ?)",
		{ sql_text(identity), sql_integer((int64_t)row->hash), sql_text(row->program),
		  sql_blob(row->signal, row->signal_len), sql_integer((int64_t)row->finders), sql_integer(row->run_us),
		  sql_integer(clock_date()) },
	};

	store_write(store, &put, 1);
}

struct entry_walk {
	corpus_visitor *visit;
	void *ctx;
};

static void visit_entry(void *ctx, sqlite3_stmt *row)
{
	const struct entry_walk *walk = ctx;
	struct corpus_row entry = {
		.hash = (uint64_t)sqlite3_column_int64(row, 0),
		.program = sql_column_text(row, 1),
		.signal = sqlite3_column_blob(row, 2),
		.finders = (uint64_t)sqlite3_column_int64(row, 3),
		.run_us = (unsigned)sqlite3_column_int64(row, 4),
	};

	entry.signal_len = sqlite3_column_bytes(row, 2);
	walk->visit(walk->ctx, &entry);
}

bool store_each_entry(struct store *store, const char *identity, corpus_visitor *visit, void *ctx, struct error *err)
{
	const struct statement query = {
		"SELECT hash, program, signal, finders, run_us FROM corpus WHERE build = ? ORDER BY id",
		{ sql_text(identity) },
	};

	return store_read(store, &query, visit_entry, &(struct entry_walk){ visit, ctx }, err);
}

bool store_each_earlier_entry(struct store *store, const struct build_row *build, corpus_visitor *visit, void *ctx,
			      struct error *err)
{
	const struct statement query = {
		"WITH earlier AS (SELECT identity, last_used, builds.rowid AS n, count(*) AS size"
		"  FROM builds JOIN corpus ON build = identity"
		"  WHERE kernel = ? AND arch = ? AND identity != ? GROUP BY identity)"
		" SELECT hash, program, signal, finders, run_us FROM corpus WHERE build IN ("
		"  (SELECT identity FROM earlier ORDER BY last_used DESC, n DESC LIMIT 1),"
		"  (SELECT identity FROM earlier ORDER BY size DESC, n DESC LIMIT 1))"
		" GROUP BY hash ORDER BY max(length(signal)) DESC, min(id)",
		{ sql_text(build->kernel), sql_text(build->arch), sql_text(build->identity) },
	};

	return store_read(store, &query, visit_entry, &(struct entry_walk){ visit, ctx }, err);
}
