#include "daemon/store/notice_rows.h"

#include "base/clock.h"
#include "daemon/store/row_json.h"

#define KEPT_SECONDS (30 * 24 * 3600)
#define LISTED_FINISHED 50

#define NOTICE \
	"json_object('id', id, 'message_id', key, 'endpoint', endpoint, 'event', event, 'subject', subject," \
	" 'bug', nullif(bug, 0), 'campaign', nullif(campaign, 0), 'date', date, 'state', state," \
	" 'attempts', attempts, 'next_try', next_try, 'error', error, 'finished', finished)"

/* What a lab found before it had these tables is not news. */
const char notice_tables[] =
	/* state is held, waiting, sent, failed or dropped. message is JSON, and NULL unless it is waiting. */
	"CREATE TABLE notices ("
	"  id INTEGER PRIMARY KEY AUTOINCREMENT,"
	"  key TEXT NOT NULL UNIQUE,"
	"  endpoint TEXT NOT NULL,"
	"  event TEXT NOT NULL,"
	"  subject TEXT NOT NULL,"
	"  bug INTEGER NOT NULL,"
	"  campaign INTEGER NOT NULL,"
	"  date INTEGER NOT NULL,"
	"  state TEXT NOT NULL,"
	"  attempts INTEGER NOT NULL DEFAULT 0,"
	"  next_try INTEGER,"
	"  error TEXT,"
	"  finished INTEGER,"
	"  message TEXT);"
	"CREATE INDEX notices_by_state ON notices (state, endpoint);"
	"CREATE TABLE noticed_campaigns (campaign INTEGER PRIMARY KEY);"
	"INSERT INTO noticed_campaigns SELECT id FROM campaigns;"
	/* Has one row. */
	"CREATE TABLE noticed_events (last INTEGER NOT NULL);"
	"INSERT INTO noticed_events SELECT ifnull(max(id), 0) FROM bug_events;";

static char *dump(const json_t *message)
{
	return message ? json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(10)) : NULL;
}

/* mark may be NULL. */
static void put_notices(struct store *store, const struct statement *mark, const struct notice_row *rows, size_t count)
{
	SCOPED(freep) struct statement *statements = xcalloc(count + 1, sizeof(*statements));
	SCOPED(freep) char **messages = xcalloc(count + 1, sizeof(*messages));

	for (size_t i = 0; i < count; i++) {
		const struct notice_row *row = &rows[i];

		messages[i] = dump(row->message);
		statements[i] = (struct statement){
			"INSERT INTO notices (key, endpoint, event, subject, bug, campaign, date, message, state, next_try)"
			" VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, iif(?8 IS NULL, 'held', 'waiting'),"
			" iif(?8 IS NULL, NULL, unixepoch()))",
			{ sql_text(row->key), sql_text(row->endpoint), sql_text(row->event), sql_text(row->subject),
			  sql_integer(row->bug), sql_integer(row->campaign), sql_integer(row->date),
			  sql_text(messages[i]) },
		};
	}
	if (mark)
		statements[count] = *mark;
	store_write(store, statements, count + (mark != NULL));
	for (size_t i = 0; i < count; i++)
		free(messages[i]);
}

void store_put_event_notices(struct store *store, int64_t event, const struct notice_row *rows, size_t count)
{
	const struct statement mark = { "UPDATE noticed_events SET last = ?", { sql_integer(event) } };

	put_notices(store, &mark, rows, count);
}

void store_put_campaign_notices(struct store *store, int64_t campaign, const struct notice_row *rows, size_t count)
{
	const struct statement mark = { "INSERT OR IGNORE INTO noticed_campaigns VALUES (?)",
					{ sql_integer(campaign) } };

	put_notices(store, &mark, rows, count);
}

bool store_get_noticed_event(struct store *store, int64_t *event, struct error *err)
{
	const struct statement query = { .sql = "SELECT last FROM noticed_events" };

	return store_read(store, &query, sql_take_integer, event, err);
}

bool store_get_unnoticed_campaign(struct store *store, int64_t *campaign, struct error *err)
{
	const struct statement query = {
		.sql = "SELECT min(id) FROM campaigns WHERE id NOT IN noticed_campaigns"
		       " AND summary ->> 'state' IN ('done', 'stopped', 'failed', 'interrupted')",
	};

	return store_read(store, &query, sql_take_integer, campaign, err);
}

int64_t store_add_notice(struct store *store, const struct notice_row *row, struct error *err)
{
	const struct statement query = { "SELECT id FROM notices WHERE key = ?", { sql_text(row->key) } };
	int64_t id = 0;

	put_notices(store, NULL, row, 1);
	return store_flush(store, err) && store_read(store, &query, sql_take_integer, &id, err) ? id : 0;
}

void store_put_notice_message(struct store *store, int64_t id, const json_t *message)
{
	SCOPED(freep) char *text = dump(message);
	const struct statement put = {
		"UPDATE notices SET message = ?2, state = 'waiting', next_try = unixepoch() WHERE id = ?1 AND state = 'held'",
		{ sql_integer(id), sql_text(text) },
	};

	store_write(store, &put, 1);
}

static struct statement finish(int64_t id, const char *state)
{
	return (struct statement){
		"UPDATE notices SET state = ?2, finished = unixepoch(), next_try = NULL, message = NULL"
		" WHERE id = ?1 AND (finished IS NULL OR ?2 = 'sent')",
		{ sql_integer(id), sql_text(state) },
	};
}

void store_put_notice_failure(struct store *store, int64_t id, const char *error, int64_t next_try)
{
	const struct statement put[] = {
		{ "UPDATE notices SET attempts = attempts + 1, error = ?2, next_try = ?3 WHERE id = ?1 AND finished IS NULL",
		  { sql_integer(id), sql_text(error), sql_integer(next_try) } },
		finish(id, "failed"),
	};

	store_write(store, put, next_try ? 1 : 2);
}

void store_put_notice_sent(struct store *store, int64_t id)
{
	const struct statement put[] = {
		{ "UPDATE notices SET attempts = attempts + 1, error = NULL WHERE id = ?", { sql_integer(id) } },
		finish(id, "sent"),
		{ "DELETE FROM notices WHERE finished < ?", { sql_integer(clock_date() - KEPT_SECONDS) } },
	};

	store_write(store, put, ARRAY_LEN(put));
}

void store_put_notice_dropped(struct store *store, int64_t id)
{
	const struct statement put = finish(id, "dropped");

	store_write(store, &put, 1);
}

void store_put_notices_due(struct store *store, const char *endpoint)
{
	const struct statement put = {
		"UPDATE notices SET next_try = unixepoch() WHERE state = 'waiting' AND endpoint = ?",
		{ sql_text(endpoint) },
	};

	store_write(store, &put, 1);
}

json_t *store_get_notice(struct store *store, int64_t id, struct error *err)
{
	const struct statement query = { "SELECT " NOTICE " FROM notices WHERE id = ?", { sql_integer(id) } };

	return row_json_only(row_json_list(store, &query, err), "notice", id, err);
}

json_t *store_get_notices(struct store *store, struct error *err)
{
	const struct statement query = {
		"SELECT " NOTICE " FROM notices WHERE finished IS NULL OR id IN"
		" (SELECT id FROM notices WHERE finished IS NOT NULL ORDER BY finished DESC, id DESC LIMIT ?) ORDER BY id",
		{ sql_integer(LISTED_FINISHED) },
	};

	return row_json_list(store, &query, err);
}

json_t *store_get_held_notices(struct store *store, struct error *err)
{
	const struct statement query = { .sql = "SELECT " NOTICE " FROM notices WHERE state = 'held' ORDER BY id" };

	return row_json_list(store, &query, err);
}

json_t *store_get_undelivered(struct store *store, struct error *err)
{
	const struct statement query = {
		.sql = "SELECT endpoint, notices, error FROM (SELECT endpoint, count(*) AS notices, error, max(id)"
		       " FROM notices WHERE state = 'waiting' AND error NOT NULL GROUP BY endpoint)",
	};

	return row_json_query(store, &query, err);
}

json_t *store_get_next_notice(struct store *store, const char *endpoint, int64_t date, struct error *err)
{
	const struct statement query = {
		"SELECT json_set(" NOTICE ", '$.message', json(message)) FROM notices WHERE id ="
		" (SELECT id FROM notices WHERE state = 'waiting' AND endpoint = ?"
		" ORDER BY event != 'test', max(next_try, ?), id LIMIT 1)",
		{ sql_text(endpoint), sql_integer(date) },
	};

	return row_json_first(row_json_list(store, &query, err));
}
