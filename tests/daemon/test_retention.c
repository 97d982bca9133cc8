/* What gives way to the limits of [lab], and what never does. */
#include "base/clock.h"
#include "base/file.h"
#include "board-agents/harness/inbox.h"
#include "console/logdir.h"
#include "daemon/data/calendar.h"
#include "daemon/data/pin.h"
#include "daemon/data/retention.h"
#include "tests/daemon/toy_lab.h"
#include "tests/support/kept.h"
#include "tests/support/stored.h"
#include "tests/support/stored_run.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define KB 1024
#define SAMPLES_OF(bug) \
	kept_ask(dir, \
		 "SELECT group_concat(number, ' ') FROM (SELECT number FROM samples WHERE bug = " #bug " ORDER BY 1)")
#define BUILT \
	kept_ask(dir, \
		 "SELECT group_concat(id, ' ') FROM (SELECT id FROM kernel_builds WHERE state = 'built' ORDER BY 1)")

static struct config *config;
static const char *dir;
static struct store *store;
static struct workshop *workshop;

static void configure(const char *text)
{
	SCOPED(buf_free) struct buf problems = { 0 };

	config_free(config);
	config = config_load(toy_conf(text), &problems);
	if (!config)
		test_fail("%s", buf_str(&problems));
}

static int open_lab(void **state)
{
	struct error err;

	toy_setup(state);
	dir = toy_path("state");
	assert_ok(file_make_dirs(dir, 0700, &err), &err);
	store = stored_open(dir);
	assert_ok(workshop = workshop_open(store, dir, true, &err), &err);
	configure("");
	return 0;
}

static int close_lab(void **state)
{
	workshop_close(workshop);
	stored_close(store);
	return 0;
}

#define lab_test(function) cmocka_unit_test_setup_teardown(function, open_lab, close_lab)

/* Whatever goes, what is left must be whole. */
static void retain_in(unsigned days)
{
	retention_run(&(struct retention){ dir, config, store, workshop, clock_date() + (int64_t)days * DAY_SECONDS });
	kept_expect(0, toy_run("db", "verify"));
}

struct file_case {
	const char *name;
	size_t bytes;
	unsigned age_days;
	bool goes;
};

static void write_files(const struct file_case *files, size_t count)
{
	for (size_t i = 0; i < count; i++)
		kept_file(dir, files[i].name, files[i].bytes, files[i].age_days);
}

static void expect_files(const struct file_case *files, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (kept_has(dir, files[i].name) == files[i].goes)
			test_fail("%s is %s", files[i].name, files[i].goes ? "still there" : "gone");
}

static void old_logs_go_unless_they_are_written_to(void **state)
{
	static const struct file_case files[] = {
		{ "boards/a/console.log", 1, 400, false },     { "boards/a/console.log.1.zst", 1, 89, false },
		{ "boards/a/console.log.2.zst", 1, 91, true }, { "boards/a/host-key", 1, 400, false },
		{ "campaigns/1-boot-k.log", 1, 91, true },     { "campaigns/2-boot-k.log", 1, 1, false },
		{ "campaigns/notes.txt", 1, 400, false },      { "harnesses/h/a/log", 1, 400, false },
		{ "harnesses/h/a/log.old", 1, 91, true },      { "harnesses/h/a/files/log.old", 1, 400, false },
	};

	write_files(files, ARRAY_LEN(files));
	retention_run(&(struct retention){ dir, config, store, workshop, .date = 0 });
	assert_true(kept_has(dir, "campaigns/1-boot-k.log"));
	retain_in(0);
	expect_files(files, ARRAY_LEN(files));
}

static void retention_knows_the_logs_by_the_names_that_their_writers_give(void **state)
{
	const char *board = kept_path(dir, "boards/a"), *harness = kept_path(dir, "harnesses/h/a");
	const char *const list[] = { "find", board, harness, "-type", "f", "-printf", "%f ", NULL };
	const char *line = toy_printf("%*s", INBOX_MAX_LOG_BYTES, "");
	struct error err;
	struct console_logdir *console =
		file_make_dirs(board, 0700, &err) ? console_logdir_open(board, 4 * KB, &err) : NULL;

	assert_ok(console && console_logdir_append(console, line, KB + 1, &err), &err);
	console_logdir_close(console);
	assert_ok(inbox_log(harness, line, &err) && inbox_log(harness, "more", &err), &err);
	assert_string_not_equal(test_run(NULL, list).out, "console.log log ");
	retain_in(91);
	assert_string_equal(test_run(NULL, list).out, "console.log log ");
}

static void the_oldest_logs_go_until_the_rest_fit(void **state)
{
	static const struct file_case files[] = {
		{ "boards/a/console.log", 300 * KB, 9, false },
		{ "boards/a/console.log.1.zst", 300 * KB, 1, false },
		{ "boards/b/console.log.1.zst", 300 * KB, 2, false },
		{ "campaigns/1-boot-k.log", 300 * KB, 3, true },
		{ "boards/a/console.log.2.zst", 1, 4, true },
	};

	configure("logs.max-size = 1M\n");
	write_files(files, ARRAY_LEN(files));
	retain_in(0);
	expect_files(files, ARRAY_LEN(files));
}

static void snapshots_go_unless_they_are_in_use(void **state)
{
	static const struct file_case files[] = {
		{ "snapshots/just-used/memory", 2000 * KB, 0, false },
		{ "snapshots/of-the-run/memory", KB, 2, false },
		{ "snapshots/too-much/memory", KB, 4, true },
		{ "snapshots/locked/memory", KB, 20, false },
		{ "snapshots/old/memory", KB, 15, true },
		{ "snapshots/old/facts", KB, 15, true },
	};
	json_t *run = stored_run_new(1, "running");

	json_object_set_new(run, "started", json_integer(clock_date() - 3 * DAY_SECONDS));
	stored_run_put(store, run);
	write_files(files, ARRAY_LEN(files));

	SCOPED(closep) int fd = open(kept_path(dir, "snapshots/locked"), O_RDONLY | O_CLOEXEC);

	assert_int_equal(flock(fd, LOCK_EX), 0);
	retain_in(0);
	assert_true(kept_has(dir, "snapshots/too-much/memory") && !kept_has(dir, "snapshots/old/memory"));
	configure("snapshots.max-size = 1M\n");
	retain_in(0);
	expect_files(files, ARRAY_LEN(files));
}

static void empty_snapshot_folders_go_unless_a_board_is_about_to_fill_them(void **state)
{
	static const struct file_case folders[] = {
		{ "snapshots/interrupted", 0, 1, true },
		{ "snapshots/just-made", 0, 0, false },
		{ "snapshots/locked", 0, 1, false },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
		const struct timespec date = { .tv_sec = clock_date() - folders[i].age_days * DAY_SECONDS };
		const char *path = kept_path(dir, folders[i].name);

		assert_ok(file_make_dirs(path, 0700, &err), &err);
		assert_int_equal(utimensat(AT_FDCWD, path, (const struct timespec[]){ date, date }, 0), 0);
	}
	SCOPED(closep) int fd = open(kept_path(dir, "snapshots/locked"), O_RDONLY | O_CLOEXEC);

	assert_int_equal(flock(fd, LOCK_EX), 0);
	retain_in(0);
	expect_files(folders, ARRAY_LEN(folders));
}

static void only_closed_bugs_lose_samples_and_never_the_last(void **state)
{
	static const char others[] = "SELECT (SELECT group_concat(repro) FROM repros) || (SELECT count(*) FROM corpus)"
				     " || (SELECT sum(crashes) FROM bugs)";

	for (int bug = 1; bug <= 7; bug++)
		for (int number = 1; number <= 3; number++)
			kept_crash(store, dir, bug, number);
	kept_change(dir,
		    "UPDATE bugs SET state = 'fixed' WHERE id > 1;"
		    "UPDATE bugs SET state = 'duplicate', duplicate_of = 1 WHERE id = 2;"
		    "UPDATE bugs SET state = 'duplicate', duplicate_of = 4 WHERE id = 3;"
		    "INSERT INTO repros VALUES (4, '{\"state\": \"done\", \"reproducer\": {\"c\": \"int main;\"}}');"
		    "UPDATE bugs SET state = 'invalid' WHERE id = 5;"
		    "UPDATE samples SET corrupted = 1 WHERE bug = 5 AND number > 1;"
		    "INSERT INTO repros VALUES (6, '{\"state\": \"queued\", \"requested\": true}');"
		    "INSERT INTO inquiries VALUES (1, 7, '{\"kind\": \"fix\", \"state\": \"running\"}');"
		    "INSERT INTO builds VALUES ('0', 'k', 'arm64', '', 1);"
		    "INSERT INTO corpus (build, hash, program, signal, added) VALUES ('0', 1, 'getpid()', '', 1)");

	const char *before = kept_ask(dir, others);

	retain_in(364);
	assert_string_equal(kept_ask(dir, "SELECT count(*) FROM samples"), "21");
	retain_in(366);
	assert_string_equal(SAMPLES_OF(1), "1 2 3");
	assert_string_equal(SAMPLES_OF(2), "1 2 3");
	assert_string_equal(SAMPLES_OF(3), "3");
	assert_string_equal(SAMPLES_OF(4), "3");
	assert_string_equal(SAMPLES_OF(5), "1");
	assert_string_equal(SAMPLES_OF(6), "1 2 3");
	assert_string_equal(SAMPLES_OF(7), "1 2 3");
	assert_false(kept_has(dir, "records/bug4-crash1.txt.zst"));
	assert_string_equal(kept_ask(dir, others), before);
	assert_contains(kept_expect(0, toy_run("bug", "show", "4")).out, "the report");
}

static void the_oldest_samples_go_until_the_rest_fit(void **state)
{
	for (int number = 1; number <= 5; number++)
		kept_crash(store, dir, 1, number);
	kept_change(dir, "UPDATE bugs SET state = 'invalid';"
			 "UPDATE samples SET date = date - 100 + 10 * number, log = hex(zeroblob(150000))");
	configure("samples.max-size = 1M\n");
	retain_in(0);
	assert_string_equal(SAMPLES_OF(1), "3 4 5");
}

static void files_outlast_a_backup_and_go_afterwards(void **state)
{
	static const struct file_case files[] = {
		{ "records/bug1-crash3.txt.zst", 1, 900, false }, /* its row is on the way */
		{ "records/bug2-crash1.txt.zst", 1, 900, false },
		{ "records/bug1-crash1.txt.zst.mine", 1, 900, false },
		{ "inquiries/1/patch-1", 1, 0, true },
		{ "inquiries/2/patch-1", 1, 900, false },
		{ "inquiries/3/patch-1", 1, 900, false },
	};
	struct error err;

	kept_crash(store, dir, 1, 1);
	kept_crash(store, dir, 1, 2);
	kept_change(dir,
		    "UPDATE bugs SET state = 'fixed';"
		    "INSERT INTO inquiries VALUES (1, 9, '{\"kind\": \"test\", \"state\": \"done\", \"ended\": 1}'),"
		    " (2, 9, '{\"kind\": \"test\", \"state\": \"queued\", \"ended\": null}')");
	write_files(files, ARRAY_LEN(files));

	int pin = data_pin(dir, &err);

	retain_in(400);
	assert_string_equal(SAMPLES_OF(1), "2");
	assert_true(kept_has(dir, "records/bug1-crash1.txt.zst") && kept_has(dir, "inquiries/1"));
	close(pin);
	retain_in(0);
	assert_false(kept_has(dir, "records/bug1-crash1.txt.zst"));
	expect_files(files, ARRAY_LEN(files));
}

/* Each has a module of its own, and all share one kernel. */
static struct kernel_build *build_next(void)
{
	static unsigned count;
	struct error err;

	repository_commit(toy("driver"), "probe.c", toy_printf("int probe = %u;\n", ++count), "Change");

	struct kernel_build *build =
		workshop_build(workshop, &(struct build_order){ .kernel = config->kernels }, NULL, &err);

	assert_ok(build, &err);
	return build;
}

static void old_builds_go_unless_they_are_needed(void **state)
{
	enum { GOOD = 1, BUGGY, HELD, OF_A_RUN, UNUSED, NEWEST };
	struct kernel_build *held = NULL;
	const char *unused = "";
	struct error err;

	configure(TOY_KERNEL "keep = 10\n" TOY_MODULE);
	for (int id = GOOD; id <= NEWEST; id++) {
		struct kernel_build *build = build_next();

		if (id == GOOD)
			workshop_note_boot(workshop, build, NULL, NULL);
		if (id == BUGGY) {
			kept_crash(store, dir, 1, 1);
			kept_change(dir, toy_printf("UPDATE samples SET build = '%s'", build->identity));
		}
		if (id == UNUSED)
			unused = toy_printf("%s", build->image.modules[0]);
		if (id == HELD)
			held = build;
		else
			workshop_release(workshop, build);
	}
	json_t *run = stored_run_new(1, "queued");

	json_object_set_new(json_at(run, "kernels.0.build"), "id", json_integer(OF_A_RUN));
	stored_run_put(store, run);
	retain_in(89);
	assert_string_equal(BUILT, "1 2 3 4 5 6");

	int pin = data_pin(dir, &err);

	retain_in(91);
	assert_string_equal(BUILT, "1 2 3 4 6");
	assert_int_equal(access(unused, F_OK), 0);
	close(pin);
	retain_in(91);
	assert_int_equal(access(unused, F_OK), -1);
	assert_true(!kept_has(dir, "kernels/logs/5.log") && kept_has(dir, "kernels/logs/1.log"));

	/* Once the kernel has left lab.conf, only the bug still needs a build. */
	workshop_release(workshop, held);
	stored_run_put(store, stored_run_new(1, "done"));
	configure("");
	retain_in(0);
	assert_string_equal(BUILT, "1 2 3 4 6");
	retain_in(91);
	assert_string_equal(BUILT, "2");
}

static void a_bug_keeps_its_own_build_among_those_of_one_identity(void **state)
{
	const char *identity = "";
	struct error err;

	for (int id = 1; id <= 3; id++) {
		configure(toy_printf(TOY_KERNEL "cmdline = try=%d\n", id));

		struct kernel_build *build =
			workshop_build(workshop, &(struct build_order){ .kernel = config->kernels }, NULL, &err);

		assert_ok(build, &err);
		assert_true(id == 1 || strcmp(build->identity, identity) == 0);
		identity = toy_printf("%s", build->identity);
		workshop_release(workshop, build);
	}
	kept_crash(store, dir, 1, 1);
	kept_change(dir,
		    toy_printf("UPDATE samples SET build = '%s', details = json_set(details, '$.build', 1)", identity));
	retain_in(91);
	assert_string_equal(BUILT, "1 3");
}

static void a_build_whose_record_is_damaged_keeps_its_files(void **state)
{
	configure(TOY_KERNEL TOY_MODULE);

	struct kernel_build *build = build_next();
	const char *image = toy_printf("%s", build->image.kernel);

	workshop_release(workshop, build);
	kept_change(dir, "UPDATE kernel_builds SET record = substr(record, 2)");
	retention_run(&(struct retention){ dir, config, store, workshop, clock_date() });
	assert_int_equal(access(image, F_OK), 0);
}

static bool retain_meanwhile(void *ctx, struct error *err)
{
	bool *is_due = ctx;

	if (*is_due)
		retain_in(91);
	*is_due = false;
	return true;
}

static void work_trees_and_repositories_go_once_nothing_needs_or_uses_them(void **state)
{
	struct build_order trial = { .workspace = "test", .base = 1, .component = "m" };
	struct error err;
	bool is_due = true;

	configure(TOY_KERNEL TOY_MODULE);
	struct kernel_build *build = build_next();
	const char *kernel = toy_printf("%s", build->parts[0].repository),
		   *module = toy_printf("%s", build->parts[1].repository);

	workshop_release(workshop, build);
	trial.kernel = config->kernels;
	trial.revision = "main~1";
	assert_ok(build = workshop_build(workshop, &trial, NULL, &err), &err);
	workshop_release(workshop, build);
	kept_file(dir, "kernels/work/k/bisect.discarded-1/k/holds", 1, 0);
	kept_file(kernel, "index-of-a-tree", 1, 2);
	retain_in(89);
	assert_true(kept_has(dir, "kernels/work/k/test/m/src") && !kept_has(dir, "kernels/work/k/bisect.discarded-1"));
	assert_false(kept_has(kernel, "index-of-a-tree"));

	kept_file(dir, "kernels/work/gone/_main/.lock", 1, 0);
	build = workshop_build(
		workshop,
		&(struct build_order){ .kernel = config->kernels, .interrupt = { retain_meanwhile, &is_due } }, NULL,
		&err);
	assert_ok(build, &err);
	workshop_release(workshop, build);
	assert_true(!is_due && kept_has(dir, "kernels/work/gone/_main"));
	retain_in(91);
	assert_false(kept_has(dir, "kernels/work/k/test") || kept_has(dir, "kernels/work/gone/_main"));
	assert_true(kept_has(dir, "kernels/work/k/_main/k/obj") && kept_has(module, "objects"));

	/* The kernel gets another name and loses its module, while a bug still needs its build. */
	configure("[kernel renamed]\narch = x86_64\ngit = linux\n");
	kept_crash(store, dir, 1, 1);
	kept_change(dir, "UPDATE samples SET build = (SELECT identity FROM kernel_builds WHERE id = 1)");
	retain_in(91);
	assert_true(kept_has(dir, "kernels/work/k/_main/k/obj") && kept_has(module, "objects"));
	assert_false(kept_has(dir, "kernels/work/gone"));

	int pin = data_pin(dir, &err);

	kept_change(dir, "UPDATE bugs SET state = 'fixed'");
	retain_in(91);
	assert_true(!kept_has(dir, "kernels/work/k/_main") && kept_has(module, "objects"));
	close(pin);
	retain_in(91);
	assert_true(!kept_has(module, ".") && kept_has(kernel, "objects"));

	configure(TOY_KERNEL TOY_MODULE);
	assert_null(
		workshop_build(workshop, &(struct build_order){ .kernel = config->kernels, .base = 1 }, NULL, &err));
	assert_contains(err.text, "module m: fetch: the lab no longer has its files as they were in build 1");
}

static void a_product_that_builds_share_counts_once(void **state)
{
	configure("builds.max-size = 2M\n" TOY_KERNEL "keep = 10\n" TOY_MODULE);
	for (int id = 1; id <= 4; id++) {
		struct kernel_build *build = build_next();

		kept_file(toy_printf("%.*s", (int)(basename(build->image.modules[0]) - build->image.modules[0]),
				     build->image.modules[0]),
			  "ballast", 400 * KB, 0);
		workshop_release(workshop, build);
	}
	kept_file(dir,
		  toy_printf("kernels/%s/ballast",
			     kept_ask(dir, "SELECT record ->> '$.parts[0].product' FROM kernel_builds LIMIT 1")),
		  900 * KB, 0);
	retain_in(0);
	assert_string_equal(BUILT, "3 4");
}

static void a_daemon_retains_at_its_start_and_after_a_reload(void **state)
{
	struct mock_lab lab = mock_lab_new("daemon");

	kept_file(lab.state_dir, "campaigns/1-boot-k.log", 1, 91);
	kept_file(lab.state_dir, "campaigns/2-boot-k.log", 1, 3);
	kept_file(lab.state_dir, "campaigns/3-boot-k.log", 1, 3);
	mock_lab_write(&lab, "");
	mock_lab_start(&lab);
	await_text(lab.daemon.err_path, "removed old logs: 1,");
	assert_true(kept_has(lab.state_dir, "campaigns/2-boot-k.log"));
	mock_lab_write(&lab, "logs.max-age = 2d");

	json_auto_t *status = mock_lab_reload(&lab);

	assert_int_equal(json_array_size(json_at(status, "reload.warnings")), 0);
	await_text(lab.daemon.err_path, "removed old logs: 2,");
	mock_lab_stop(&lab);
}

static void a_restart_does_not_end_the_doubt_of_the_clock(void **state)
{
	struct mock_lab lab = mock_lab_new("jumped");

	kept_file(lab.state_dir, "campaigns/1-boot-k.log", 1, 365);
	kept_file(lab.state_dir, "campaigns/2-boot-k.log", 2000 * KB, 366);
	kept_change(lab.state_dir, "DELETE FROM board_events; INSERT INTO board_events (board, date, event) VALUES"
				   " ('a', unixepoch() - 365 * 86400, 'boot'), ('a', unixepoch() - 60, 'boot')");
	mock_lab_write(&lab, "logs.max-size = 1M");
	mock_lab_start(&lab);
	await_text(lab.daemon.err_path, "removed old logs: ");
	assert_contains(mock_lab_stop(&lab), "idle for 365 days");
	assert_true(kept_has(lab.state_dir, "campaigns/1-boot-k.log"));
}

static void limits_that_look_like_slips_are_refused(void **state)
{
	const char *problems =
		kept_expect(2, run_labfuzz(NULL, "check", "-c", toy_conf("logs.max-age = 6m\nbuilds.max-size = 0K\n")))
			.err;

	assert_contains(problems, "logs.max-age: '6m' is below the minimum of 1d");
	assert_contains(problems, "builds.max-size: '0K' is below the minimum of 1M");
}

static void ages_do_not_count_for_a_day_after_the_clock_jumps(void **state)
{
	const int64_t start = 1700000000, day = DAY_SECONDS, year = 365 * day;
	struct calendar calendar;

	calendar_init(&calendar, start, 5000, start - 29 * day);
	assert_int_equal(calendar_read(&calendar, start + 3610, 3605000), start + 3610);
	assert_int_equal(calendar_read(&calendar, start + year, 3606000), 0);
	assert_int_equal(calendar_read(&calendar, start + year + day - 1, 3605000 + day * 1000), 0);
	assert_int_equal(calendar_read(&calendar, start + year + day, 3606000 + day * 1000), start + year + day);
	assert_int_equal(calendar_read(&calendar, start + day, 3607000 + day * 1000), 0);

	calendar_init(&calendar, start + year, 5000, start);
	assert_int_equal(calendar_read(&calendar, start + year, 5000), 0);
	calendar_init(&calendar, start, 5000, 0);
	assert_int_equal(calendar_read(&calendar, start, 5000), start);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		lab_test(old_logs_go_unless_they_are_written_to),
		lab_test(retention_knows_the_logs_by_the_names_that_their_writers_give),
		lab_test(the_oldest_logs_go_until_the_rest_fit),
		lab_test(snapshots_go_unless_they_are_in_use),
		lab_test(empty_snapshot_folders_go_unless_a_board_is_about_to_fill_them),
		lab_test(only_closed_bugs_lose_samples_and_never_the_last),
		lab_test(the_oldest_samples_go_until_the_rest_fit),
		lab_test(files_outlast_a_backup_and_go_afterwards),
		lab_test(old_builds_go_unless_they_are_needed),
		lab_test(a_bug_keeps_its_own_build_among_those_of_one_identity),
		lab_test(a_build_whose_record_is_damaged_keeps_its_files),
		lab_test(work_trees_and_repositories_go_once_nothing_needs_or_uses_them),
		lab_test(a_product_that_builds_share_counts_once),
		cmocka_unit_test(a_daemon_retains_at_its_start_and_after_a_reload),
		cmocka_unit_test(a_restart_does_not_end_the_doubt_of_the_clock),
		cmocka_unit_test(limits_that_look_like_slips_are_refused),
		cmocka_unit_test(ages_do_not_count_for_a_day_after_the_clock_jumps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
