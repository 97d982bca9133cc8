/* corpus import and corpus export, with and without a daemon. */
#include "base/file.h"
#include "daemon/fuzz/corpus_db.h"
#include "daemon/store/store.h"
#include "tests/support/background.h"
#include "tests/support/quiet_lab.h"

#include <signal.h>
#include <sqlite3.h>

#define PIPE_PROGRAM "pipe2(&(0x7f0000000000)={<r0=>0xffffffffffffffff}, 0x0)\nclose(r0)\n"

static const char *lab, *state_dir;

static int make_lab(void **state)
{
	static unsigned labs;
	SCOPED(freep) char *name = xasprintf("lab%u", labs++), *state_name = xasprintf("%s/state", name);

	lab = quiet_lab_write(name, 0);
	state_dir = test_path(state_name);
	return 0;
}

static json_t *succeeded(struct outcome outcome)
{
	if (outcome.status)
		test_fail("exit status %d: %s", outcome.status, outcome.err);
	return outcome_json(outcome);
}

static void assert_refused(struct outcome outcome, const char *cause)
{
	assert_contains(outcome.err, cause);
	assert_int_equal(outcome.status, 2);
	assert_string_equal(outcome.out, "");
}

static const char *exported(void)
{
	struct outcome outcome = run_labfuzz(NULL, "corpus", "export", "-c", lab, "-");

	assert_int_equal(outcome.status, 0);
	return outcome.out;
}

static const char *write_bytes(const char *name, const void *data, size_t len)
{
	struct error err;

	assert_ok(file_write(test_path(name), data, len, 0644, &err), &err);
	return test_path(name);
}

static void repairs_are_counted_by_reason(void **state)
{
	const char *text = "# from an old night\n\n" PIPE_PROGRAM "\ngetpid()\nno_such_call(0x1)\n\n"
			   "no_such_call()\n\ngetpid()\n\ngettid(0x1)\n";
	json_auto_t *result = succeeded(run_labfuzz(text, "corpus", "import", "-c", lab, "--json", "-"));

	assert_int_equal(number_at(result, "programs"), 5);
	assert_int_equal(json_array_size(json_at(result, "arches")), 1);
	assert_string_equal(text_at(result, "arches.0.arch"), "arm64");
	assert_int_equal(number_at(result, "arches.0.added"), 3);
	assert_int_equal(number_at(result, "arches.0.known"), 1);
	assert_int_equal(number_at(result, "arches.0.rejected"), 1);
	assert_int_equal(number_at(result, "arches.0.repairs.unknown_call"), 2);
	assert_int_equal(number_at(result, "arches.0.repairs.extra_argument"), 1);
	assert_string_equal(text_at(result, "arches.0.rejections.0.origin"), "<stdin>, from line 9");
	assert_contains(text_at(result, "arches.0.rejections.0.reason"), "no_such_call");
	assert_contains(exported(), PIPE_PROGRAM);
	assert_contains(run_labfuzz(text, "corpus", "import", "-c", lab, "-").out, "arm64: 0 added, 4 known already");
	assert_string_equal(run_labfuzz(NULL, "corpus", "export", "-c", lab, "--confirmed", "-").out, "");
}

static void every_format_comes_back_the_same(void **state)
{
	const char *programs = run_labfuzz(NULL, "prog", "gen", "--seed", "1", "--count", "40", "--arch", "arm64").out;
	static const char *const names[] = { "all.db", "all", "all.txt" };

	assert_int_equal(run_labfuzz(programs, "corpus", "import", "-c", lab, "-").status, 0);

	const char *first = exported();

	assert_int_equal(strlen(first), strlen(programs));
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		assert_int_equal(run_labfuzz(NULL, "corpus", "export", "-c", lab, test_path(names[i])).status, 0);
		assert_refused(run_labfuzz(NULL, "corpus", "export", "-c", lab, test_path(names[i])), names[i]);
		make_lab(state);
		assert_int_equal(run_labfuzz(NULL, "corpus", "import", "-c", lab, test_path(names[i])).status, 0);
		assert_string_equal(exported(), first);
	}
	assert_int_equal(run_labfuzz(NULL, "corpus", "export", "-c", lab, "--force", test_path("all.db")).status, 0);
}

static void a_file_in_a_folder_is_one_program_however_it_was_saved(void **state)
{
	test_write("seeds/dos",
		   "\xef\xbb\xbf# a pipe\r\npipe2(&(0x7f0000000000)={<r0=>0xffffffffffffffff}, 0x0)\r\n\r\nclose(r0)");
	test_write("seeds/.hidden", "getpid()\n");
	test_write("seeds/empty", "");
	test_write("seeds/inner/program", "getpid()\n");
	write_bytes("seeds/picture", "\x89PNG\0\0\0\1\2", 9);

	json_auto_t *result = succeeded(run_labfuzz(NULL, "corpus", "import", "-c", lab, "--json", test_path("seeds")));

	assert_int_equal(json_array_size(json_at(result, "skipped")), 3);
	assert_int_equal(number_at(result, "arches.0.repaired"), 0);
	assert_string_equal(exported(), PIPE_PROGRAM);
}

static void a_failed_import_changes_nothing(void **state)
{
	const char *good = test_write("good.txt", "getpid()\n");
	SCOPED(buf_free) struct buf db = { 0 };

	corpus_db_put_header(&db);
	corpus_db_put_program(&db, PIPE_PROGRAM, strlen(PIPE_PROGRAM));
	corpus_db_put_program(&db, "gettid()\n", strlen("gettid()\n"));
	assert_refused(
		run_labfuzz(NULL, "corpus", "import", "-c", lab, good, write_bytes("cut.db", db.data, db.len - 1)),
		"cut short inside record 2");
	assert_refused(
		run_labfuzz(NULL, "corpus", "import", "-c", lab, good, write_bytes("x.gz", "\x1f\x8b\x08\0\0", 5)),
		"unpack it first");
	assert_refused(run_labfuzz(NULL, "corpus", "import", "-c", lab, good, test_path("absent")), "No such file");
	assert_refused(run_labfuzz(NULL, "corpus", "import", "-c", lab, "--kernel", "kk", good), "the nearest is 'k'");
	assert_refused(run_labfuzz(NULL, "corpus", "import", "-c", lab, "--kernel", "k", "--arch", "x86_64", good),
		       "kernel k is for arm64");
	assert_refused(run_labfuzz("getpid()\n\npipe2(&(0x7f0000000000)", "corpus", "import", "-c", lab, "-"),
		       "line 3: the file is cut short");
	assert_refused(run_labfuzz("Dear all,\n", "corpus", "import", "-c", lab, "-"), "no program fits");
	assert_refused(run_labfuzz("", "corpus", "import", "-c", lab, "-"), "holds no program");
	assert_refused(run_labfuzz(NULL, "corpus", "export", "-c", lab, "--kernel", "k&arch=x", "-"),
		       "no kernel k&arch=x");
	assert_string_equal(exported(), "");
}

static void a_database_that_fails_half_way_keeps_none(void **state)
{
	SCOPED(freep) char *path = xasprintf("%s/lab.db", state_dir);
	sqlite3 *db;

	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	assert_int_equal(sqlite3_exec(db,
				      "CREATE TRIGGER full BEFORE INSERT ON imports WHEN new.program LIKE 'gettid%'"
				      " BEGIN SELECT raise(FAIL, 'no room'); END",
				      NULL, NULL, NULL),
			 SQLITE_OK);
	sqlite3_close(db);

	struct outcome outcome = run_labfuzz("getpid()\n\ngettid()\n", "corpus", "import", "-c", lab, "-");

	assert_contains(outcome.err, "no room");
	assert_int_equal(outcome.status, 3);
	assert_string_equal(exported(), "");
}

static void export_takes_the_latest_and_the_largest_corpus(void **state)
{
	static const struct {
		const char *identity, *kernel, *programs[3];
	} builds[] = {
		{ "large", "k", { "getpid()\n", "gettid()\n" } },
		{ "passed over", "k", { "getuid()\n" } },
		{ "latest", "k", { "sync()\n" } },
		{ "other", "retired", { "getgid()\n" } },
	};
	struct error err;
	struct store *store = store_open(state_dir, &err);
	uint64_t hash = 0;

	assert_ok(store, &err);
	for (size_t i = 0; i < ARRAY_LEN(builds); i++) {
		store_put_build(store, &(struct build_row){ builds[i].identity, builds[i].kernel, "arm64", "" });
		for (const char *const *program = builds[i].programs; *program; program++)
			store_put_entry(store, builds[i].identity,
					&(struct corpus_row){ ++hash, *program, .signal = "" });
	}
	assert_ok(store_close(store, &err), &err);
	assert_string_equal(exported(), "getpid()\n\ngettid()\n\nsync()\n\ngetgid()\n");
	assert_string_equal(run_labfuzz(NULL, "corpus", "export", "--state", state_dir, "--kernel", "retired", "-").out,
			    "getgid()\n");
	assert_string_equal(run_labfuzz(NULL, "corpus", "export", "-c", lab, "--arch", "x86_64", "-").out, "");
}

static bool answers(const json_t *status)
{
	return json_is_array(json_at(status, "boards"));
}

static void a_daemon_takes_an_import_larger_than_other_requests(void **state)
{
	const char *programs = run_labfuzz(NULL, "prog", "gen", "--seed", "2", "--count", "200", "--arch", "arm64").out;
	const char *path = test_write("many.txt", programs);
	struct background daemon = background_labfuzz("daemon", "-c", lab);
	SCOPED(freep) char *url_path = xasprintf("%s/api.url", state_dir);

	json_decref(background_await(&daemon, state_dir, answers));
	assert_true(strlen(programs) > 65536);

	SCOPED(freep) char *url = xstrndup(test_read(url_path), strcspn(test_read(url_path), "\n"));

	assert_refused(run_labfuzz("getpid()\n", "corpus", "import", "--url", url, "-"), "--token-file");
	assert_string_equal(exported(), "");

	json_auto_t *result = succeeded(run_labfuzz(NULL, "corpus", "import", "--state", state_dir, "--json", path));
	const char *through_daemon = exported();

	assert_int_equal(number_at(result, "arches.0.added"), 200);
	assert_int_equal(strlen(through_daemon), strlen(programs));
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
	assert_string_equal(exported(), through_daemon);
}

static void an_empty_name_does_not_stand_for_the_default(void **state)
{
	assert_refused(run_labfuzz(NULL, "corpus", "minimize", "-c", lab, "--harness="), "--harness needs a value");
	assert_refused(run_labfuzz(NULL, "corpus", "audit", "-c", lab, "--board="), "--board needs a value");
	assert_refused(run_labfuzz("getpid()\n", "corpus", "import", "-c", lab, "--kernel=", "-"),
		       "--kernel needs a value");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(repairs_are_counted_by_reason, make_lab),
		cmocka_unit_test_setup(every_format_comes_back_the_same, make_lab),
		cmocka_unit_test_setup(a_file_in_a_folder_is_one_program_however_it_was_saved, make_lab),
		cmocka_unit_test_setup(a_failed_import_changes_nothing, make_lab),
		cmocka_unit_test_setup(a_database_that_fails_half_way_keeps_none, make_lab),
		cmocka_unit_test_setup(export_takes_the_latest_and_the_largest_corpus, make_lab),
		cmocka_unit_test_setup(a_daemon_takes_an_import_larger_than_other_requests, make_lab),
		cmocka_unit_test_setup(an_empty_name_does_not_stand_for_the_default, make_lab),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
