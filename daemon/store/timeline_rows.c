#include "daemon/store/timeline_rows.h"

#include "base/clock.h"
#include "base/text.h"
#include "daemon/store/row_json.h"

#include <string.h>

const char timeline_tables[] =
	/* A filed crash has a bug in place of a text. */
	"CREATE TABLE board_events ("
	"  id INTEGER PRIMARY KEY,"
	"  board TEXT NOT NULL,"
	"  date INTEGER NOT NULL,"
	"  event TEXT NOT NULL,"
	"  text TEXT,"
	"  bug INTEGER);"
	"CREATE INDEX board_events_by_board ON board_events (board, id, event);"
	"CREATE TRIGGER board_events_are_bounded AFTER INSERT ON board_events BEGIN"
	"  DELETE FROM board_events WHERE id <= new.id - 2000000; END;";

void store_put_board_event(struct store *store, const char *board, const char *event, const char *text)
{
	SCOPED(buf_free) struct buf printable = { 0 };

	text_add_printable(&printable, text, strlen(text), false);

	const struct statement put = {
		"INSERT INTO board_events (board, date, event, text) VALUES (?, ?, ?, ?)",
		{ sql_text(board), sql_integer(clock_date()), sql_text(event), sql_text(buf_str(&printable)) },
	};

	store_write(store, &put, 1);
}

#define CHOSEN "FROM board_events WHERE board = ?1 AND event = ifnull(?2, event)"

json_t *store_get_board_events(struct store *store, const char *board, const char *event, struct page page,
			       struct error *err)
{
	const struct statement query = {
		"SELECT e.id AS id, date, event, ifnull(text, title) AS text, bug"
		" FROM board_events e LEFT JOIN bugs ON bugs.id = bug"
		" WHERE e.id IN (SELECT id " CHOSEN " ORDER BY id DESC LIMIT ?3 OFFSET ?4) ORDER BY e.id DESC",
		{ sql_text(board), sql_text(event), sql_integer(page.limit), sql_integer(page.offset) },
	};

	return row_json_page(store, "events", &query, "SELECT count(*) " CHOSEN, page, err);
}
