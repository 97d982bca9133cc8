#include "daemon/store/life_rows.h"

#include "base/clock.h"
#include "daemon/store/row_json.h"

#define EVENT_COLUMNS "e.id AS id, bug, date, event, text, campaign, kernel, author"
#define EVENTS_WITH_BUGS \
	"SELECT " EVENT_COLUMNS \
	", title, state, life -> 'fix' AS 'fix:json' FROM bug_events e JOIN bugs ON bugs.id = bug"

const char life_tables[] =
	"ALTER TABLE bugs ADD COLUMN state TEXT NOT NULL DEFAULT 'open';"
	"ALTER TABLE bugs ADD COLUMN duplicate_of INTEGER REFERENCES bugs;"
	/* A JSON object whose keys `bug show` prints beside the columns. */
	"ALTER TABLE bugs ADD COLUMN life TEXT NOT NULL DEFAULT '{\"substate\":null,\"fix\":null,\"fixed\":null,"
	"\"returned\":false,\"only_in_trees\":false,\"sightings\":[],\"retests\":[]}';"
	"CREATE INDEX bugs_by_original ON bugs (duplicate_of);"
	"CREATE TABLE bug_events ("
	"  id INTEGER PRIMARY KEY AUTOINCREMENT,"
	"  bug INTEGER NOT NULL REFERENCES bugs,"
	"  date INTEGER NOT NULL,"
	"  event TEXT NOT NULL,"
	"  text TEXT NOT NULL,"
	"  campaign INTEGER,"
	"  kernel TEXT,"
	"  author TEXT);"
	"CREATE INDEX bug_events_by_bug ON bug_events (bug, event);"
	"CREATE INDEX bug_events_by_campaign ON bug_events (campaign);";

static struct statement event_statement(const struct event_row *event)
{
	return (struct statement){
		"INSERT INTO bug_events (bug, date, event, text, campaign, kernel, author)"
		" VALUES (?, ?, ?, ?, nullif(?, 0), ?, ?)",
		{ sql_integer(event->bug), sql_integer(clock_date()), sql_text(event->event), sql_text(event->text),
		  sql_integer(event->campaign), sql_text(event->kernel), sql_text(event->author) },
	};
}

void store_put_event(struct store *store, const struct event_row *event)
{
	const struct statement put = event_statement(event);

	store_write(store, &put, 1);
}

json_t *store_get_events(struct store *store, int64_t after, unsigned limit, struct error *err)
{
	const struct statement query = {
		EVENTS_WITH_BUGS " WHERE e.id > ? ORDER BY e.id LIMIT ?",
		{ sql_integer(after), sql_integer(limit) },
	};

	return row_json_query(store, &query, err);
}

json_t *store_get_campaign_events(struct store *store, int64_t campaign, struct error *err)
{
	const struct statement query = { EVENTS_WITH_BUGS " WHERE campaign = ? ORDER BY e.id",
					 { sql_integer(campaign) } };

	return row_json_query(store, &query, err);
}

json_t *store_get_history(struct store *store, int64_t bug, struct error *err)
{
	const struct statement query = {
		"SELECT " EVENT_COLUMNS " FROM bug_events e WHERE bug = ? ORDER BY id",
		{ sql_integer(bug) },
	};

	return row_json_query(store, &query, err);
}

void store_put_life(struct store *store, const struct life_row *life, const struct event_row *events, size_t nevents)
{
	SCOPED(freep) char *text = json_dumps(life->life, JSON_COMPACT | JSON_REAL_PRECISION(10));
	SCOPED(freep) struct statement *put = xcalloc(nevents + 1, sizeof(*put));

	put[0] = (struct statement){
		"UPDATE bugs SET state = ?, duplicate_of = nullif(?, 0), life = ? WHERE id = ?",
		{ sql_text(life->state), sql_integer(life->duplicate_of), sql_text(text), sql_integer(life->bug) },
	};
	for (size_t i = 0; i < nevents; i++)
		put[i + 1] = event_statement(&events[i]);
	store_write(store, put, nevents + 1);
}

json_t *store_get_lives(struct store *store, int64_t bug, struct error *err)
{
	const struct statement query = {
		"SELECT id, state, duplicate_of, life AS 'life:json', bug AS reproducer_of, repro -> 'replays' AS 'replays:json',"
		" json_remove(repro -> 'reproducer', '$.c', '$.program') AS 'reproducer:json'"
		" FROM bugs LEFT JOIN repros ON bug = (WITH RECURSIVE kin (id) AS"
		"  (SELECT bugs.id UNION SELECT d.id FROM bugs d JOIN kin ON d.duplicate_of = kin.id)"
		"  SELECT r.bug FROM kin CROSS JOIN repros r ON r.bug = kin.id WHERE r.repro ->> 'reproducer' IS NOT NULL LIMIT 1)"
		" WHERE id BETWEEN ? AND ? ORDER BY id",
		{ sql_integer(bug), sql_integer(bug ? bug : INT64_MAX) },
	};

	return row_json_query(store, &query, err);
}
