/* A database that is older or newer than this labfuzz. */
#include "daemon/store/sql.h"
#include "tests/support/kept.h"
#include "tests/support/stored_run.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_STEPS 100
#define A_BUG \
	"INSERT INTO bugs (id, title, kind, crashes, first_seen, last_seen, traits) VALUES (1, 'old', 'k', 1, 1, 1, '{}')"

static sqlite3 *open_raw(const char *dir)
{
	sqlite3 *db;

	assert_int_equal(sqlite3_open(kept_path(dir, DATABASE_FILE), &db), SQLITE_OK);
	return db;
}

static struct mock_lab lab_of_version(const char *name, int version)
{
	struct mock_lab lab = empty_lab_new(name);
	const char *steps[MAX_STEPS + 1] = { 0 };
	sqlite3 *db = open_raw(lab.state_dir);
	struct error err;

	assert_in_range(version, 1, MAX_STEPS);
	memcpy(steps, schema_steps, version * sizeof(*steps));
	assert_ok(schema_upgrade(db, steps, &err) && sql_script(db, "PRAGMA journal_mode = WAL; " A_BUG, &err), &err);
	sqlite3_close(db);
	return lab;
}

static int version_of(const char *dir)
{
	return (int)strtol(kept_ask(dir, "PRAGMA user_version"), NULL, 10);
}

static void each_older_version_is_read_untouched_and_backed_up_before_its_upgrade(void **state)
{
	for (int version = 1; schema_steps[version]; version++) {
		SCOPED(freep)
		char *name = xasprintf("older%d", version), *copy = xasprintf("lab.db.schema-%d", version);
		struct mock_lab lab = lab_of_version(name, version);
		const char *dir = lab.state_dir, *before = kept_fingerprint(dir);
		struct error err;

		assert_contains(kept_expect(0, mock_lab_run(&lab, NULL, "bug", "list")).out, "old");
		kept_expect(0, mock_lab_run(&lab, NULL, "db", "verify"));
		assert_string_equal(kept_fingerprint(dir), before);

		struct store *store = store_open(dir, &err);

		assert_ok(store && store_close(store, &err), &err);
		assert_null(schema_steps[version_of(dir)]);
		assert_string_equal(kept_ask(dir, "SELECT title FROM bugs"), "old");

		/* The way back. */
		assert_false(kept_has(dir, "lab.db-wal"));
		assert_int_equal(rename(kept_path(dir, copy), kept_path(dir, DATABASE_FILE)), 0);
		assert_int_equal(version_of(dir), version);
		assert_string_equal(kept_ask(dir, "SELECT title FROM bugs"), "old");
	}
}

static void nothing_is_upgraded_without_its_backup(void **state)
{
	struct mock_lab lab = lab_of_version("blocked", 1);

	kept_file(lab.state_dir, "lab.db.schema-1/in-the-way", 1, 0);

	const char *before = kept_fingerprint(lab.state_dir);

	assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "daemon")).err, "not upgraded without a backup");
	assert_string_equal(kept_fingerprint(lab.state_dir), before);
}

static void die(sqlite3_context *context, int count, sqlite3_value **values)
{
	raise(SIGKILL);
}

/* In a process that the SQL function die() kills. A NULL script is the upgrade. */
static void run_until_killed(const char *dir, const char *script, const char *const *steps)
{
	pid_t child = fork();
	struct error err;
	int status;

	if (child == 0) {
		sqlite3 *db = open_raw(dir);

		sqlite3_create_function(db, "die", 0, SQLITE_UTF8, NULL, die, NULL, NULL);
		_exit(script ? sql_script(db, script, &err) : schema_upgrade(db, steps, &err));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status));
}

static void a_kill_in_the_middle_leaves_the_old_version(void **state)
{
	const char *dir = lab_of_version("killed", 1).state_dir;
	/* More than SQLite's cache holds, so that some of it reaches the disk. */
	const char *const steps[] = { schema_steps[0], "UPDATE bugs SET title = hex(zeroblob(4000000))", "SELECT die()",
				      NULL };

	run_until_killed(dir, NULL, steps);
	assert_true(kept_has(dir, "lab.db.schema-1"));
	assert_int_equal(version_of(dir), 1);
	assert_string_equal(kept_ask(dir, "SELECT title FROM bugs"), "old");
}

/* With the log that a killed process leaves, which merely closing the database would move into it. */
static void a_newer_version_is_refused_untouched(void **state)
{
	struct mock_lab lab = lab_of_version("newer", 1);
	const char *backup = test_path("backup");

	run_until_killed(lab.state_dir, "PRAGMA user_version = 999; SELECT die()", NULL);

	const char *before = kept_fingerprint(lab.state_dir);
	const struct outcome runs[] = {
		mock_lab_run(&lab, NULL, "daemon"),
		mock_lab_run(&lab, NULL, "bug", "list"),
		mock_lab_run(&lab, NULL, "db", "verify"),
		mock_lab_run(&lab, NULL, "db", "backup", backup),
	};

	for (size_t i = 0; i < ARRAY_LEN(runs); i++)
		assert_contains(kept_expect(3, runs[i]).err, "schema version 999, from a newer labfuzz");
	assert_contains(before, "lab.db-wal");
	assert_string_equal(kept_fingerprint(lab.state_dir), before);
	assert_false(kept_has(backup, "."));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_older_version_is_read_untouched_and_backed_up_before_its_upgrade),
		cmocka_unit_test(nothing_is_upgraded_without_its_backup),
		cmocka_unit_test(a_kill_in_the_middle_leaves_the_old_version),
		cmocka_unit_test(a_newer_version_is_refused_untouched),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
