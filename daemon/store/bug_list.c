#include "daemon/store/bug_list.h"

#include "base/arena.h"
#include "base/buf.h"
#include "daemon/store/memo.h"
#include "daemon/store/row_json.h"
#include "daemon/store/search_words.h"

#include <string.h>

/* A statement has room for these beside the other filters. */
#define MAX_WORDS 7

#define SUBSTATE "life ->> 'substate'"
#define REPRODUCER "repro ->> '$.reproducer.kind'"

/* Every crash is counted by board and by build, though only a few samples are kept. */
const char bug_list_tables[] =
	"CREATE TABLE bug_boards ("
	"  bug INTEGER NOT NULL REFERENCES bugs,"
	"  board TEXT NOT NULL,"
	"  crashes INTEGER NOT NULL,"
	"  last_seen INTEGER NOT NULL,"
	"  PRIMARY KEY (bug, board)) WITHOUT ROWID;"
	"CREATE TABLE bug_builds ("
	"  bug INTEGER NOT NULL REFERENCES bugs,"
	"  kernel TEXT NOT NULL,"
	"  identity TEXT NOT NULL,"
	"  build INTEGER,"
	"  hash TEXT,"
	"  crashes INTEGER NOT NULL,"
	"  last_seen INTEGER NOT NULL,"
	"  PRIMARY KEY (bug, kernel, identity)) WITHOUT ROWID;"
	"INSERT INTO bug_boards SELECT bug, board, count(*), max(date) FROM samples GROUP BY 1, 2;"
	"INSERT INTO bug_builds SELECT bug, kernel, build, details ->> 'build', details ->> 'commit',"
	" count(*), max(date) FROM samples GROUP BY 1, 2, 3;"
	"CREATE INDEX bug_boards_by_board ON bug_boards (board);"
	"CREATE INDEX bugs_by_substate ON bugs (" SUBSTATE ");"
	/* It has all that a list sorts by, in a tenth of the table's size. */
	"CREATE INDEX bugs_by_state ON bugs (state, first_seen, last_seen, crashes, title);"
	"CREATE INDEX repros_by_kind ON repros (" REPRODUCER ");";

/* What each original gains from its duplicates, and from theirs. */
#define WITH_GAINS \
	"WITH RECURSIVE kin (original, id) AS (SELECT duplicate_of, id FROM bugs WHERE duplicate_of > 0" \
	"  UNION SELECT duplicate_of, kin.id FROM kin JOIN bugs ON bugs.id = original WHERE duplicate_of > 0)," \
	" gains (original, more, later) AS MATERIALIZED" \
	"  (SELECT original, sum(crashes), max(last_seen) FROM kin JOIN bugs USING (id) GROUP BY original)"
#define SEARCHED \
	"title || ' ' || replace(replace(replace(traits, '\"alt_titles\":', ''), '\"frames\":', '')," \
	" '\"guilty_file\":', '')"

struct search {
	struct store *store;
	struct page page;
	struct arena arena;
	struct statement query;
	int nvalues;
	struct buf where;
};

static void search_free(struct search *search)
{
	arena_free(&search->arena);
	buf_free(&search->where);
}

/* Each '@' of the condition stands for the value. */
static void require(struct search *search, const char *condition, struct sql_value value)
{
	search->query.values[search->nvalues++] = value;
	buf_puts(&search->where, " AND (");
	for (const char *at = condition; *at; at++) {
		if (*at == '@')
			buf_printf(&search->where, "?%d", search->nvalues);
		else
			buf_putc(&search->where, *at);
	}
	buf_putc(&search->where, ')');
}

static void require_words(struct search *search, const char *text)
{
	for (const char *const *word = search_words(&search->arena, text, MAX_WORDS); *word; word++)
		require(search, "instr(lower(" SEARCHED "), lower(@)) OR ltrim(@, '#') = CAST(id AS TEXT)",
			sql_text(*word));
}

static void require_states(struct search *search, const char *states)
{
	json_auto_t *list = json_array();

	for (char *rest = arena_strdup(&search->arena, states), *word; (word = strsep(&rest, ", "));)
		json_array_append_new(list, json_string(word));

	SCOPED(freep) char *text = json_dumps(list, JSON_COMPACT);

	require(search,
		"state IN (SELECT value FROM json_each(@))"
		" OR id IN (SELECT id FROM bugs WHERE " SUBSTATE " IN (SELECT value FROM json_each(@)))",
		sql_text(arena_strdup(&search->arena, text)));
}

static bool require_reproducer(struct search *search, const char *kind, struct error *err)
{
	bool none = strcmp(kind, "none") == 0;

	if (none || strcmp(kind, "any") == 0)
		require(search, "@ != (id IN (SELECT bug FROM repros WHERE " REPRODUCER " > ''))", sql_integer(none));
	else if (strcmp(kind, "c") == 0 || strcmp(kind, "program") == 0)
		require(search, "id IN (SELECT bug FROM repros WHERE " REPRODUCER " = @)", sql_text(kind));
	else
		return error_set(err, ERROR_INPUT, "reproducer: '%.64s' is not c, program, any or none", kind);
	return true;
}

static bool require_all(struct search *search, const struct bug_filter *filter, struct error *err)
{
	if (filter->id)
		require(search, "id = @", sql_integer(filter->id));
	if (filter->states)
		require_states(search, filter->states);
	if (filter->found_since)
		require(search, "first_seen >= @", sql_integer(filter->found_since));
	if (filter->board)
		require(search, "id IN (SELECT bug FROM bug_boards WHERE board = @)", sql_text(filter->board));
	if (filter->kernel)
		require(search, "EXISTS (SELECT 1 FROM bug_builds WHERE bug = id AND kernel = @)",
			sql_text(filter->kernel));
	if (filter->words)
		require_words(search, filter->words);
	return !filter->reproducer || require_reproducer(search, filter->reproducer, err);
}

static const char *order_of(struct search *search, const char *sort, struct error *err)
{
	static const char *const keys[] = { "id", "title", "crashes", "first_seen", "last_seen" };
	const char *way = sort[0] == '-' ? "DESC" : "ASC";

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (strcmp(sort + (sort[0] == '-'), keys[i]) == 0)
			return arena_printf(&search->arena, "chosen.%s COLLATE NOCASE %s, chosen.id %s", keys[i], way,
					    way);
	error_format(err, ERROR_INPUT, "sort: '%.64s' is not id, title, crashes, first_seen or last_seen", sort);
	return NULL;
}

static json_t *run_search(void *ctx, struct error *err)
{
	struct search *search = ctx;
	const char *count =
		arena_printf(&search->arena, "SELECT count(*) FROM bugs WHERE 1%s", buf_str(&search->where));

	return row_json_page(search->store, "bugs", &search->query, count, search->page, err);
}

json_t *store_find_bugs(struct store *store, const struct bug_filter *filter, struct page page, struct error *err)
{
	SCOPED(search_free) struct search search = { .store = store, .page = page };
	const char *order = order_of(&search, filter->sort ? filter->sort : "id", err);

	if (!order || !require_all(&search, filter, err))
		return NULL;
	const char *where = buf_str(&search.where);

	/* Only the rows of the page have their JSON read. */
	search.query.sql = arena_printf(
		&search.arena,
		WITH_GAINS
		" SELECT id, chosen.title AS title, kind, chosen.crashes AS crashes, chosen.first_seen AS first_seen,"
		" chosen.last_seen AS last_seen, state, duplicate_of, " SUBSTATE " AS substate,"
		" repro ->> 'state' AS repro_state, " REPRODUCER " AS reproducer FROM"
		" (SELECT * FROM (SELECT id, title, crashes + ifnull(more, 0) AS crashes, first_seen,"
		"   max(last_seen, ifnull(later, 0)) AS last_seen FROM bugs LEFT JOIN gains ON original = id WHERE 1%s)"
		"  AS chosen ORDER BY %s LIMIT %lld OFFSET %lld) AS chosen"
		" JOIN bugs USING (id) LEFT JOIN repros ON bug = id ORDER BY %s",
		where, order, (long long)page.limit, (long long)page.offset, order);
	return memo_answer(store_bug_memo(store), &search.query, run_search, &search, err);
}
