/* Kernel builds and their corpora. */
#include "daemon/store/sql.h"

#include "base/arena.h"
#include "base/clock.h"

#define PAGE_ENTRIES 256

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

static struct corpus_row entry_of(sqlite3_stmt *row)
{
	struct corpus_row entry = {
		.hash = (uint64_t)sqlite3_column_int64(row, 0),
		.program = sql_column_text(row, 1),
		.signal = sqlite3_column_blob(row, 2),
		.finders = (uint64_t)sqlite3_column_int64(row, 3),
		.run_us = (unsigned)sqlite3_column_int64(row, 4),
	};

	entry.signal_len = sqlite3_column_bytes(row, 2);
	return entry;
}

static void visit_entry(void *ctx, sqlite3_stmt *row)
{
	const struct entry_walk *walk = ctx;
	const struct corpus_row entry = entry_of(row);

	walk->visit(walk->ctx, &entry);
}

struct entry_page {
	struct arena arena;
	struct corpus_row rows[PAGE_ENTRIES];
	size_t count;
	int64_t last_id;
};

static void keep_entry(void *ctx, sqlite3_stmt *row)
{
	struct entry_page *page = ctx;
	struct corpus_row entry = entry_of(row);

	entry.program = arena_strdup(&page->arena, entry.program);
	entry.signal = arena_memdup(&page->arena, entry.signal, entry.signal_len);
	page->rows[page->count++] = entry;
	page->last_id = sqlite3_column_int64(row, 5);
}

/* Visitors take seconds over a large corpus, and every board's thread needs the reader: so they run between reads. */
bool store_each_entry(struct store *store, const char *identity, corpus_visitor *visit, void *ctx, struct error *err)
{
	struct entry_page page = { 0 };
	bool ok;

	do {
		const struct statement query = {
			"SELECT hash, program, signal, finders, run_us, id FROM corpus WHERE build = ? AND id > ?"
			" ORDER BY id LIMIT ?",
			{ sql_text(identity), sql_integer(page.last_id), sql_integer(PAGE_ENTRIES) },
		};

		page.count = 0;
		ok = store_read(store, &query, keep_entry, &page, err);
		for (size_t i = 0; i < page.count; i++)
			visit(ctx, &page.rows[i]);
		arena_free(&page.arena);
	} while (ok && page.count == PAGE_ENTRIES);
	return ok;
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
