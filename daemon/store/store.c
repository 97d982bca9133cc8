/* The two connections, and the writer that batches the changes. */
#include "daemon/store/sql.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/lock.h"
#include "daemon/store/database.h"
#include "daemon/store/memo.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BATCH_MS 500

struct batch {
	struct arena arena;
	struct statement *statements;
	size_t count;
};

struct store {
	pthread_mutex_t read_lock;
	sqlite3 *reader;

	pthread_mutex_t write_lock; /* held for each transaction */
	sqlite3 *writer;	    /* NULL when read-only */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch queued;
	uint64_t put, committed; /* statements, ever */
	uint64_t failures;
	struct error failure; /* the latest */
	bool hurry, closing;

	struct memo *bug_memo;
	bool changes_bugs; /* the transaction that is being written */
};

static void batch_add(struct batch *batch, struct statement statement)
{
	for (size_t i = 0; i < SQL_MAX_VALUES; i++) {
		struct sql_value *value = &statement.values[i];

		if (value->data)
			value->data = arena_memdup(&batch->arena, value->data, value->len);
	}
	PUSH(batch->statements, batch->count, statement);
}

static void batch_free(struct batch *batch)
{
	arena_free(&batch->arena);
	free(batch->statements);
	*batch = (struct batch){ 0 };
}

static bool write_batch(void *ctx, sqlite3 *db, struct error *err)
{
	const struct batch *batch = ctx;

	return sql_run_all(db, batch->statements, batch->count, err);
}

/* SQLite says nothing of tables without a rowid. A bug's counts are such, and change only along with its row. */
static void on_change(void *ctx, int operation, const char *database, const char *table, sqlite3_int64 row)
{
	struct store *store = ctx;

	store->changes_bugs |= strcmp(table, "bugs") == 0 || strcmp(table, "repros") == 0;
}

struct memo *store_bug_memo(struct store *store)
{
	return store->writer ? store->bug_memo : NULL;
}

bool store_transact(struct store *store, store_work *work, void *ctx, struct error *err)
{
	sqlite3 *db = store->writer;

	LOCKED(&store->write_lock);
	store->changes_bugs = false;
	bool ok = sql_script(db, "BEGIN IMMEDIATE", err) && work(ctx, db, err) && sql_script(db, "COMMIT", err);

	if (!ok)
		sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
	if (store->changes_bugs)
		memo_forget(store->bug_memo);
	return ok;
}

/* Called and returns with the lock held. A batch that fails goes back in front of the queue. */
static void write_queued(struct store *store)
{
	struct batch batch = store->queued;
	struct error err;

	store->queued = (struct batch){ 0 };
	pthread_mutex_unlock(&store->lock);
	bool ok = store_transact(store, write_batch, &batch, &err);
	pthread_mutex_lock(&store->lock);

	if (ok) {
		store->committed += batch.count;
		batch_free(&batch);
	} else {
		store->failure = err;
		store->failures++;
		for (size_t i = 0; i < store->queued.count; i++)
			batch_add(&batch, store->queued.statements[i]);
		batch_free(&store->queued);
		store->queued = batch;
	}
	pthread_cond_broadcast(&store->changed);
}

static void *write_batches(void *arg)
{
	struct store *store = arg;

	LOCKED(&store->lock);
	while (!store->closing) {
		uint64_t due = clock_ms() + BATCH_MS;

		while (!store->hurry && !store->closing && clock_cond_wait(&store->changed, &store->lock, due))
			;
		store->hurry = false;
		if (store->queued.count && !store->closing)
			write_queued(store);
	}
	return NULL;
}

void store_write(struct store *store, const struct statement *statements, size_t count)
{
	LOCKED(&store->lock);
	for (size_t i = 0; i < count; i++)
		batch_add(&store->queued, statements[i]);
	store->put += count;
}

bool store_flush(struct store *store, struct error *err)
{
	LOCKED(&store->lock);
	uint64_t goal = store->put, failures = store->failures;

	if (store->committed < goal) {
		store->hurry = true;
		pthread_cond_broadcast(&store->changed);
	}
	while (store->committed < goal && store->failures == failures)
		pthread_cond_wait(&store->changed, &store->lock);
	if (store->committed >= goal)
		return true;
	*err = store->failure;
	return error_prefix(err, "cannot store the results");
}

bool store_read(struct store *store, const struct statement *statement, row_visitor *visit, void *ctx,
		struct error *err)
{
	LOCKED(&store->read_lock);
	return sql_run(store->reader, statement, visit, ctx, err);
}

static struct store *store_new(void)
{
	struct store *store = xmalloc(sizeof(*store));

	*store = (struct store){ .read_lock = PTHREAD_MUTEX_INITIALIZER,
				 .write_lock = PTHREAD_MUTEX_INITIALIZER,
				 .lock = PTHREAD_MUTEX_INITIALIZER };
	clock_cond_init(&store->changed);
	store->bug_memo = memo_new();
	return store;
}

static void store_free(struct store *store)
{
	sqlite3_close(store->reader);
	sqlite3_close(store->writer);
	batch_free(&store->queued);
	memo_free(store->bug_memo);
	pthread_cond_destroy(&store->changed);
	free(store);
}

static bool start_writer(struct store *store, const char *path, struct error *err)
{
	int64_t version;

	store->writer = database_connect(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err);
	/* The version is checked first, so that a database that is not ours stays untouched. */
	if (!store->writer || !schema_version(store->writer, schema_steps, &version, err) ||
	    !sql_script(store->writer, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON",
			err) ||
	    !schema_upgrade(store->writer, schema_steps, err))
		return false;
	store->reader = database_connect(path, SQLITE_OPEN_READONLY, err);
	if (!store->reader)
		return false;
	sqlite3_update_hook(store->writer, on_change, store);
	errno = pthread_create(&store->thread, NULL, write_batches, store);
	return errno == 0 || error_errno(err, ERROR_LAB, "cannot start the database writer");
}

struct store *store_open(const char *state_dir, struct error *err)
{
	SCOPED(freep) char *path = database_path(state_dir);
	struct store *store = store_new();
	bool had_log = database_has_log(path);

	if (start_writer(store, path, err))
		return store;
	/* Closing would move the log that a killed process left into a database that was refused. */
	if (had_log && store->writer)
		sqlite3_db_config(store->writer, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	store_free(store);
	return NULL;
}

static bool start_reader(struct store *store, const char *path, struct error *err)
{
	int64_t version;

	if (access(path, F_OK) != 0 && errno == ENOENT) {
		store->reader = database_connect(":memory:", SQLITE_OPEN_READWRITE, err);
		return store->reader && schema_upgrade(store->reader, schema_steps, err);
	}
	store->reader = database_connect_readonly(path, err);
	if (!store->reader || !schema_version(store->reader, schema_steps, &version, err))
		return false;
	if (!schema_steps[version])
		return true;
	SCOPED(database_closep) sqlite3 *older = store->reader;

	store->reader = schema_upgraded_clone(older, err);
	return store->reader != NULL;
}

struct store *store_open_readonly(const char *state_dir, struct error *err)
{
	SCOPED(freep) char *path = database_path(state_dir);
	struct store *store = store_new();

	if (start_reader(store, path, err))
		return store;
	store_free(store);
	return NULL;
}

bool store_close(struct store *store, struct error *err)
{
	if (!store)
		return true;
	bool ok = store_flush(store, err);

	if (store->writer) {
		pthread_mutex_lock(&store->lock);
		store->closing = true;
		pthread_cond_broadcast(&store->changed);
		pthread_mutex_unlock(&store->lock);
		pthread_join(store->thread, NULL);
	}
	store_free(store);
	return ok;
}
