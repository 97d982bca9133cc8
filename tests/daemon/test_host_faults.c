/* What the lab host can do to a lab. Its disks are small tmpfs mounts, in a mount namespace of this program's own. */
#include "base/clock.h"
#include "base/file.h"
#include "daemon/lab.h"
#include "tests/daemon/toy_lab.h"
#include "tests/support/api.h"
#include "tests/support/kept.h"
#include "tests/support/stored.h"
#include "tests/support/stored_run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mount.h>
#include <time.h>

#define MEGABYTE (1 << 20)
#define NIGHT "@a\n[campaign night]\nkernels = k\nboards = a\n"

static atomic_llong clock_error_seconds;

/* In place of libc's, for the lab that runs in this process. */
time_t time(time_t *timer)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	now.tv_sec += clock_error_seconds;
	if (timer)
		*timer = now.tv_sec;
	return now.tv_sec;
}

static void add_crashes(const char *state_dir)
{
	struct store *store = stored_open(state_dir);

	for (int number = 1; number <= 3; number++)
		kept_crash(store, state_dir, 1, number);
	stored_close(store);
}

static void mount_disk(const char *dir, const char *options)
{
	struct error err;

	assert_ok(file_make_dirs(dir, 0700, &err), &err);
	if (mount("tmpfs", dir, "tmpfs", 0, options) != 0)
		test_fail("cannot mount a tmpfs: %m");
}

static struct mock_lab lab_on_disk(const char *name, const char *options, const char *sections)
{
	struct mock_lab lab = empty_lab_new(name);

	mount_disk(lab.state_dir, options);
	add_crashes(lab.state_dir);
	mock_lab_write(&lab, sections);
	return lab;
}

/* Takes all the room at once. */
static void fill(const char *dir)
{
	SCOPED(closep) int fd = open(kept_path(dir, "ballast"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	static const char block[4096];

	while (write(fd, block, sizeof(block)) > 0)
		;
	assert_int_equal(errno, ENOSPC);
}

static void make_room(const char *dir)
{
	assert_int_equal(unlink(kept_path(dir, "ballast")), 0);
}

static void expect_nothing_lost(const struct mock_lab *lab)
{
	json_auto_t *bug = outcome_json(kept_expect(0, mock_lab_run(lab, NULL, "bug", "show", "1", "--json")));

	assert_int_equal(json_array_size(json_at(bug, "samples")), 3);
	kept_expect(0, mock_lab_run(lab, NULL, "db", "verify"));
}

static void finish_with(struct mock_lab *lab)
{
	mock_lab_stop(lab);
	expect_nothing_lost(lab);
	assert_int_equal(umount2(lab->state_dir, MNT_DETACH), 0);
}

static void a_nearly_full_disk_pauses_the_lab_until_there_is_room(void **state)
{
	struct mock_lab lab = lab_on_disk("nearly", "size=32m", "disk.min-free = 8M\n" NIGHT);

	mock_lab_start(&lab);
	api_meet(lab.state_dir);
	kept_expect(0, mock_lab_run(&lab, NULL, "campaign", "start", "night"));
	mock_lab_expect(&lab, "boards.0.campaign", "1");
	kept_file(lab.state_dir, "ballast", 25 * MEGABYTE, 0);
	mock_lab_expect(&lab, "campaigns.0.waiting_for", "\"room on the disk\"");
	mock_lab_expect(&lab, "boards.0.state", "\"idle\"");
	await_text(lab.daemon.err_path, "the lab is paused: the disk of");
	assert_contains(mock_lab_run(&lab, NULL, "status").out, "the lab goes on by itself at 10 MB");
	assert_int_equal(api_get("overview"), 200);
	assert_string_equal(text_at(api.json, "paused.reason"), "disk");
	assert_contains(text_at(api.json, "paused.message"), "is nearly full");
	assert_int_equal(api_request("GET", "/metrics", API_HOST, ""), 200);
	assert_contains(api.body, "\nlabfuzz_paused 1\n");

	make_room(lab.state_dir);
	mock_lab_expect(&lab, "paused", "null");
	mock_lab_expect(&lab, "boards.0.campaign", "1");
	assert_int_equal(api_get("status"), 200);
	api_assert_documented();
	finish_with(&lab);
}

/* The log is emptied first, so that not even one row finds room in it. */
static void a_run_outlasts_a_disk_that_is_quite_full(void **state)
{
	struct mock_lab lab = lab_on_disk("quite", "size=16m", NIGHT "[campaign late]\nkernels = k\nboards = a\n");

	mock_lab_start(&lab);
	kept_expect(0, mock_lab_run(&lab, NULL, "campaign", "start", "night"));
	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");
	kept_change(lab.state_dir, "PRAGMA wal_checkpoint(TRUNCATE)");
	fill(lab.state_dir);
	mock_lab_expect(&lab, "campaigns.0.waiting_for", "\"room on the disk\"");
	assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "bug", "set", "1", "--note", "no room")).err,
			"disk is full");
	assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "campaign", "start", "late")).err, "was not started");
	kept_expect(3, mock_lab_run(&lab, NULL, "token", "create", "ci"));
	kept_expect(0, mock_lab_run(&lab, NULL, "token", "list"));
	mock_lab_expect(&lab, "boards.0.state", "\"idle\"");

	make_room(lab.state_dir);
	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");
	mock_lab_expect(&lab, "campaigns.0.restarts", "0");
	kept_expect(0, mock_lab_run(&lab, NULL, "bug", "set", "1", "--note", "room again"));
	kept_expect(0, mock_lab_run(&lab, NULL, "token", "create", "ci"));
	finish_with(&lab);
}

static void builds_and_new_runs_wait_for_inodes_too(void **state)
{
	struct mock_lab lab = lab_on_disk("inodes", "nr_inodes=90",
					  toy_printf(NIGHT "[kernel toy]\narch = x86_64\ngit = %s", toy_path("linux")));

	mock_lab_start(&lab);
	await_text(lab.daemon.err_path, "inodes are free");
	kept_expect(0, mock_lab_run(&lab, NULL, "campaign", "start", "night"));
	mock_lab_expect(&lab, "campaigns.0.phase", "\"queued\"");

	struct background build = mock_lab_background(&lab, "kernel", "build", "toy");

	await_text(lab.daemon.err_path, "kernel toy: the build waits for room on the disk");
	assert_false(kept_has(lab.state_dir, "kernels"));
	assert_string_equal(mock_lab_moves(&lab, "a"), "");
	assert_int_equal(mount(NULL, lab.state_dir, NULL, MS_REMOUNT, "nr_inodes=10000"), 0);
	kept_expect(0, background_finish(&build, 0));
	mock_lab_expect(&lab, "boards.0.campaign", "1");
	finish_with(&lab);
}

static void a_full_disk_stops_a_start_and_a_backup_cleanly(void **state)
{
	struct mock_lab lab = lab_on_disk("start", "size=4m", "");
	const char *small = test_path("small");

	mount_disk(small, "size=64k");
	assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "db", "backup", kept_path(small, "b"))).err,
			"disk is full");
	assert_string_equal(test_run(NULL, (const char *const[]){ "ls", "-A", small, NULL }).out, "");
	assert_int_equal(umount(small), 0);

	kept_change(lab.state_dir, "PRAGMA wal_checkpoint(TRUNCATE)");
	fill(lab.state_dir);
	assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "daemon")).err, "No space left on device");
	expect_nothing_lost(&lab);
	kept_expect(0, mock_lab_run(&lab, NULL, "db", "backup", test_path("elsewhere")));
	make_room(lab.state_dir);
	mock_lab_start(&lab);
	finish_with(&lab);
}

static void a_read_only_directory_can_be_read_and_saved(void **state)
{
	for (int was_killed = 0; was_killed < 2; was_killed++) {
		struct mock_lab lab = lab_on_disk(toy_printf("read?only%d", was_killed), "size=16m", "");
		const char *backup = test_path(toy_printf("rescued%d", was_killed));

		mock_lab_start(&lab);
		kept_expect(0, mock_lab_run(&lab, NULL, "bug", "set", "1", "--note", "the last word"));
		background_finish(&lab.daemon, was_killed ? SIGKILL : SIGTERM);
		assert_int_equal(mount(NULL, lab.state_dir, NULL, MS_REMOUNT | MS_RDONLY, NULL), 0);
		assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "daemon")).err,
				toy_printf("%s: Read-only file system", lab.state_dir));
		expect_nothing_lost(&lab);
		kept_expect(0, mock_lab_run(&lab, NULL, "db", "backup", backup));
		assert_contains(run_labfuzz(NULL, "bug", "show", "1", "--state", backup).out, "the last word");
		assert_int_equal(umount(lab.state_dir), 0);
	}
}

static void a_database_that_cannot_be_opened_is_left_as_it_is(void **state)
{
	static const struct {
		off_t size;
		const char *error;
	} cases[] = {
		{ 0, "lab.db is missing or empty, but records/ beside it holds crashes" },
		{ 8192, "lab.db: database disk image is malformed; check it with 'labfuzz db verify'" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct mock_lab lab = empty_lab_new(toy_printf("cut%zu", i));

		add_crashes(lab.state_dir);
		assert_int_equal(truncate(kept_path(lab.state_dir, DATABASE_FILE), cases[i].size), 0);

		const char *before = kept_fingerprint(lab.state_dir);

		assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "daemon")).err, cases[i].error);
		assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "bug", "list")).err, cases[i].error);
		assert_string_equal(kept_fingerprint(lab.state_dir), before);
	}
}

static void damage_that_a_start_does_not_meet_pauses_the_lab(void **state)
{
	struct mock_lab lab = empty_lab_new("deep");

	add_crashes(lab.state_dir);
	mock_lab_write(&lab, NIGHT);
	kept_file(lab.state_dir, "campaigns/1-boot-k.log", 1, 400);

	const char *offset = kept_ask(
		lab.state_dir,
		"SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = 'corpus'");

	kept_damage(kept_path(lab.state_dir, DATABASE_FILE), strtol(offset, NULL, 10), 8);
	mock_lab_start(&lab);
	mock_lab_expect(&lab, "paused.reason", "\"database\"");
	assert_contains(mock_lab_run(&lab, NULL, "status").out, "lab.db is damaged");
	assert_contains(kept_expect(3, mock_lab_run(&lab, NULL, "campaign", "run", "night")).err, "lab.db is damaged");
	kept_expect(0, mock_lab_run(&lab, NULL, "bug", "export", "1", test_path("saved.tar.gz")));
	assert_contains(mock_lab_stop(&lab), "restore a backup");
	kept_expect(3, mock_lab_run(&lab, NULL, "campaign", "run", "night"));
	assert_true(kept_has(lab.state_dir, "campaigns/1-boot-k.log"));
	kept_expect(1, mock_lab_run(&lab, NULL, "db", "verify"));
}

static int saved_stderr = -1;

static int restore_stderr_and_clock(void **state)
{
	clock_error_seconds = 0;
	return dup2(saved_stderr, STDERR_FILENO) < 0;
}

static void a_clock_that_jumps_ages_nothing(void **state)
{
	struct mock_lab mock = empty_lab_new("clock");
	const char *log = test_write("clock.log", "");
	SCOPED(closep) int log_fd = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
	SCOPED(buf_free) struct buf problems = { 0 };
	struct error err;

	mock_lab_write(&mock, "logs.max-size = 1M");
	kept_file(mock.state_dir, "campaigns/1-boot-k.log", 1, 91);
	kept_file(mock.state_dir, "campaigns/2-boot-k.log", 1, 1);

	SCOPED(config_freep) struct config *config = config_load(mock.conf, &problems);

	assert_non_null(config);
	saved_stderr = dup(STDERR_FILENO);
	dup2(log_fd, STDERR_FILENO);

	struct lab *lab = lab_open(config, &err);

	assert_ok(lab, &err);
	await_text(log, "removed old logs: 1, with 0.0 MB");
	clock_error_seconds = 3650LL * DAY_SECONDS;
	await_text(log, "the clock has jumped ahead by 3650d");

	/* The size still counts, which shows when retention has run again. */
	kept_file(mock.state_dir, "campaigns/3-boot-k.log", 2 * MEGABYTE, 4000);
	lab_reload(lab);
	await_text(log, "with 2.0 MB");
	assert_true(kept_has(mock.state_dir, "campaigns/2-boot-k.log"));
	clock_error_seconds = 0;
	await_text(log, "the clock has jumped back by 3650d");
	assert_ok(lab_close(lab, &err), &err);
}

static struct background start_with_descriptors(const struct mock_lab *lab, int limit, const char *words)
{
	const char *script = toy_printf("ulimit -n %d && exec \"$0\" %s -c \"$1\"", limit, words);

	return background_start((const char *const[]){ "sh", "-c", script, test_labfuzz_path(), lab->conf, NULL });
}

static bool comes_up(struct background *daemon)
{
	while (!strstr(test_read(daemon->err_path), "dashboard: "))
		if (process_wait(daemon->process, 20, NULL))
			return false;
	return true;
}

static void too_few_descriptors_are_named_as_the_cause(void **state)
{
	struct mock_lab lab = empty_lab_new("descriptors");
	const char *backup = test_path("descriptors/backup");
	bool daemon_runs = false, backup_runs = false;

	add_crashes(lab.state_dir);
	mock_lab_write(&lab, "");
	for (int limit = 4; !daemon_runs; limit++) {
		struct background daemon = start_with_descriptors(&lab, limit, "daemon");

		daemon_runs = comes_up(&daemon);
		struct outcome run = background_finish(&daemon, daemon_runs ? SIGTERM : 0);

		assert_in_range(limit, 4 + daemon_runs, 64);
		if (!daemon_runs)
			assert_contains(kept_expect(3, run).err, "Too many open files");
	}
	for (int limit = 4; !backup_runs; limit++) {
		struct background copying = start_with_descriptors(&lab, limit, "db backup \"${1%/*}/backup\"");
		struct outcome run = background_finish(&copying, 0);

		backup_runs = run.status == 0;
		assert_in_range(limit, 4 + backup_runs, 64);
		assert_int_equal(kept_has(backup, "."), backup_runs);
		if (!backup_runs)
			assert_contains(kept_expect(3, run).err, "Too many open files");
	}
	assert_string_equal(kept_fingerprint(kept_path(backup, "records")),
			    kept_fingerprint(kept_path(lab.state_dir, "records")));
	expect_nothing_lost(&lab);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_nearly_full_disk_pauses_the_lab_until_there_is_room),
		cmocka_unit_test(a_run_outlasts_a_disk_that_is_quite_full),
		toy_test(builds_and_new_runs_wait_for_inodes_too),
		cmocka_unit_test(a_full_disk_stops_a_start_and_a_backup_cleanly),
		cmocka_unit_test(a_read_only_directory_can_be_read_and_saved),
		cmocka_unit_test(a_database_that_cannot_be_opened_is_left_as_it_is),
		cmocka_unit_test(damage_that_a_start_does_not_meet_pauses_the_lab),
		cmocka_unit_test_teardown(a_clock_that_jumps_ages_nothing, restore_stderr_and_clock),
		cmocka_unit_test(too_few_descriptors_are_named_as_the_cause),
	};

	if (argc > 1)
		return cmocka_run_group_tests(tests, NULL, NULL);
	execlp("unshare", "unshare", "--map-root-user", "--mount", argv[0], "--inside", NULL);
	return 1;
}
