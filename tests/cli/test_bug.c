/* The `bug` commands on a lab whose board never boots. */
#include "base/clock.h"
#include "daemon/lab.h"
#include "daemon/store/sql.h"
#include "tests/support/background.h"
#include "tests/support/quiet_lab.h"

#include <signal.h>
#include <unistd.h>

static const char *extract(const char *bundle, const char *member)
{
	struct outcome tar = test_run(NULL, (const char *const[]){ "tar", "-xzOf", bundle, member, NULL });

	assert_int_equal(tar.status, 0);
	return tar.out;
}

static bool answers(const json_t *status)
{
	return json_is_array(json_at(status, "boards"));
}

static void a_bundle_goes_through_a_link_and_leaves_it(void **state)
{
	const char *conf = quiet_lab_write("linked", 0), *target = test_write("target.tgz", ""),
		   *link = test_path("link.tgz");

	assert_int_equal(symlink(target, link), 0);
	assert_int_equal(run_labfuzz(NULL, "bug", "export", "1", link, "-c", conf).status, 0);
	assert_string_equal(extract(target, "bug-1/console.log"), "the console\n");
}

static void a_bundle_is_the_same_with_and_without_a_daemon(void **state)
{
	const char *conf = quiet_lab_write("export", 0), *stored = test_path("stored.tgz"),
		   *served = test_path("served.tgz");

	assert_int_equal(run_labfuzz(NULL, "bug", "export", "1", stored, "-c", conf).status, 0);

	struct background daemon = background_labfuzz("daemon", "-c", conf);

	json_decref(background_await(&daemon, test_path("export/state"), answers));
	assert_int_equal(run_labfuzz(NULL, "bug", "export", "1", served, "-c", conf).status, 0);
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);

	const char *mail = extract(stored, "bug-1/mail.txt");

	assert_string_equal(extract(served, "bug-1/mail.txt"), mail);
	assert_contains(mail,
			"To: x@example.org\\x0aBcc: y@example.org\nSubject: [BUG] WARNING in <b>\"x\"</b>\\x1b[2J\n");
	assert_contains(mail, "Commit:       c0ffee\nModule:       cam at decade (\"A\\x0aB\")\n");
	assert_contains(mail, "There is no reproducer yet.");
	assert_string_equal(extract(stored, "bug-1/console.log"), "the console\n");
	assert_contains(extract(stored, "bug-1/bug.json"), "\"board\": \"quiet\"");
}

static void what_cannot_be_done_is_said(void **state)
{
	static const struct {
		const char *words[3], *message;
	} cases[] = {
		{ { "repro", "1", "--json" }, "no crash of bug 1 has a record" },
		{ { "repro", "2", "--json" }, "there is no bug 2" },
		{ { "repro", "../x", "--json" }, "is not a bug's number" },
		{ { "repro", "1", "--board=quite" }, "the nearest is 'quiet'" },
		{ { "repro", "1", "--board=" }, "--board needs a value" },
		{ { "show", "1", "--c" }, "bug 1 has no C file" },
		{ { "export", "2", "-" }, "there is no bug 2" },
		{ { "set", "1", "closed" }, "'closed' is not a state" },
		{ { "set", "1", "--fix=" }, "--no-fix alone takes the fix away" },
		{ { "set", "1", "--duplicate-of=one" }, "--duplicate-of" },
		{ { "list", "open", "closed&x" }, "'closed&x' is not a bug's state; those are open, fixed" },
	};
	const char *conf = quiet_lab_write("refusals", 0);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome run =
			run_labfuzz(NULL, "bug", cases[i].words[0], cases[i].words[1], cases[i].words[2], "-c", conf);

		assert_contains(run.err, cases[i].message);
		assert_int_equal(run.status, 2);
	}
}

static const char *succeed(struct outcome run)
{
	if (run.status != 0)
		test_fail("exit status %d: %s", run.status, run.err);
	return run.out;
}

static void lead_a_life(const char *conf)
{
	assert_contains(succeed(run_labfuzz(NULL, "bug", "set", "1", "--fix", "cam: `x` \"y\" \xff", "-c", conf)),
			"State:       open; waiting for a quiet retest with the named fix, or for 'bug set 1 fixed'\n"
			"Fix:         \"cam: `x` \"y\" \\xff\"\n");
	assert_contains(succeed(run_labfuzz(NULL, "bug", "list", "fixed", "fix-pending", "-c", conf)),
			"open, fix-pending");
	succeed(run_labfuzz("One.\r\nTwo.\033[2J\r\n", "bug", "set", "1", "invalid", "--note", "-", "-c", conf));
	assert_string_equal(succeed(run_labfuzz(NULL, "bug", "list", "open", "-c", conf)),
			    "No bug is in such a state.\n");
	assert_contains(run_labfuzz(NULL, "bug", "repro", "1", "-c", conf).err, "bug 1 is marked as invalid");

	const char *shown = succeed(run_labfuzz(NULL, "bug", "show", "1", "-c", conf));

	assert_contains(shown, "State:       invalid\n");
	assert_contains(shown, "Module:      cam at decade");
	assert_contains(shown, ": Marked as invalid.\n");
	assert_contains(shown, ":\n    One.\n    Two.\\x1b[2J\n");

	json_auto_t *bug = outcome_json(run_labfuzz(NULL, "bug", "set", "1", "open", "--no-fix", "--json", "-c", conf));

	assert_string_equal(text_at(bug, "state"), "open");
	assert_true(json_is_null(json_at(bug, "fix")));
	assert_int_equal(json_array_size(json_at(bug, "history")), 6);
}

static void a_state_is_set_with_and_without_a_daemon(void **state)
{
	const char *conf = quiet_lab_write("served", 0);
	struct background daemon = background_labfuzz("daemon", "-c", conf);

	json_decref(background_await(&daemon, test_path("served/state"), answers));
	lead_a_life(conf);
	background_finish(&daemon, SIGKILL);
	assert_contains(succeed(run_labfuzz(NULL, "bug", "show", "1", "-c", conf)), "is no longer named as the fix");
	lead_a_life(quiet_lab_write("alone", 0));
}

static void commands_without_a_daemon_take_turns(void **state)
{
	const char *conf = quiet_lab_write("turns", 0);
	struct background commands[4];

	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		commands[i] = background_labfuzz("bug", "set", "1", "--note", "me too", "-c", conf);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		succeed(background_finish(&commands[i], 0));

	json_auto_t *bug = outcome_json(run_labfuzz(NULL, "bug", "show", "1", "--json", "-c", conf));

	assert_int_equal(json_array_size(json_at(bug, "history")), 1 + ARRAY_LEN(commands));
}

static void name_a_missing_record(const char *path)
{
	struct error err;
	sqlite3 *db;

	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	assert_ok(sql_script(db, "UPDATE samples SET record_file = 'records/gone'", &err), &err);
	sqlite3_close(db);
}

static void a_request_ends_with_the_cause_where_no_search_can_run(void **state)
{
	const char *conf = quiet_lab_write("held", 0);

	name_a_missing_record(test_path("held/state/lab.db"));
	assert_int_equal(run_labfuzz(NULL, "board", "hold", "quiet", "--reason", "x", "--for", "1h", "-c", conf).status,
			 0);

	struct outcome held = run_labfuzz(NULL, "bug", "repro", "1", "-c", conf);

	assert_contains(held.err, "stays queued: board quiet: it is held");
	assert_int_equal(held.status, 3);
	assert_int_equal(run_labfuzz(NULL, "board", "release", "quiet", "-c", conf).status, 0);

	struct outcome lost = run_labfuzz(NULL, "bug", "repro", "1", "-c", conf, "--json");
	json_auto_t *bug = outcome_json(lost);

	assert_int_equal(lost.status, 1);
	assert_string_equal(text_at(bug, "repro.result"), "none");
	assert_contains(text_at(bug, "repro.note"), "records/gone");
	assert_contains(run_labfuzz(NULL, "bug", "show", "1", "-c", conf).out, "Reproducer:  none\n");
}

/* As `bug set` holds it. Whenever the commands start, they must work; the pause only has them meet the holder. */
static void a_holder_that_serves_nothing_fails_no_other_command(void **state)
{
	const char *conf = quiet_lab_write("brief", 0), *program = test_write("program", "getpid()\n");
	SCOPED(buf_free) struct buf problems = { 0 };
	SCOPED(config_freep) struct config *config = config_load(conf, &problems);
	struct error err;
	struct lab *holder = lab_open_for_boards(config, &err);

	assert_ok(holder, &err);

	struct background commands[] = {
		background_labfuzz("bug", "list", "-c", conf),
		background_labfuzz("board", "list", "-c", conf),
		background_labfuzz("kernel", "list", "-c", conf),
		background_labfuzz("corpus", "import", program, "-c", conf),
	};

	clock_sleep_ms(500);
	assert_ok(lab_close(holder, &err), &err);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		succeed(background_finish(&commands[i], 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bundle_goes_through_a_link_and_leaves_it),
		cmocka_unit_test(a_bundle_is_the_same_with_and_without_a_daemon),
		cmocka_unit_test(a_state_is_set_with_and_without_a_daemon),
		cmocka_unit_test(commands_without_a_daemon_take_turns),
		cmocka_unit_test(what_cannot_be_done_is_said),
		cmocka_unit_test(a_request_ends_with_the_cause_where_no_search_can_run),
		cmocka_unit_test(a_holder_that_serves_nothing_fails_no_other_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
