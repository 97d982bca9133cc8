/* db backup, the restore that docs/data.md describes, and db verify. */
#include "daemon/data/pin.h"
#include "daemon/kernels/tool.h"
#include "tests/daemon/toy_lab.h"
#include "tests/support/kept.h"
#include "tests/support/stored.h"
#include "tests/support/stored_run.h"

#include <signal.h>
#include <sys/stat.h>

#define RECORD "records/bug1-crash2.txt.zst"
#define verify(dir) run_labfuzz(NULL, "db", "verify", "--state", dir)
#define back_up(dir, ...) run_labfuzz(NULL, "db", "backup", "--state", dir, __VA_ARGS__)

static struct mock_lab lab_with_crashes(const char *name)
{
	struct mock_lab lab = empty_lab_new(name);
	struct store *store = stored_open(lab.state_dir);

	for (int number = 1; number <= 3; number++)
		kept_crash(store, lab.state_dir, 1, number);
	stored_close(store);
	return lab;
}

static void restore(const char *backup, const char *state_dir)
{
	static const char script[] = "rm -rf \"$1.old\" && mv \"$1\" \"$1.old\" && cp -a \"$0\" \"$1\"";

	kept_expect(0, test_run(NULL, (const char *const[]){ "sh", "-c", script, backup, state_dir, NULL }));
}

static const char *everything_in(const struct mock_lab *lab)
{
	return toy_printf("%s%s%s", kept_expect(0, mock_lab_run(lab, NULL, "bug", "show", "1", "--json")).out,
			  kept_expect(0, mock_lab_run(lab, NULL, "token", "list", "--json")).out,
			  kept_ask(lab->state_dir, "SELECT group_concat(board || reason) FROM holds"));
}

static void a_running_lab_is_backed_up_and_restored(void **state)
{
	struct mock_lab lab = lab_with_crashes("it's 100%?");
	const char *backup = test_path("my backup/"), *key = kept_path(lab.state_dir, "keys/lab");
	struct stat info;

	mock_lab_start(&lab);
	kept_expect(0, mock_lab_run(&lab, NULL, "token", "create", "ci", "--role", "viewer"));
	kept_expect(0, mock_lab_run(&lab, NULL, "board", "hold", "quiet", "--reason", "mine", "--for", "1d"));
	kept_expect(0, mock_lab_run(&lab, NULL, "bug", "set", "1", "--note", "before"));

	const char *before = everything_in(&lab), *key_before = test_read(key);
	json_auto_t *result = outcome_json(kept_expect(0, mock_lab_run(&lab, NULL, "db", "backup", backup, "--json")));

	assert_true(json_is_true(json_at(result, "ok")));
	assert_int_equal(number_at(result, "files"), 4);
	assert_true(kept_has(backup, "boards/quiet/host-key") && !kept_has(backup, "api.token"));
	assert_false(kept_has(backup, "lab.db-wal"));
	assert_true(stat(backup, &info) == 0 && (info.st_mode & ACCESSPERMS) == 0700);
	kept_expect(0, mock_lab_run(&lab, NULL, "db", "verify"));
	kept_expect(0, mock_lab_run(&lab, NULL, "bug", "set", "1", "invalid"));
	background_finish(&lab.daemon, SIGKILL);
	kept_expect(0, verify(lab.state_dir));

	restore(backup, lab.state_dir);
	assert_contains(kept_expect(0, verify(lab.state_dir)).out, "is whole");
	mock_lab_start(&lab);
	assert_string_equal(everything_in(&lab), before);
	assert_string_equal(test_read(key), key_before);
	assert_true(stat(key, &info) == 0 && (info.st_mode & ACCESSPERMS) == 0600);
	kept_expect(0, mock_lab_run(&lab, NULL, "bug", "export", "1", test_path("bundle.tar.gz")));
	mock_lab_stop(&lab);
}

/* From its ninth crash on, each of a bug's crashes removes the record of an earlier one. */
static void backups_are_whole_while_samples_come_and_go(void **state)
{
	struct mock_lab lab = empty_lab_new("busy");
	struct store *store = stored_open(lab.state_dir);
	uint64_t crashes = 0;

	while (crashes < 9)
		kept_crash(store, lab.state_dir, 1, ++crashes);
	for (int round = 0; round < 10; round++) {
		const char *backup = test_path(toy_printf("busy-%d", round));
		uint64_t stored_before = crashes;
		struct background copying = mock_lab_background(&lab, "db", "backup", backup);

		do
			kept_crash(store, lab.state_dir, 1, ++crashes);
		while (!process_wait(copying.process, 0, NULL));
		kept_expect(0, background_finish(&copying, 0));
		assert_in_range(strtoull(kept_ask(backup, "SELECT crashes FROM bugs"), NULL, 10), stored_before,
				crashes);
		assert_string_equal(kept_ask(backup, "SELECT count(record_file) FROM samples"), "8");
	}
	stored_close(store);
}

static void a_pin_keeps_the_files_of_rows_that_go(void **state)
{
	const char *dir = empty_lab_new("pinned").state_dir;
	struct store *store = stored_open(dir);
	struct error err;

	for (int number = 1; number <= 8; number++)
		kept_crash(store, dir, 1, number);
	int pin = data_pin(dir, &err);

	assert_ok(pin >= 0, &err);
	kept_crash(store, dir, 1, 9);
	close(pin);
	kept_crash(store, dir, 1, 10);
	assert_true(kept_has(dir, "records/bug1-crash4.txt.zst"));
	assert_false(kept_has(dir, "records/bug1-crash5.txt.zst"));
	stored_close(store);
}

static void builds_and_their_commits_are_restored(void **state)
{
	const char *state_dir = toy_path("state");

	test_write(toy("fix.patch"), TOY_PATCH("fix.c", "int fixed;"));
	toy_conf(TOY_KERNEL "patches = fix.patch\n" TOY_MODULE);
	json_auto_t *built = toy_build(0, "k");

	kept_expect(0, back_up(state_dir, toy_path("whole")));
	kept_expect(0, back_up(state_dir, toy_path("small"), "--no-builds"));
	assert_false(toy_has("whole/kernels/work") || toy_has("small/kernels/products") ||
		     toy_has("small/kernels/repositories"));
	assert_string_equal(kept_fingerprint(toy_path("whole/kernels/repositories")),
			    kept_fingerprint(toy_path("state/kernels/repositories")));

	restore(toy_path("whole"), state_dir);
	json_auto_t *reused = toy_build(0, "k");

	assert_int_equal(number_at(reused, "id"), number_at(built, "id"));
	assert_string_equal(toy_log(reused), test_read(toy_path("state.old/kernels/logs/1.log")));
	repository_commit(toy("driver"), "probe.c", "int probe = API + 1;\n", "More");
	json_auto_t *next = toy_build(0, "k");

	assert_int_equal(number_at(next, "id"), 2);

	const char *module = toy_printf("kernels/%s/modules/probe.ko", text_at(next, "parts.1.product"));

	assert_int_equal(unlink(kept_path(state_dir, module)), 0);
	assert_contains(kept_expect(1, verify(state_dir)).out, toy_printf("%s, of build 2: it is missing", module));

	const char *repository = toy_printf("kernels/%s", text_at(next, "parts.1.repository"));

	kept_expect(0, test_run(NULL, WORDS("find", kept_path(state_dir, toy_printf("%s/objects", repository)), "-type",
					    "f", "-delete")));
	assert_contains(kept_expect(1, verify(state_dir)).out,
			toy_printf("%s, of build 1: it holds no commits", repository));
	/* Not even root can read a link to itself. */
	assert_int_equal(symlink("loop", kept_path(state_dir, toy_printf("%s/objects/loop", repository))), 0);
	assert_contains(kept_expect(3, verify(state_dir)).err, "objects/loop: Too many levels of symbolic links");

	restore(toy_path("small"), state_dir);
	assert_string_equal(kept_ask(state_dir, "SELECT state FROM kernel_builds"), "pruned");
	json_decref(toy_build(0, "k"));
	kept_expect(0, verify(state_dir));
}

static void the_source_of_a_prebuilt_kernel_is_not_the_labs_to_keep(void **state)
{
	toy_conf(TOY_KERNEL);
	json_auto_t *built = toy_build(0, "k");

	toy_conf(toy_printf("[kernel given]\narch = x86_64\nimage = state/kernels/%s/image\nsource = linux\n",
			    text_at(built, "parts.0.product")));
	json_auto_t *given = toy_build(0, "given");

	assert_string_equal(text_at(given, "parts.0.title"), "The kernel");
	kept_expect(0, verify(toy_path("state")));
	kept_expect(0, back_up(toy_path("state"), toy_path("backup")));
}

static void each_kind_of_damage_is_found(void **state)
{
	static const struct {
		const char *script, *sql, *path, *problem;
	} cases[] = {
		{ "rm " RECORD, .path = RECORD, .problem = "it is missing" },
		{ "truncate -s 0 " RECORD, .path = RECORD, .problem = "it is empty" },
		{ "truncate -s -1 " RECORD, .path = RECORD, .problem = "it does not unpack" },
		{ "LC_ALL=C sed -i s/getpid/getuid/ " RECORD, .path = RECORD, .problem = "it does not unpack" },
		{ "rm " RECORD "; mkdir " RECORD, .path = RECORD, .problem = "it is not a file" },
		{ "sed -i s/=y/=n/ configs/*", .path = "configs/", .problem = "it does not match its checksum" },
		{ "truncate -s 8192 lab.db", .path = "lab.db", .problem = "malformed" },
		{ "truncate -s 0 lab.db", .path = "lab.db", .problem = "missing or empty" },
		{ "rm lab.db", .path = "lab.db", .problem = "missing or empty" },
		{ "seq 1000 >lab.db", .path = "lab.db", .problem = "file is not a database" },
		{ .sql = "DROP TABLE holds", .path = "lab.db", .problem = "the table holds is missing" },
		{ .sql = "DELETE FROM bug_events; DELETE FROM bug_boards; DELETE FROM bug_builds; DELETE FROM bugs",
		  .path = "lab.db",
		  .problem = "samples has 3 rows whose row of bugs is missing" },
		{ .sql = "UPDATE samples SET details = '{' WHERE number = 2",
		  .path = "lab.db",
		  .problem = "the details of crash 2 of bug 1 is not JSON" },
		{ .sql = "UPDATE hub SET settings = '{'",
		  .path = "lab.db",
		  .problem = "the settings of the hub is not JSON" },
		{ .sql = "UPDATE samples SET record_file = '../lab.conf' WHERE number = 2",
		  .path = "../lab.conf",
		  .problem = "outside the state directory" },
		{ .sql = "INSERT INTO inquiries VALUES (7, 1, '{\"kind\": \"test\", \"state\": \"queued\"}')",
		  .path = "inquiries/7",
		  .problem = "it is missing" },
		{ "mkdir -p inquiries/7 && echo diff | tee inquiries/7/patch-1 >inquiries/7/patch-3",
		  "INSERT INTO inquiries VALUES (7, 1, '{\"kind\": \"test\", \"state\": \"running\","
		  " \"request\": {\"patches\": 3}}')",
		  .path = "inquiries/7/patch-2", .problem = "it is missing" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *dir = lab_with_crashes(toy_printf("damaged%zu", i)).state_dir;

		if (cases[i].sql)
			kept_change(dir, cases[i].sql);
		if (cases[i].script)
			kept_expect(0, test_run(NULL, (const char *const[]){ "env", "-C", dir, "sh", "-c",
									     cases[i].script, NULL }));
		const char *before = kept_fingerprint(dir);
		json_auto_t *result =
			outcome_json(kept_expect(1, run_labfuzz(NULL, "db", "verify", "--json", "--state", dir)));

		assert_true(json_is_false(json_at(result, "ok")));
		assert_int_equal(json_array_size(json_at(result, "findings")), 1);
		assert_contains(text_at(result, "findings.0.path"), cases[i].path);
		assert_contains(text_at(result, "findings.0.problem"), cases[i].problem);
		assert_string_equal(kept_fingerprint(dir), before);
	}
}

static void a_backup_saves_what_is_left_and_says_what_is_not(void **state)
{
	const char *dir = lab_with_crashes("holed").state_dir, *backup = test_path("holed/backup");

	assert_int_equal(unlink(kept_path(dir, RECORD)), 0);
	assert_contains(kept_expect(1, back_up(dir, backup)).out, RECORD ", of bug 1: it is missing");
	assert_true(kept_has(backup, "records/bug1-crash3.txt.zst"));
}

static void a_database_that_cannot_be_copied_is_named(void **state)
{
	const char *dir = lab_with_crashes("torn").state_dir, *backup = test_path("torn/backup");

	kept_change(dir,
		    "PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage ="
		    " (SELECT max(rootpage) FROM sqlite_master WHERE type = 'index') WHERE name = 'kernel_builds'");
	assert_contains(kept_expect(3, back_up(dir, backup)).err,
			toy_printf("no backup was made, as %s/lab.db is damaged", dir));
	assert_int_not_equal(access(backup, F_OK), 0);
}

static void a_link_out_of_the_lab_is_followed_only_to_its_owners_files(void **state)
{
	const char *dir = lab_with_crashes("linked").state_dir, *outside = test_path("linked/record");
	const char *record = kept_path(dir, RECORD), *backup = test_path("linked/second");

	assert_int_equal(rename(record, outside), 0);
	assert_int_equal(symlink(outside, record), 0);
	kept_expect(0, back_up(dir, test_path("linked/first")));

	/* Only root can give a file away, and for anybody else one of root's will do. */
	if (geteuid() == 0)
		assert_int_equal(chown(outside, 1, 1), 0);
	else
		assert_true(unlink(record) == 0 && symlink("/etc/passwd", record) == 0);
	assert_contains(kept_expect(3, back_up(dir, backup)).err, "has another owner");
	assert_int_not_equal(access(backup, F_OK), 0);
}

static void mistakes_are_refused_and_change_nothing(void **state)
{
	const char *dir = lab_with_crashes("wrong").state_dir, *unused = empty_lab_new("unused").state_dir;
	const char *before = kept_fingerprint(test_path("wrong"));

	assert_contains(kept_expect(2, back_up(dir, test_path("wrong/lab.conf"))).err, "exists already");
	assert_contains(kept_expect(2, back_up(dir, dir)).err, "exists already");
	assert_contains(kept_expect(2, back_up(dir, test_path("wrong/state/records/../b"))).err,
			"inside the state directory");
	assert_contains(kept_expect(2, back_up(dir, test_path("wrong/no/b"))).err, "wrong/no: No such file");
	assert_contains(kept_expect(2, back_up(unused, test_path("wrong/b"))).err, "lab.db: No such file");
	assert_contains(kept_expect(2, verify(unused)).err, "lab.db: No such file");
	assert_string_equal(kept_fingerprint(test_path("wrong")), before);
	assert_false(kept_has(unused, "lab.db"));
	assert_contains(kept_expect(2, verify(test_path("wrong/lab.conf"))).err, "Not a directory");
	kept_file(unused, "lab.db", 0, 0);
	assert_contains(kept_expect(2, verify(unused)).err, "lab.db is empty");
	assert_contains(run_labfuzz(NULL, "bug", "list", "--state", unused).err, "restore a backup");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_running_lab_is_backed_up_and_restored),
		cmocka_unit_test(backups_are_whole_while_samples_come_and_go),
		cmocka_unit_test(a_pin_keeps_the_files_of_rows_that_go),
		toy_test(builds_and_their_commits_are_restored),
		toy_test(the_source_of_a_prebuilt_kernel_is_not_the_labs_to_keep),
		cmocka_unit_test(each_kind_of_damage_is_found),
		cmocka_unit_test(a_backup_saves_what_is_left_and_says_what_is_not),
		cmocka_unit_test(a_database_that_cannot_be_copied_is_named),
		cmocka_unit_test(a_link_out_of_the_lab_is_followed_only_to_its_owners_files),
		cmocka_unit_test(mistakes_are_refused_and_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
