#include "daemon/store/hub_rows.h"

#include "base/clock.h"
#include "daemon/store/sql.h"

#include <stdio.h>
#include <string.h>

/* What a row and its indexes take beside the text, so that the limit on bytes bounds the number of rows too. */
#define ROW_BYTES 128

#define KERNEL_IS_SHARED(kernel) "(?1 IS NULL OR " kernel " IN (SELECT value FROM json_each(?1)))"
#define IS_UNSENT \
	KERNEL_IS_SHARED("kernel") \
	" AND NOT " SQL_IS_HARNESS_CORPUS \
	" AND NOT EXISTS (SELECT 1 FROM hub_held h WHERE h.hash = corpus.hash AND h.arch = builds.arch" \
	" AND NOT h.reproducer)"
#define HOLD "INSERT OR IGNORE INTO hub_held (hash, arch, reproducer, own) SELECT ?1, ?2, ?3, ?4"

const char hub_tables[] =
	/* It has one row. settings is JSON, and the columns from created to send_terms are struct hub_place. */
	"CREATE TABLE hub ("
	"  lab TEXT,"
	"  settings TEXT,"
	"  created INTEGER NOT NULL DEFAULT 0,"
	"  oldest_seq INTEGER NOT NULL DEFAULT 0,"
	"  newest_seq INTEGER NOT NULL DEFAULT 0,"
	"  read_seq INTEGER NOT NULL DEFAULT 0,"
	"  read_hash INTEGER NOT NULL DEFAULT 0,"
	"  sent_seq INTEGER NOT NULL DEFAULT 0,"
	"  sent_hash INTEGER NOT NULL DEFAULT 0,"
	"  entry INTEGER NOT NULL DEFAULT 0,"
	"  read_terms INTEGER NOT NULL DEFAULT 0,"
	"  send_terms INTEGER NOT NULL DEFAULT 0,"
	"  received_programs INTEGER NOT NULL DEFAULT 0,"
	"  received_bytes INTEGER NOT NULL DEFAULT 0,"
	"  refused_messages INTEGER NOT NULL DEFAULT 0,"
	"  refused_programs INTEGER NOT NULL DEFAULT 0,"
	"  too_large INTEGER NOT NULL DEFAULT 0,"
	"  refills INTEGER NOT NULL DEFAULT 0,"
	"  refusal TEXT,"
	"  contact INTEGER,"
	"  error TEXT,"
	"  error_date INTEGER);"
	"INSERT INTO hub DEFAULT VALUES;"
	/* What the stream is known to hold. */
	"CREATE TABLE hub_held ("
	"  hash INTEGER NOT NULL,"
	"  arch TEXT NOT NULL,"
	"  reproducer INTEGER NOT NULL,"
	"  own INTEGER NOT NULL,"
	"  PRIMARY KEY (hash, arch, reproducer)) WITHOUT ROWID;"
	/* Those of other labs. title is the sender's word, and names no bug here. */
	"CREATE TABLE hub_reproducers ("
	"  id INTEGER PRIMARY KEY,"
	"  arch TEXT NOT NULL,"
	"  hash INTEGER NOT NULL,"
	"  title TEXT NOT NULL,"
	"  sender TEXT NOT NULL,"
	"  added INTEGER NOT NULL,"
	"  program TEXT NOT NULL,"
	"  UNIQUE (hash, arch));"
	/* site stands for a build, a board model and a set of calls. */
	"CREATE TABLE hub_tries ("
	"  reproducer INTEGER NOT NULL REFERENCES hub_reproducers,"
	"  site TEXT NOT NULL,"
	"  kernel TEXT NOT NULL,"
	"  board TEXT NOT NULL,"
	"  result TEXT NOT NULL,"
	"  bug INTEGER,"
	"  note TEXT,"
	"  attempts INTEGER NOT NULL,"
	"  date INTEGER NOT NULL,"
	"  PRIMARY KEY (reproducer, site));";

static struct sql_value sql_bits(uint64_t bits)
{
	return sql_integer((int64_t)bits);
}

static uint64_t column_bits(sqlite3_stmt *row, int column)
{
	return (uint64_t)sqlite3_column_int64(row, column);
}

void store_put_hub_identity(struct store *store, const char *lab)
{
	store_write(store, &(struct statement){ "UPDATE hub SET lab = ? WHERE lab IS NULL", { sql_text(lab) } }, 1);
}

void store_put_hub_settings(struct store *store, const json_t *settings)
{
	SCOPED(freep) char *text = settings ? json_dumps(settings, JSON_COMPACT) : NULL;
	const struct statement put = { "UPDATE hub SET settings = ?1 WHERE settings IS NOT ?1", { sql_text(text) } };

	store_write(store, &put, 1);
}

static void take_hub(void *ctx, sqlite3_stmt *row)
{
	struct hub_row *hub = ctx;

	snprintf(hub->lab, sizeof(hub->lab), "%s", sql_column_text(row, 0));
	hub->place = (struct hub_place){
		.created = sqlite3_column_int64(row, 1),
		.oldest_seq = column_bits(row, 2),
		.newest_seq = column_bits(row, 3),
		.read = { column_bits(row, 4), column_bits(row, 5) },
		.sent = { column_bits(row, 6), column_bits(row, 7) },
		.entry = sqlite3_column_int64(row, 8),
		.read_terms = column_bits(row, 9),
		.send_terms = column_bits(row, 10),
	};
	hub->received_bytes = column_bits(row, 11);
}

bool store_get_hub(struct store *store, struct hub_row *row, struct error *err)
{
	const struct statement query = {
		.sql = "SELECT lab, created, oldest_seq, newest_seq, read_seq, read_hash, sent_seq, sent_hash, entry,"
		       " read_terms, send_terms, received_bytes FROM hub",
	};

	return store_read(store, &query, take_hub, row, err);
}

struct statements {
	struct statement *list;
	size_t count;
};

static void add(struct statements *all, struct statement statement)
{
	PUSH(all->list, all->count, statement);
}

/* Anyone can sign a message with this lab's identity, so only what the lab has counts as its own. */
static void add_held(struct statements *all, const struct hub_item *item, bool was_read)
{
	bool is_claimed = was_read && !item->sender;
	struct statement put = {
		HOLD,
		{ sql_bits(item->hash), sql_text(item->arch), sql_integer(item->title != NULL),
		  sql_integer(!item->sender) },
	};

	if (is_claimed && item->title) {
		put.sql = HOLD " WHERE EXISTS (SELECT 1 FROM bugs WHERE title = ?5)";
		put.values[4] = sql_text(item->title);
	} else if (is_claimed) {
		put.sql = HOLD " WHERE EXISTS (SELECT 1 FROM corpus WHERE hash = ?1"
			       " AND build IN (SELECT identity FROM builds WHERE arch = ?2))";
	}
	add(all, put);
}

static void add_received(struct statements *all, const struct hub_item *item)
{
	struct statement put = {
		"INSERT OR IGNORE INTO imports (kernel, arch, hash, program, added) VALUES ('', ?1, ?2, ?3, ?4)",
		{ sql_text(item->arch), sql_bits(item->hash), sql_text(item->text), sql_integer(clock_date()) },
	};
	size_t bytes = strlen(item->text) + ROW_BYTES;

	if (item->title) {
		put.sql = "INSERT OR IGNORE INTO hub_reproducers (arch, hash, program, added, title, sender)"
			  " VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
		put.values[4] = sql_text(item->title);
		put.values[5] = sql_text(item->sender);
		bytes += strlen(item->title) + strlen(item->sender);
	}
	add(all, put);
	add(all, (struct statement){ "UPDATE hub SET received_programs = received_programs + changes() * ?,"
				     " received_bytes = received_bytes + changes() * ?",
				     { sql_integer(!item->title), sql_bits(bytes) } });
}

void store_put_hub_step(struct store *store, const struct hub_place *place, const struct hub_step *step)
{
	struct statements all = { 0 };

	if (step->forgets)
		add(&all, (struct statement){ .sql = "DELETE FROM hub_held" });
	for (size_t i = 0; i < step->nitems; i++) {
		add_held(&all, &step->items[i], step->was_read);
		if (step->items[i].sender)
			add_received(&all, &step->items[i]);
	}
	add(&all,
	    (struct statement){
		    "UPDATE hub SET created = ?, oldest_seq = ?, newest_seq = ?, read_seq = ?, read_hash = ?,"
		    " sent_seq = ?, sent_hash = ?, entry = ?, read_terms = ?, send_terms = ?,"
		    " refused_messages = refused_messages + ?, refused_programs = refused_programs + ?,"
		    " too_large = too_large + ?, refills = refills + ?, refusal = ifnull(?, refusal)",
		    { sql_integer(place->created), sql_bits(place->oldest_seq), sql_bits(place->newest_seq),
		      sql_bits(place->read.seq), sql_bits(place->read.hash), sql_bits(place->sent.seq),
		      sql_bits(place->sent.hash), sql_integer(place->entry), sql_bits(place->read_terms),
		      sql_bits(place->send_terms), sql_bits(step->refused_messages), sql_bits(step->refused_programs),
		      sql_bits(step->too_large), sql_integer(step->forgets), sql_text(step->refusal) },
	    });
	store_write(store, all.list, all.count);
	free(all.list);
}

void store_put_hub_contact(struct store *store, const char *error)
{
	const struct statement put = {
		error ? "UPDATE hub SET error_date = ?, error = ?" : "UPDATE hub SET contact = ?",
		{ sql_integer(clock_date()), sql_text(error) },
	};

	store_write(store, &put, 1);
}

struct entry_walk {
	hub_entry_visitor *visit;
	void *ctx;
};

/* The columns are id, hash, arch, text and title. The text is NULL where it is not to be sent. */
static void visit_entry(void *ctx, sqlite3_stmt *row)
{
	const struct entry_walk *walk = ctx;
	const struct hub_item item = {
		.hash = column_bits(row, 1),
		.arch = sql_column_text(row, 2),
		.text = (const char *)sqlite3_column_text(row, 3),
		.title = (const char *)sqlite3_column_text(row, 4),
	};

	walk->visit(walk->ctx, sqlite3_column_int64(row, 0), item.text ? &item : NULL);
}

bool store_each_hub_entry(struct store *store, int64_t after, unsigned limit, const char *kernels,
			  hub_entry_visitor *visit, void *ctx, struct error *err)
{
	const struct statement query = {
		"SELECT corpus.id, hash, arch, iif(" IS_UNSENT ", program, NULL), NULL"
		" FROM corpus CROSS JOIN builds ON build = identity WHERE corpus.id > ?2 ORDER BY corpus.id LIMIT ?3",
		{ sql_text(kernels), sql_integer(after), sql_integer(limit) },
	};

	return store_read(store, &query, visit_entry, &(struct entry_walk){ visit, ctx }, err);
}

bool store_count_hub_unsent(struct store *store, const char *kernels, int64_t *count, struct error *err)
{
	const struct statement query = {
		"SELECT count(*) FROM (SELECT DISTINCT hash, arch FROM corpus CROSS JOIN builds ON build = identity"
		" WHERE corpus.id > (SELECT entry FROM hub) AND " IS_UNSENT ")",
		{ sql_text(kernels) },
	};

	return store_read(store, &query, sql_take_integer, count, err);
}

bool store_each_own_reproducer(struct store *store, const char *kernels, hub_entry_visitor *visit, void *ctx,
			       struct error *err)
{
	const struct statement query = {
		"SELECT bug, 0, repro ->> '$.reproducer.arch', repro ->> '$.reproducer.program', title"
		" FROM repros JOIN bugs ON bugs.id = bug WHERE bugs.state = 'open' AND repro ->> '$.state' = 'done'"
		" AND NOT life ->> '$.only_in_trees' AND repro ->> '$.reproducer.harness' IS NULL"
		" AND " KERNEL_IS_SHARED("repro ->> '$.reproducer.kernel'") " ORDER BY bug",
		{ sql_text(kernels) },
	};

	return store_read(store, &query, visit_entry, &(struct entry_walk){ visit, ctx }, err);
}

bool store_hub_holds(struct store *store, const struct hub_item *item, bool *holds, struct error *err)
{
	const struct statement query = {
		"SELECT count(*) FROM hub_held WHERE hash = ? AND arch = ? AND reproducer = ?",
		{ sql_bits(item->hash), sql_text(item->arch), sql_integer(item->title != NULL) },
	};

	return store_read(store, &query, sql_take_bool, holds, err);
}

static void take_json(void *ctx, sqlite3_stmt *row)
{
	*(json_t **)ctx = json_loads(sql_column_text(row, 0), 0, NULL);
}

json_t *store_get_hub_figures(struct store *store, struct error *err)
{
	const struct statement query = {
		.sql = "SELECT json_object('id', lab, 'settings', json(settings), 'last_contact', contact,"
		       " 'last_error', error,"
		       " 'last_error_date', error_date, 'refills', refills,"
		       " 'sent', json_object('too_large', too_large,"
		       "  'programs', (SELECT count(*) FROM hub_held WHERE own AND NOT reproducer),"
		       "  'reproducers', (SELECT count(*) FROM hub_held WHERE own AND reproducer)),"
		       " 'received', json_object('programs', received_programs, 'bytes', received_bytes,"
		       "  'reproducers', (SELECT count(*) FROM hub_reproducers)),"
		       " 'refused', json_object('messages', refused_messages, 'programs', refused_programs,"
		       "  'last', refusal),"
		       " 'behind', json_object('to_read', max(newest_seq - read_seq, 0))) FROM hub",
	};
	json_t *figures = NULL;

	if (store_read(store, &query, take_json, &figures, err) && !figures)
		error_format(err, ERROR_LAB, "the database has lost the state of the hub");
	return figures;
}
