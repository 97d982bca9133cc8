/*
 * What each release stored, and a script that was written against it. A release adds a folder here, which then never
 * changes. Its state/ has the records as plain text and the repositories as `git fast-export` prints them, and
 * state.sql is the database. Where replies.json is missing, this writes it and fails.
 */
#include "base/arena.h"
#include "base/file.h"
#include "daemon/kernels/workshop.h"
#include "daemon/store/database.h"
#include "daemon/store/sql.h"
#include "daemon/triage/timeline.h"
#include "sys/sys.h"
#include "tests/support/kept.h"
#include "tests/support/stored.h"

#include <glob.h>
#include <unistd.h>
#include <zstd.h>

#define RELEASES "tests/releases/[0-9]*"

static struct arena strings;

#define text_of(...) arena_printf(&strings, __VA_ARGS__)

/* There must be at least one. */
static const char *const *matches(const char *pattern)
{
	glob_t found;

	assert_int_equal(glob(pattern, 0, NULL, &found), 0);

	const char **paths = arena_array(&strings, found.gl_pathc + 1, sizeof(*paths));

	for (size_t i = 0; i < found.gl_pathc; i++)
		paths[i] = arena_strdup(&strings, found.gl_pathv[i]);
	globfree(&found);
	return paths;
}

static void pack_records(const char *state_dir)
{
	for (const char *const *path = matches(kept_path(state_dir, "records/*.txt")); *path; path++) {
		const char *text = test_read(*path);
		size_t room = ZSTD_compressBound(strlen(text));
		SCOPED(freep) char *packed = xmalloc(room);
		size_t len = ZSTD_compress(packed, room, text, strlen(text), 1);
		struct error err;

		assert_ok(file_write(text_of("%s.zst", *path), packed, len, 0644, &err), &err);
		assert_int_equal(unlink(*path), 0);
	}
}

static void pack_repositories(const char *state_dir)
{
	static const char script[] = "git init -q --bare --template= \"${0%.txt}\" &&"
				     " git --git-dir=\"${0%.txt}\" fast-import --quiet <\"$0\" && rm \"$0\"";

	for (const char *const *path = matches(kept_path(state_dir, "kernels/repositories/*.txt")); *path; path++)
		kept_expect(0, test_run(NULL, WORDS("sh", "-c", script, *path)));
}

/* Returns the folder with its lab.conf and state/. */
static const char *set_up(const char *release, const char *purpose)
{
	const char *lab = test_path(text_of("%s-%s", basename(release), purpose)), *state_dir = kept_path(lab, "state");

	kept_expect(0, test_run(NULL, WORDS("cp", "-R", release, lab)));
	kept_change(state_dir, test_read(kept_path(lab, "state.sql")));
	pack_records(state_dir);
	pack_repositories(state_dir);
	return lab;
}

static void every_release_passes_its_script(void **state)
{
	for (const char *const *release = matches(RELEASES); *release; release++) {
		const char *lab = set_up(*release, "script"), *state_dir = kept_path(lab, "state");
		const char *record = kept_has(*release, "replies.json") ? NULL : "--record";
		char *before = text_of("%s", kept_fingerprint(state_dir));

		kept_expect(0, test_run(NULL, WORDS("/usr/bin/python3", kept_path(*release, "script.py"),
						    test_labfuzz_path(), lab, record)));
		if (record)
			test_fail("%s/replies.json has been written: read it, and add it", *release);

		/* Each line is a checksum, a size and a path. The script lets the queued test end. */
		const char *after = kept_fingerprint(state_dir);

		for (char *rest = before, *line; (line = strsep(&rest, "\n"));)
			if (!strstr(line, "./" DATABASE_FILE) && !strstr(line, "./inquiries/"))
				assert_contains(after, line);
	}
}

/* The first value that a query gives, where `other` is the database in other_dir. */
static const char *ask_both(const char *state_dir, const char *other_dir, const char *sql)
{
	const struct statement attach = { "ATTACH ? AS other", { sql_text(kept_path(other_dir, DATABASE_FILE)) } };
	SCOPED(freep) char *answer = NULL;
	struct error err;
	SCOPED(database_closep)
	sqlite3 *db = database_connect(kept_path(state_dir, DATABASE_FILE), SQLITE_OPEN_READWRITE, &err);

	assert_ok(db && sql_run(db, &attach, NULL, NULL, &err) &&
			  sql_run(db, &(struct statement){ .sql = sql }, sql_take_text, &answer, &err),
		  &err);
	return text_of("%s", answer);
}

/* A later step that moves or rewrites rows needs its exception here. */
static void every_table_has_rows_and_an_upgrade_keeps_them(void **state)
{
	for (const char *const *release = matches(RELEASES); *release; release++) {
		const char *old = kept_path(set_up(*release, "old"), "state"),
			   *new = kept_path(set_up(*release, "new"), "state");
		char *tables = text_of(
			"%s", kept_ask(old, "SELECT group_concat(name) FROM sqlite_master WHERE type = 'table'"));

		stored_close(stored_open(new));
		for (const char *table; (table = strsep(&tables, ","));) {
			const char *columns =
				kept_ask(old, text_of("SELECT group_concat(name) FROM pragma_table_info('%s')", table));
			const char *lost = ask_both(
				old, new,
				text_of("SELECT count(*) FROM (SELECT * FROM main.%s EXCEPT SELECT %s FROM other.%s)",
					table, columns, table));

			if (strcmp(kept_ask(old, text_of("SELECT count(*) FROM %s", table)), "0") == 0)
				test_fail("%s has no row of %s", *release, table);
			if (strcmp(lost, "0") != 0)
				test_fail("%s rows of %s in %s are lost or changed", lost, table, *release);
		}
	}
}

static void a_released_step_of_the_schema_never_changes(void **state)
{
	static const char differences[] =
		"SELECT group_concat(name) FROM (SELECT name FROM"
		" (SELECT name, sql FROM main.sqlite_master UNION ALL SELECT name, sql FROM other.sqlite_master)"
		" GROUP BY name, sql HAVING count(*) = 1)";

	for (const char *const *release = matches(RELEASES); *release; release++) {
		const char *lab = set_up(*release, "steps"), *state_dir = kept_path(lab, "state");
		long version = strtol(kept_ask(state_dir, "PRAGMA user_version"), NULL, 10);

		for (long step = 0; step < version; step++)
			kept_change(lab, schema_steps[step]);
		assert_string_equal(ask_both(state_dir, lab, differences), "");
	}
}

/* No command reads a record without a board. */
static void records_give_their_programs(void **state)
{
	struct error err;
	struct sys *sys = sys_load(NULL, NULL, ARCH_X86_64, NULL, &err);

	assert_ok(sys, &err);
	for (const char *const *release = matches(RELEASES); *release; release++) {
		for (const char *const *path = matches(kept_path(set_up(*release, "records"), "state/records/*"));
		     *path; path++) {
			SCOPED(timeline_free) struct timeline timeline = { 0 };

			assert_ok(timeline_read(*path, sys, &timeline, &err), &err);
			assert_int_not_equal(timeline.count, 0);
		}
	}
	sys_free(sys);
}

/* Nor does one open a build. That fails if its identity, under which its corpus is stored, comes out otherwise. */
static void builds_open_with_their_commits(void **state)
{
	for (const char *const *release = matches(RELEASES); *release; release++) {
		SCOPED(buf_free) struct buf problems = { 0 };
		struct config *config = config_load(kept_path(set_up(*release, "builds"), "lab.conf"), &problems);
		size_t opened = 0;
		struct error err;

		if (!config)
			test_fail("%s", buf_str(&problems));
		struct store *store = stored_open(config->state_dir);
		struct workshop *workshop = workshop_open(store, config->state_dir, false, &err);

		assert_ok(workshop, &err);
		for (size_t i = 0; i < config->nkernels; i++) {
			if (!config->kernels[i].source.git)
				continue;
			struct kernel_build *build =
				workshop_choose(workshop, &config->kernels[i], BUILD_CURRENT, &err);
			enum build_has has;

			assert_ok(build && build_has_commit(build, build->parts->title, &has, &err), &err);
			assert_int_equal(has, BUILD_HAS);
			workshop_release(workshop, build);
			opened++;
		}
		assert_int_not_equal(opened, 0);
		workshop_close(workshop);
		stored_close(store);
		config_free(config);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_release_passes_its_script),
		cmocka_unit_test(every_table_has_rows_and_an_upgrade_keeps_them),
		cmocka_unit_test(a_released_step_of_the_schema_never_changes),
		cmocka_unit_test(records_give_their_programs),
		cmocka_unit_test(builds_open_with_their_commits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
