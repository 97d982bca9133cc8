/* What is remembered about boards: who holds them, which calls they run, what they have booted, and which are broken.
 */
#include "daemon/store/sql.h"

#include "base/clock.h"

#define CLEAR_BROKEN "DELETE FROM broken_boards WHERE board = ?"

void store_put_hold(struct store *store, const char *board, const struct hold_row *hold)
{
	struct statement put = { "DELETE FROM holds WHERE board = ?", { sql_text(board) } };

	if (hold)
		put = (struct statement){
			"INSERT OR REPLACE INTO holds (board, holder, reason, since, until) VALUES (?, ?, ?, ?, ?)",
			{ sql_text(board), sql_text(hold->holder), sql_text(hold->reason), sql_integer(hold->since),
			  sql_integer(hold->until) },
		};
	store_write(store, &put, 1);
}

struct hold_visit {
	void (*visit)(void *ctx, const struct hold_row *hold);
	void *ctx;
};

static void take_hold(void *ctx, sqlite3_stmt *row)
{
	const struct hold_visit *visit = ctx;

	visit->visit(visit->ctx, &(struct hold_row){ sql_column_text(row, 0), sql_column_text(row, 1),
						     sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3) });
}

bool store_get_hold(struct store *store, const char *board, void (*visit)(void *ctx, const struct hold_row *hold),
		    void *ctx, struct error *err)
{
	const struct statement query = { "SELECT holder, reason, since, until FROM holds WHERE board = ?",
					 { sql_text(board) } };

	return store_read(store, &query, take_hold, &(struct hold_visit){ visit, ctx }, err);
}

void store_put_calls(struct store *store, const char *board, const char *kernel, const json_t *calls)
{
	SCOPED(freep) char *text = json_dumps(calls, JSON_COMPACT);
	const struct statement put = {
		"INSERT OR REPLACE INTO board_calls (board, kernel, date, calls) VALUES (?, ?, ?, ?)",
		{ sql_text(board), sql_text(kernel), sql_integer(clock_date()), sql_text(text) },
	};

	store_write(store, &put, 1);
}

static void take_calls(void *ctx, sqlite3_stmt *row)
{
	*(json_t **)ctx = json_pack("{s:s, s:I, s:o}", "kernel", sql_column_text(row, 0), "date",
				    (json_int_t)sqlite3_column_int64(row, 1), "calls",
				    json_loads(sql_column_text(row, 2), 0, NULL));
}

json_t *store_get_calls(struct store *store, const char *board, struct error *err)
{
	const struct statement query = { "SELECT kernel, date, calls FROM board_calls WHERE board = ?",
					 { sql_text(board) } };
	json_auto_t *calls = NULL;

	if (!store_read(store, &query, take_calls, &calls, err))
		return NULL;
	if (!calls)
		error_format(err, ERROR_INPUT, "board %s has not been probed yet: a campaign does that first", board);
	return json_incref(calls);
}

void store_put_boot(struct store *store, const struct boot_row *boot)
{
	const struct statement puts[] = {
		{ "INSERT OR REPLACE INTO boots (model, image, board, date) VALUES (?, ?, ?, ?)",
		  { sql_text(boot->model), sql_text(boot->image), sql_text(boot->board), sql_integer(clock_date()) } },
		{ CLEAR_BROKEN, { sql_text(boot->board) } },
	};

	store_write(store, puts, ARRAY_LEN(puts));
}

void store_put_broken(struct store *store, const char *board, const char *cause)
{
	struct statement put = { CLEAR_BROKEN, { sql_text(board) } };

	if (cause)
		put = (struct statement){
			"INSERT INTO broken_boards (board, cause, since) VALUES (?1, ?2, ?3)"
			" ON CONFLICT DO UPDATE SET cause = ?2",
			{ sql_text(board), sql_text(cause), sql_integer(clock_date()) },
		};
	store_write(store, &put, 1);
}

bool store_get_broken(struct store *store, const char *board, char **cause, struct error *err)
{
	const struct statement query = { "SELECT cause FROM broken_boards WHERE board = ?", { sql_text(board) } };

	return store_read(store, &query, sql_take_text, cause, err);
}

static void take_history(void *ctx, sqlite3_stmt *row)
{
	*(struct boot_history *)ctx = (struct boot_history){
		.model_booted_image = sqlite3_column_int(row, 0),
		.board_booted_any = sqlite3_column_int(row, 1),
		.board_is_broken = sqlite3_column_int(row, 2),
	};
}

bool store_get_boot_history(struct store *store, const struct boot_row *boot, struct boot_history *history,
			    struct error *err)
{
	const struct statement query = {
		"SELECT EXISTS (SELECT 1 FROM boots WHERE image = ?2 AND (model = ?1 OR board = ?3)),"
		" EXISTS (SELECT 1 FROM boots WHERE board = ?3), EXISTS (SELECT 1 FROM broken_boards WHERE board = ?3)",
		{ sql_text(boot->model), sql_text(boot->image), sql_text(boot->board) },
	};

	return store_read(store, &query, take_history, history, err);
}
