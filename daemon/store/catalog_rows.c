#include "daemon/store/catalog_rows.h"

#include "daemon/store/sql.h"

const char tally_tables[] = "CREATE TABLE call_tallies ("
			    "  build TEXT NOT NULL,"
			    "  call TEXT NOT NULL,"
			    "  runs INTEGER NOT NULL,"
			    "  successes INTEGER NOT NULL,"
			    "  PRIMARY KEY (build, call)) WITHOUT ROWID;"
			    /* It gives a build's programs in the order of their ids. */
			    "CREATE INDEX corpus_by_build ON corpus (build);";

void store_put_tally(struct store *store, const char *identity, const json_t *counts)
{
	SCOPED(freep) char *text = json_dumps(counts, JSON_COMPACT);
	const struct statement put = {
		"INSERT INTO call_tallies SELECT ?, key, value ->> 0, value ->> 1 FROM json_each(?) WHERE true"
		" ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, successes = successes + excluded.successes",
		{ sql_text(identity), sql_text(text) },
	};

	store_write(store, &put, 1);
}

struct tally_walk {
	void (*visit)(void *ctx, const char *call, int64_t runs, int64_t successes);
	void *ctx;
};

static void visit_tally(void *ctx, sqlite3_stmt *row)
{
	const struct tally_walk *walk = ctx;

	walk->visit(walk->ctx, sql_column_text(row, 0), sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2));
}

bool store_each_tally(struct store *store, const char *identity,
		      void (*visit)(void *ctx, const char *call, int64_t runs, int64_t successes), void *ctx,
		      struct error *err)
{
	const struct statement query = { "SELECT call, runs, successes FROM call_tallies WHERE build = ?",
					 { sql_text(identity) } };

	return store_read(store, &query, visit_tally, &(struct tally_walk){ visit, ctx }, err);
}

bool store_last_fuzzed(struct store *store, const char *kernel, char **identity, struct error *err)
{
	const struct statement query = {
		"SELECT identity FROM builds WHERE kernel = ? ORDER BY last_used DESC, rowid DESC LIMIT 1",
		{ sql_text(kernel) },
	};

	return store_read(store, &query, sql_take_text, identity, err);
}

bool store_last_prober(struct store *store, const char *kernel, char **board, struct error *err)
{
	const struct statement query = {
		"SELECT board FROM board_calls WHERE kernel = ? ORDER BY date DESC, board LIMIT 1",
		{ sql_text(kernel) },
	};

	return store_read(store, &query, sql_take_text, board, err);
}

struct program_walk {
	size_t (*count_signal)(const void *data, size_t len);
	json_t *programs;
};

static void append_program(void *ctx, sqlite3_stmt *row)
{
	const struct program_walk *walk = ctx;
	const void *signal = sqlite3_column_blob(row, 2);

	json_array_append_new(walk->programs,
			      json_pack("{s:I, s:s, s:I, s:I, s:I}", "id", (json_int_t)sqlite3_column_int64(row, 0),
					"program", sql_column_text(row, 1), "coverage",
					(json_int_t)walk->count_signal(signal, sqlite3_column_bytes(row, 2)), "run_us",
					(json_int_t)sqlite3_column_int64(row, 3), "added",
					(json_int_t)sqlite3_column_int64(row, 4)));
}

/* A call starts a line, or follows the name of its result. */
#define CHOSEN \
	"FROM corpus WHERE build = ?1 AND (?3 IS NULL OR instr(program, ?3)) AND (?2 IS NULL OR" \
	" (instr(program, ?2 || '(') AND" \
	"  (instr(char(10) || program, char(10) || ?2 || '(') OR instr(program, ' = ' || ?2 || '('))))"

json_t *store_find_programs(struct store *store, const struct program_filter *filter, struct page page,
			    size_t (*count_signal)(const void *data, size_t len), struct error *err)
{
	struct statement query = {
		"SELECT count(*) " CHOSEN,
		{ sql_text(filter->identity), sql_text(filter->call), sql_text(filter->text), sql_integer(page.limit),
		  sql_integer(page.offset) },
	};
	json_auto_t *programs = json_array();
	int64_t total = 0;

	if (!store_read(store, &query, sql_take_integer, &total, err))
		return NULL;
	query.sql = "SELECT id, program, signal, run_us, added " CHOSEN " ORDER BY id LIMIT ?4 OFFSET ?5";
	if (!store_read(store, &query, append_program, &(struct program_walk){ count_signal, programs }, err))
		return NULL;
	return page_wrap("programs", json_incref(programs), page, total);
}
