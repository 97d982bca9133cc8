#include "base/file.h"
#include "base/rng.h"
#include "daemon/store/bug_list.h"
#include "daemon/store/sql.h"
#include "tests/support/test.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct build_row build = { "identity", "next", "arm64", "0123" };

static const char *new_dir(const char *name)
{
	struct error err;

	assert_ok(file_make_dirs(test_path(name), 0755, &err), &err);
	return test_path(name);
}

static struct store *open_store(const char *dir)
{
	struct error err;
	struct store *store = store_open(dir, &err);

	assert_ok(store, &err);
	return store;
}

static void close_store(struct store *store)
{
	struct error err;

	assert_ok(store_close(store, &err), &err);
}

static sqlite3 *open_raw(const char *dir)
{
	SCOPED(freep) char *path = xasprintf("%s/lab.db", dir);
	sqlite3 *db;

	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	return db;
}

static int64_t ask(sqlite3 *db, const char *sql)
{
	struct error err;
	int64_t answer = -1;

	assert_ok(sql_run(db, &(struct statement){ .sql = sql }, sql_take_integer, &answer, &err), &err);
	return answer;
}

static void put_entry(struct store *store, uint64_t hash)
{
	store_put_entry(store, build.identity, &(struct corpus_row){ hash, "getpid()\n", "\1\2", .signal_len = 2 });
}

static void count_entry(void *ctx, const struct corpus_row *row)
{
	assert_string_equal(row->program, "getpid()\n");
	assert_memory_equal(row->signal, "\1\2", 2);
	++*(uint64_t *)ctx;
}

static uint64_t count_entries(struct store *store)
{
	struct error err;
	uint64_t count = 0;

	assert_ok(store_each_entry(store, build.identity, count_entry, &count, &err), &err);
	return count;
}

/* Writes without end, and tells ack_fd how many entries are on disk. */
static void write_until_killed(const char *dir, int ack_fd)
{
	struct error err;
	struct store *store = store_open(dir, &err);

	if (!store)
		_exit(1);
	store_put_build(store, &build);
	for (uint64_t count = count_entries(store);;) {
		for (int i = 0; i < 5; i++)
			put_entry(store, ++count);
		if (!store_flush(store, &err) || !file_write_all(ack_fd, &count, sizeof(count)))
			_exit(1);
	}
}

static void what_was_flushed_survives_sigkill(void **state)
{
	const char *dir = new_dir("killed");
	struct rng rng = { test_seed() };
	uint64_t acknowledged = 0;

	for (int round = 0; round < 12; round++) {
		int acks[2], status;

		assert_int_equal(pipe(acks), 0);
		pid_t writer = fork();

		if (writer == 0)
			write_until_killed(dir, acks[1]);
		close(acks[1]);
		/* The first kills land while the database is being created, the later ones while it is written. */
		if (round >= 4)
			assert_int_equal(read(acks[0], &acknowledged, sizeof(acknowledged)), sizeof(acknowledged));
		usleep(rng_below(&rng, round < 4 ? 4000 : 30000));
		kill(writer, SIGKILL);
		waitpid(writer, &status, 0);
		assert_true(WIFSIGNALED(status));
		while (read(acks[0], &acknowledged, sizeof(acknowledged)) > 0)
			;
		close(acks[0]);

		struct store *store = open_store(dir);

		assert_in_range(count_entries(store), acknowledged, INT64_MAX);
		close_store(store);
	}
	sqlite3 *db = open_raw(dir);

	assert_int_equal(ask(db, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
	assert_int_equal(ask(db, "SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
	sqlite3_close(db);
}

static void rows_wait_while_the_disk_is_full(void **state)
{
	struct store *store = open_store(new_dir("full"));
	struct rlimit usual;
	struct error err;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1, usual.rlim_max });
	store_put_build(store, &build);
	put_entry(store, 1);
	bool flushed = store_flush(store, &err);

	setrlimit(RLIMIT_FSIZE, &usual);
	assert_false(flushed);
	assert_contains(err.text, "cannot store the results");
	put_entry(store, 2);
	assert_ok(store_flush(store, &err), &err);
	assert_int_equal(count_entries(store), 2);
	close_store(store);
}

static bool put_and_fail(void *store, sqlite3 *db, struct error *err)
{
	put_entry(store, 2);
	return sql_script(db, "DELETE FROM corpus; not sql", err);
}

static void rows_wait_for_a_transaction_and_outlast_its_failure(void **state)
{
	struct store *store = open_store(new_dir("transaction"));
	struct error err;

	store_put_build(store, &build);
	put_entry(store, 1);
	assert_ok(store_flush(store, &err), &err);
	assert_false(store_transact(store, put_and_fail, store, &err));
	assert_contains(err.text, "syntax error");
	assert_ok(store_flush(store, &err), &err);
	assert_int_equal(count_entries(store), 2);
	close_store(store);
}

static void an_upgrade_keeps_the_rows_and_is_all_or_nothing(void **state)
{
	static const char *const first[] = { "CREATE TABLE t (a); INSERT INTO t VALUES (7)", NULL };
	const char *const broken[] = { first[0], "ALTER TABLE t ADD b", "not sql", NULL };
	const char *const second[] = { first[0], "ALTER TABLE t ADD b DEFAULT 1", NULL };
	sqlite3 *db = open_raw(new_dir("upgrade"));
	struct error err;

	assert_ok(schema_upgrade(db, first, &err), &err);
	assert_false(schema_upgrade(db, broken, &err));
	assert_contains(err.text, "cannot upgrade from schema version 1");
	assert_int_equal(ask(db, "SELECT count(*) FROM pragma_table_info('t')"), 1);
	assert_ok(schema_upgrade(db, second, &err), &err);
	assert_int_equal(ask(db, "SELECT sum(a + b) FROM t"), 8);
	assert_int_equal(ask(db, "PRAGMA user_version"), 2);
	sqlite3_close(db);
}

static void other_databases_are_refused(void **state)
{
	static const struct {
		const char *dir, *sql, *error;
	} cases[] = {
		{ "newer", "PRAGMA application_id = 0x4c46555a; PRAGMA user_version = 999", "from a newer labfuzz" },
		{ "foreign", "CREATE TABLE recipes (name)", "is not a labfuzz database" },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *dir = new_dir(cases[i].dir);
		sqlite3 *db = open_raw(dir);

		assert_ok(sql_script(db, cases[i].sql, &err), &err);
		assert_null(store_open(dir, &err));
		assert_contains(err.text, cases[i].error);
		assert_null(store_open_readonly(dir, &err));
		assert_contains(err.text, cases[i].error);
		assert_int_equal(ask(db, "SELECT journal_mode = 'delete' FROM pragma_journal_mode"), 1);
		sqlite3_close(db);
	}
	test_write("garbage/lab.db", "This is a text file that is long enough to have a header.\n");
	assert_null(store_open(test_path("garbage"), &err));
	assert_contains(err.text, "lab.db: file is not a database");
}

static void other_users_cannot_read_a_new_database(void **state)
{
	struct stat info;

	umask(022);
	test_write("open/file", "");

	struct store *store = open_store(test_path("open"));

	assert_int_equal(stat(test_path("open/lab.db"), &info), 0);
	assert_int_equal(info.st_mode & S_IRWXO, 0);
	assert_int_equal(stat(test_path("open/lab.db-wal"), &info), 0);
	assert_int_equal(info.st_mode & S_IRWXO, 0);
	close_store(store);
}

static void a_lab_that_never_ran_reads_as_empty(void **state)
{
	struct error err;
	struct store *store = store_open_readonly(test_path("absent"), &err);

	assert_ok(store, &err);
	json_auto_t *bugs = store_find_bugs(store, &(struct bug_filter){ 0 }, (struct page){ .limit = 1 }, &err);

	assert_true(json_is_array(json_object_get(bugs, "bugs")));
	assert_null(store_get_bug(store, 1, &err));
	assert_string_equal(err.text, "there is no bug 1");
	close_store(store);
	assert_int_equal(access(test_path("absent"), F_OK), -1);
}

static void a_running_campaign_is_found_interrupted(void **state)
{
	static const char *const before[] = { "done", "running" }, *const after[] = { "done", "interrupted" };
	struct store *store = open_store(new_dir("campaigns"));
	struct error err;
	int64_t last = 0;

	for (int i = 0; i < 2; i++) {
		json_auto_t *summary = json_pack("{s:i, s:s, s:s}", "id", i + 1, "name", "it's", "state", before[i]);

		store_put_campaign(store, summary);
	}
	store_put_interrupted(store);
	assert_ok(store_flush(store, &err), &err);
	for (int i = 0; i < 2; i++) {
		json_auto_t *summary = store_get_campaign(store, i + 1, &err);

		assert_ok(summary, &err);
		assert_string_equal(json_string_value(json_object_get(summary, "state")), after[i]);
		assert_string_equal(json_string_value(json_object_get(summary, "name")), "it's");
	}
	assert_ok(store_last_campaign_id(store, &last, &err), &err);
	assert_int_equal(last, 2);
	close_store(store);
}

static size_t count_listed(struct store *store, struct bug_filter filter)
{
	struct error err;
	json_auto_t *list = store_find_bugs(store, &filter, (struct page){ .limit = 10 }, &err);

	assert_ok(list, &err);
	size_t count = json_array_size(json_object_get(list, "bugs"));

	/* The next answer must not be this one. */
	json_array_clear(json_object_get(list, "bugs"));
	return count;
}

static void a_repeated_list_of_bugs_follows_each_change(void **state)
{
	const char *dir = new_dir("lists");
	struct store *store = open_store(dir);
	struct error err;
	struct store *reader = store_open_readonly(dir, &err);
	json_auto_t *repro = json_pack("{s:{s:s}}", "reproducer", "kind", "c");
	const char *const boards[] = { "a", "b" };

	assert_ok(reader, &err);
	store_put_build(store, &build);
	for (size_t change = 0; change <= 3; change++) {
		for (int i = 0; i < 4; i++) {
			struct store *asked = i < 2 ? store : reader;

			assert_int_equal(count_listed(asked, (struct bug_filter){ .board = "a" }), change >= 1);
			assert_int_equal(count_listed(asked, (struct bug_filter){ .board = "b" }), change >= 2);
			assert_int_equal(count_listed(asked, (struct bug_filter){ .reproducer = "c" }), change >= 3);
		}
		if (change < ARRAY_LEN(boards))
			store_put_crash(store, &(struct bug_row){ 1, "title", "crash", .crashes = change + 1 },
					&(struct sample_row){ change + 1, .board = boards[change],
							      .kernel = build.kernel, .identity = build.identity,
							      .report = "", .log = "" },
					0);
		else
			store_put_repro(store, 1, repro);
		assert_ok(store_flush(store, &err), &err);
	}
	close_store(reader);
	close_store(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_was_flushed_survives_sigkill),
		cmocka_unit_test(rows_wait_while_the_disk_is_full),
		cmocka_unit_test(rows_wait_for_a_transaction_and_outlast_its_failure),
		cmocka_unit_test(an_upgrade_keeps_the_rows_and_is_all_or_nothing),
		cmocka_unit_test(other_databases_are_refused),
		cmocka_unit_test(other_users_cannot_read_a_new_database),
		cmocka_unit_test(a_lab_that_never_ran_reads_as_empty),
		cmocka_unit_test(a_running_campaign_is_found_interrupted),
		cmocka_unit_test(a_repeated_list_of_bugs_follows_each_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
