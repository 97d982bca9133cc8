/* What campaigns, retests and bisection ask of the workshop, on a toy kernel. */
#include "base/file.h"
#include "daemon/coverage/diffs.h"
#include "daemon/kernels/workshop.h"
#include "daemon/triage/origin.h"
#include "tests/daemon/toy_lab.h"
#include "tests/support/kept.h"

#include <stdio.h>

static struct config *config;
static struct store *store;
static struct workshop *workshop;

static int close_lab(void **state)
{
	struct error err;

	workshop_close(workshop);
	assert_ok(store_close(store, &err), &err);
	config_free(config);
	return 0;
}

static void open_lab(const char *sections)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	struct error err;

	config = config_load(toy_conf(sections), &problems);
	if (!config)
		test_fail("%s", buf_str(&problems));
	assert_ok(file_make_dirs(config->state_dir, 0700, &err), &err);
	assert_ok(store = store_open(config->state_dir, &err), &err);
	assert_ok(workshop = workshop_open(store, config->state_dir, true, &err), &err);
}

static void releasep(struct kernel_build **build)
{
	workshop_release(workshop, *build);
}

#define BUILD SCOPED(releasep) struct kernel_build *

static struct kernel_build *make(struct build_order order)
{
	struct error err;

	order.kernel = config->kernels;
	struct kernel_build *build = workshop_build(workshop, &order, NULL, &err);

	assert_ok(build, &err);
	return build;
}

static struct build_failure expect_failure(struct build_order order, enum error_kind kind, const char *text)
{
	struct build_failure failure;
	struct error err;

	order.kernel = config->kernels;
	assert_null(workshop_build(workshop, &order, &failure, &err));
	assert_contains(err.text, text);
	assert_int_equal(err.kind, kind);
	return failure;
}

/* 0 where there is none. */
static int64_t chosen(enum build_choice choice)
{
	struct error err;
	BUILD build = workshop_choose(workshop, config->kernels, choice, &err);

	return build ? build->id : 0;
}

static bool can_reopen(int64_t id)
{
	struct error err;
	BUILD build = workshop_reopen(workshop, config->kernels, id, &err);

	return build != NULL;
}

static const char *log_of(const struct kernel_build *build)
{
	struct error err;
	json_auto_t *record = workshop_describe(workshop, build->id, &err);

	return toy_log(record);
}

static const char *change_driver(int number)
{
	return repository_commit(toy("driver"), "probe.c", toy_printf("int probe = API + %d;\n", number),
				 toy_printf("Add %d", number));
}

static void boot_tests_decide_the_current_and_the_last_good_build(void **state)
{
	open_lab(TOY_KERNEL TOY_MODULE);
	assert_int_equal(chosen(BUILD_CURRENT), 0);
	for (int id = 1; id <= 3; id++) {
		change_driver(id);
		BUILD build = make((struct build_order){ 0 });

		assert_int_equal(workshop_boot_result(workshop, build), BUILD_BOOT_UNTESTED);
		if (id != 2)
			workshop_note_boot(workshop, build, id == 3 ? "panic: \xff" : NULL, "the console\n");
	}
	close_lab(state);
	open_lab(TOY_KERNEL TOY_MODULE);
	assert_int_equal(chosen(BUILD_LAST_GOOD), 1);
	assert_int_equal(chosen(BUILD_CURRENT), 2);
	assert_int_equal(chosen(BUILD_NEWEST), 3);

	BUILD same = make((struct build_order){ 0 });

	assert_int_equal(workshop_boot_result(workshop, same), BUILD_BOOT_FAILED);
	assert_contains(log_of(same), "the console\n\nThe boot test failed: panic");

	/* A branch that is wound back makes its old build the newest. */
	repository_git(toy("driver"), "reset", "--hard", "HEAD~2");
	BUILD first = make((struct build_order){ 0 });

	assert_int_equal(first->id, 1);
	assert_int_equal(chosen(BUILD_NEWEST), 1);
	assert_contains(test_read(toy_path("state/kernels/work/k/_main/m/src/probe.c")), "API + 1");
}

static void pruning_spares_what_is_needed(void **state)
{
	enum { GOOD = 1, BUGGY, OPEN, UNUSED, NEWEST };
	struct kernel_build *held = NULL;
	const char *unused_file = "";

	open_lab(TOY_KERNEL "keep = 1\n" TOY_MODULE);
	for (int id = GOOD; id <= NEWEST; id++) {
		change_driver(id);
		struct kernel_build *build = make((struct build_order){ 0 });

		if (id == GOOD)
			workshop_note_boot(workshop, build, NULL, NULL);
		if (id == BUGGY)
			store_put_crash(store, &(struct bug_row){ .id = 1, .title = "t", .kind = "k", .crashes = 1 },
					&(struct sample_row){ .number = 1,
							      .board = "a",
							      .kernel = "k",
							      .identity = build->identity,
							      .report = "",
							      .log = "" },
					0);
		if (id == UNUSED)
			unused_file = toy_printf("%s", build->image.modules[0]);
		if (id == OPEN)
			held = build;
		else
			workshop_release(workshop, build);
	}
	for (int id = GOOD; id <= NEWEST; id++)
		assert_int_equal(can_reopen(id), id != UNUSED);
	assert_int_equal(access(unused_file, F_OK), -1);

	workshop_release(workshop, held);
	workshop_release(workshop, make((struct build_order){ 0 }));
	assert_false(can_reopen(OPEN));

	/* Its commits outlive its files, and a rewrite of the branch. */
	repository_git(toy("driver"), "reset", "--hard", "HEAD~5");
	workshop_release(workshop, make((struct build_order){ 0 }));
	BUILD again = make((struct build_order){ .base = UNUSED });

	assert_string_equal(again->parts[1].title, "Add 4");
}

static void a_trial_has_its_own_work_tree_and_changes_nothing_current(void **state)
{
	const char *old = repository_git(toy("driver"), "rev-parse", "HEAD");

	change_driver(1);
	open_lab(TOY_KERNEL TOY_MODULE);
	BUILD base = make((struct build_order){ 0 });
	struct build_order order = {
		.workspace = "bisect-1", .base = base->id, .component = "m", .revision = "main~1"
	};

	repository_commit(toy("linux"), "a.c", "int a;\n", "Move on");
	struct kernel_build *trial = make(order);
	int64_t id = trial->id;

	assert_true(trial->trial && !base->trial);
	assert_string_equal(trial->parts[1].commit, old);
	assert_string_equal(trial->parts[0].commit, base->parts[0].commit);
	assert_string_equal(trial->image.kernel, base->image.kernel);
	assert_null(strstr(log_of(trial), "bzImage"));
	assert_contains(test_read(toy_path("state/kernels/work/k/_main/m/src/probe.c")), "API + 1");
	workshop_note_boot(workshop, trial, NULL, NULL);
	assert_int_equal(chosen(BUILD_LAST_GOOD), 0);
	assert_int_equal(chosen(BUILD_NEWEST), base->id);
	workshop_release(workshop, trial);

	order.revision = "--all";
	expect_failure(order, ERROR_INPUT, "'--all' is no branch, tag or commit");
	order.revision = NULL;
	order.patches = WORDS(test_write(toy("stale.patch"), TOY_PATCH("probe.c", "int x;")));
	assert_int_equal(expect_failure(order, ERROR_INPUT, "stale.patch does not apply").stage, BUILD_PATCH);
	order.patches = WORDS(test_write(
		toy("broken.patch"), "--- a/probe.c\n+++ b/probe.c\n@@ -1 +1 @@\n-int probe = API + 1;\n+#error no\n"));
	struct build_failure failure = expect_failure(order, ERROR_KERNEL, "module m: compile: probe.c:1:2: error");

	assert_contains(failure.tail, "1 | #error no");
	assert_contains(test_read(failure.log), failure.tail);
	order.workspace = "../_main";
	expect_failure(order, ERROR_INPUT, "cannot name a workspace");

	assert_true(can_reopen(id));
	workshop_drop_workspace(workshop, config->kernels, "bisect-1");
	assert_false(toy_has("state/kernels/work/k/bisect-1") || can_reopen(id));
}

static void a_module_is_built_against_its_own_kernel_after_the_tree_moved_on(void **state)
{
	open_lab(TOY_KERNEL TOY_MODULE);
	BUILD old = make((struct build_order){ 0 });

	repository_write(toy("linux"), "api.h", "#define API 2\n");
	repository_commit(toy("linux"), "a.c", "int a;\n", "Change the API");
	workshop_release(workshop, make((struct build_order){ 0 }));

	const char *patch = test_write(
		toy("a.patch"),
		"--- a/probe.c\n+++ b/probe.c\n@@ -1 +1 @@\n-int probe = API;\n+_Static_assert(API == 1, \"\");\n");
	BUILD trial = make((struct build_order){ .base = old->id, .component = "m", .patches = WORDS(patch) });

	assert_string_equal(trial->image.build_id, old->image.build_id);
}

static void a_module_that_stays_broken_gives_no_old_file_and_fills_no_disk(void **state)
{
	open_lab(TOY_KERNEL "keep = 1\n" TOY_MODULE "output.modules = probe.ko\n");
	workshop_release(workshop, make((struct build_order){ 0 }));
	repository_commit(toy("driver"), "Kbuild", "obj-m :=\n", "Build nothing");
	for (int night = 0; night < 2; night++) {
		repository_commit(toy("linux"), "a.c", toy_printf("int a = %d;\n", night), "Move on");
		expect_failure((struct build_order){ 0 }, ERROR_KERNEL, "there is no probe.ko");
	}
	const char *const count[] = {
		"find", toy_path("state/kernels/products"), "-name", "image", "-printf", "x", NULL
	};

	assert_string_equal(test_run(NULL, count).out, "xx");
}

static void a_module_tree_keeps_the_name_of_its_release(void **state)
{
	repository_commit(toy("linux"), "lib/modules/6.12.0+/modules.dep", "", "Install");
	open_lab(TOY_KERNEL
		 "build = make O=lib bzImage\noutput.image = lib/vmlinux\noutput.module-tree = lib/modules\n");
	BUILD build = make((struct build_order){ 0 });

	assert_string_equal(basename(build->image.module_tree), "6.12.0+");
}

static const char *fingerprint(const char *dir)
{
	return test_run(NULL, (const char *const[]){ "find", dir, "-printf", "%p %s %T@\n", NULL }).out;
}

static void a_working_tree_is_built_as_it_is_and_only_read(void **state)
{
	const char *tree = toy_path("it's $(mine)"), *name = toy("it's $(mine)");
	SCOPED(buf_free) struct buf diff = { 0 };
	struct error err;

	repository_git(toy(""), "clone", "driver", tree);
	repository_commit(toy("driver"), "upstream.txt", "theirs\n", "Move on upstream");
	repository_commit(name, ".gitignore", "ignored\n", "Ignore");
	const char *head = repository_commit(name, "Kbuild", "obj-m := probe.o fresh.o\n", "Committed");

	repository_write(name, "probe.c", "int edited;\n");
	repository_write(name, "fresh.c", "int untracked;\n");
	repository_write(name, "ignored", "private\n");
	repository_git(toy(""), "clone", "linux", "other");
	repository_write(toy("other"), "Kbuild", "obj-m := fork.o\n");
	open_lab(TOY_KERNEL "[module first]\nkernels = k\nfolder = other\n" TOY_MODULE);
	workshop_release(workshop, make((struct build_order){ 0 }));

	const char *before = fingerprint(tree);
	BUILD build = make((struct build_order){ .tree = tree });

	assert_string_equal(fingerprint(tree), before);
	assert_true(build->trial);
	assert_string_equal(build->parts[2].commit, head);
	assert_contains(build->image.modules[2], "fresh.ko");
	assert_ok(diffs_of_tree(&build->parts[2], &diff, &err), &err);
	assert_contains(buf_str(&diff), "+int edited;");
	assert_contains(buf_str(&diff), "+int untracked;");
	assert_contains(buf_str(&diff), "+obj-m := probe.o fresh.o");
	assert_true(!strstr(buf_str(&diff), "theirs") && !strstr(buf_str(&diff), "private"));

	assert_ok(diffs_of_commits(build, toy_printf("%s~2..HEAD~1", head), &diff, &err), &err);
	assert_contains(buf_str(&diff), "+ignored");
	assert_null(strstr(buf_str(&diff), "Kbuild"));

	assert_int_equal(rename(toy_path("driver"), toy_path("unreachable")), 0);
	workshop_release(workshop, make((struct build_order){ .tree = tree }));
	expect_failure((struct build_order){ 0 }, ERROR_LAB, "module m: fetch");

	test_write(toy("stranger/a.c"), "");
	expect_failure((struct build_order){ .tree = toy_path("stranger") }, ERROR_INPUT, "is no kernel tree");
	expect_failure((struct build_order){ .tree = toy_path("absent"), .component = "m" }, ERROR_INPUT,
		       "absent: No such file");
}

static void a_commit_is_found_by_hash_or_title_even_after_a_rebase(void **state)
{
	static const char title[] = "-fix \"it's\" $(x) [a-z]* \\n";
	struct git_hash fix;
	struct error err;

	repository_git(toy(""), "clone", "driver", "fork");
	repository_commit(toy("fork"), "fix.txt", "", title);
	const char *unmerged = repository_commit(toy("fork"), "more.txt", "", "The driver");

	repository_commit(toy("driver"), "a.txt", "", "Revert \"Mend it\"");
	repository_commit(toy("driver"), "fix.txt", "", title);
	open_lab(TOY_KERNEL TOY_MODULE);
	assert_ok(workshop_fetch_from(workshop, config->kernels, "m", toy_path("fork"), "main", NULL, &fix, &err),
		  &err);
	assert_string_equal(fix.text, unmerged);

	BUILD build = make((struct build_order){ 0 });
	const struct {
		const char *wanted;
		enum build_has has;
	} cases[] = {
		{ repository_git(toy("linux"), "rev-parse", "--short=12", "HEAD"), BUILD_HAS },
		{ repository_git(toy("driver"), "rev-parse", "HEAD~1"), BUILD_HAS },
		{ repository_git(toy("fork"), "rev-parse", "HEAD~1"), BUILD_HAS },
		{ title, BUILD_HAS },
		{ unmerged, BUILD_HAS_NOT },
		{ "Mend it", BUILD_HAS_NOT },
		{ "driver", BUILD_HAS_NOT },
		{ "123456789abc", BUILD_HAS_NOT },
		{ "", BUILD_HAS_NOT },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		enum build_has has;

		assert_ok(build_has_commit(build, cases[i].wanted, &has, &err), &err);
		if (has != cases[i].has)
			test_fail("'%s' gives %d", cases[i].wanted, has);
	}
}

static const char *find_in_repositories(const char *pattern)
{
	return test_run(NULL, WORDS("find", toy_path("state/kernels/repositories"), "-name", pattern)).out;
}

static void what_a_broken_fetch_leaves_is_removed(void **state)
{
	static const char *const leftovers[] = { "objects/pack/tmp_pack_cut", "objects/pack/.tmp-1-cut",
						 "labfuzz-scratch/cut", "refs/heads/main.lock", "index-patched.lock" };

	open_lab(TOY_KERNEL);
	BUILD first = make((struct build_order){ 0 });

	for (size_t i = 0; i < ARRAY_LEN(leftovers); i++)
		kept_file(first->parts->repository, leftovers[i], 1, 0);
	repository_commit(toy("linux"), "a.c", "int a;\n", "Move on");
	BUILD second = make((struct build_order){ 0 });

	assert_string_equal(second->parts->title, "Move on");
	assert_string_equal(find_in_repositories("*cut"), "");
	assert_string_equal(find_in_repositories("*.lock"), "");
}

static void an_archive_that_does_not_unpack_is_not_kept(void **state)
{
	const char *path = test_write(toy("linux.tar"), "This is no archive");
	const char *sum = test_run(NULL, WORDS("sha256sum", path)).out;

	open_lab(toy_printf("[kernel k]\narch = x86_64\ndefconfig = defconfig\nurl = file://%s\nsha256 = %.64s\n", path,
			    sum));
	expect_failure((struct build_order){ 0 }, ERROR_LAB, "cannot unpack the download");
	assert_string_equal(find_in_repositories("archive"), "");
}

/* The lab that holds the directory may be making a product just then. */
static void a_workshop_that_only_reads_removes_nothing(void **state)
{
	struct error err;

	open_lab(TOY_KERNEL);
	workshop_release(workshop, make((struct build_order){ 0 }));
	workshop_close(workshop);
	assert_ok(workshop = workshop_open(store, config->state_dir, false, &err), &err);
	test_write(toy("state/kernels/products/k/next.part/image"), "");
	expect_failure((struct build_order){ 0 }, ERROR_LAB, "reading only");
	assert_true(toy_has("state/kernels/products/k/next.part/image"));
}

static void a_configuration_that_could_not_be_kept_is_kept_at_the_next_crash(void **state)
{
	json_auto_t *sample = json_object();

	open_lab(TOY_KERNEL);
	BUILD build = make((struct build_order){ 0 });
	struct origin *origin = origin_new(build);
	const char *obstacle = test_write(toy("state/configs"), "");

	origin_describe(origin, config->state_dir, NULL, sample);
	assert_true(json_is_null(json_at(sample, "config_file")));
	assert_int_equal(unlink(obstacle), 0);
	origin_describe(origin, config->state_dir, NULL, sample);
	assert_contains(test_read(kept_path(config->state_dir, text_at(sample, "config_file"))), "CONFIG_KCOV=y");
	origin_free(origin);
}

static void a_crash_of_a_prebuilt_kernel_names_the_head_of_its_source(void **state)
{
	json_auto_t *sample = json_object();

	open_lab(TOY_KERNEL);
	struct kernel_build *built = make((struct build_order){ 0 });
	const char *image = toy_printf("%s", built->image.kernel);

	workshop_release(workshop, built);
	close_lab(state);
	open_lab(toy_printf("[kernel given]\narch = x86_64\nimage = %s\nsource = linux\n", image));
	BUILD build = make((struct build_order){ 0 });
	struct origin *origin = origin_new(build);

	origin_describe(origin, config->state_dir, NULL, sample);
	assert_string_equal(text_at(sample, "commit"), repository_git(toy("linux"), "rev-parse", "HEAD"));
	origin_free(origin);
}

#define lab_test(function) cmocka_unit_test_setup_teardown(function, toy_setup, close_lab)

int main(void)
{
	const struct CMUnitTest tests[] = {
		lab_test(boot_tests_decide_the_current_and_the_last_good_build),
		lab_test(pruning_spares_what_is_needed),
		lab_test(a_trial_has_its_own_work_tree_and_changes_nothing_current),
		lab_test(a_module_is_built_against_its_own_kernel_after_the_tree_moved_on),
		lab_test(a_module_that_stays_broken_gives_no_old_file_and_fills_no_disk),
		lab_test(a_module_tree_keeps_the_name_of_its_release),
		lab_test(a_working_tree_is_built_as_it_is_and_only_read),
		lab_test(a_commit_is_found_by_hash_or_title_even_after_a_rebase),
		lab_test(what_a_broken_fetch_leaves_is_removed),
		lab_test(an_archive_that_does_not_unpack_is_not_kept),
		lab_test(a_workshop_that_only_reads_removes_nothing),
		lab_test(a_configuration_that_could_not_be_kept_is_kept_at_the_next_crash),
		lab_test(a_crash_of_a_prebuilt_kernel_names_the_head_of_its_source),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
