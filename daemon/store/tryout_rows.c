#include "daemon/store/tryout_rows.h"

#include "base/clock.h"
#include "daemon/store/row_json.h"

#define MAX_ATTEMPTS 3
/* A try that has been running for this long died with its process. */
#define STALE_SECONDS 300

static const char *const result_names[] = {
	[TRYOUT_RUNNING] = "running", [TRYOUT_CRASHED] = "crashed",	    [TRYOUT_QUIET] = "quiet",
	[TRYOUT_UNFIT] = "unfit",     [TRYOUT_INTERRUPTED] = "interrupted",
};

struct due {
	int64_t id;
	char *program;
};

static void take_due(void *ctx, sqlite3_stmt *row)
{
	*(struct due *)ctx = (struct due){ sqlite3_column_int64(row, 0), xstrdup(sql_column_text(row, 1)) };
}

bool store_get_due_tryout(struct store *store, const struct tryout_site *site, int64_t *id, char **program,
			  struct error *err)
{
	const struct statement query = {
		"SELECT id, program FROM hub_reproducers WHERE arch = ?1"
		" AND (SELECT settings ->> 'reproducers' FROM hub) IN ('receive', 'both') AND NOT EXISTS ("
		" SELECT 1 FROM hub_tries WHERE reproducer = id AND (kernel = ?2 AND result = 'crashed' OR site = ?3"
		"  AND NOT (attempts < ?4 AND (result = 'interrupted' OR result = 'running' AND date < ?5))))"
		" ORDER BY (SELECT max(date) FROM hub_tries WHERE reproducer = id AND kernel = ?2), id LIMIT 1",
		{ sql_text(site->arch), sql_text(site->kernel), sql_text(site->key), sql_integer(MAX_ATTEMPTS),
		  sql_integer(clock_date() - STALE_SECONDS) },
	};
	struct due due = { 0 };
	bool ok = store_read(store, &query, take_due, &due, err);

	*id = due.id;
	*program = due.program;
	return ok;
}

void store_put_tryout(struct store *store, const struct tryout_site *site, int64_t id, enum tryout_result result,
		      int64_t bug, const char *note)
{
	const struct statement put = {
		"INSERT INTO hub_tries (reproducer, site, kernel, board, result, bug, note, attempts, date)"
		" VALUES (?1, ?2, ?3, ?4, ?5, nullif(?6, 0), ?7, ?8, ?9) ON CONFLICT DO UPDATE SET board = ?4,"
		" result = ?5, bug = excluded.bug, note = ?7, attempts = attempts + ?8, date = ?9"
		" WHERE result != 'crashed'",
		{ sql_integer(id), sql_text(site->key), sql_text(site->kernel), sql_text(site->board),
		  sql_text(result_names[result]), sql_integer(bug), sql_text(note),
		  sql_integer(result == TRYOUT_RUNNING), sql_integer(clock_date()) },
	};

	store_write(store, &put, 1);
}

json_t *store_get_tryouts(struct store *store, unsigned limit, struct error *err)
{
	const struct statement query = {
		"SELECT json_object('id', id, 'title', title, 'lab', sender, 'arch', arch, 'date', added,"
		" 'result', ifnull(result, 'waiting'), 'kernel', kernel, 'board', board, 'bug', bug, 'note', note)"
		" FROM hub_reproducers LEFT JOIN hub_tries ON hub_tries.rowid = ("
		"  SELECT rowid FROM hub_tries WHERE reproducer = id"
		"  ORDER BY result = 'crashed' DESC, result = 'unfit', date DESC, rowid DESC LIMIT 1)"
		" ORDER BY id DESC LIMIT ?",
		{ sql_integer(limit) },
	};

	return row_json_list(store, &query, err);
}
