/* labfuzz kernel build, list and log, on a toy kernel. */
#include "base/clock.h"
#include "tests/daemon/toy_lab.h"
#include "tests/support/http.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define PATIENCE_MS 120000
#define ODD_BRANCH "-x'\"$(touch${IFS}made)`;&|<é>"
#define ODD_TITLE "--all \"it's\" $(touch made) %s `x` <b>"

static int id_of(const json_t *record)
{
	return (int)number_at(record, "id");
}

static void a_build_is_recorded_cached_and_incremental(void **state)
{
	toy_conf(TOY_KERNEL "make-args = CC=\"x86_64-linux-gnu-gcc -O1\"\n" TOY_MODULE);
	json_auto_t *first = toy_build(0);

	assert_string_equal(text_at(first, "parts.0.commit"), repository_git(toy("linux"), "rev-parse", "HEAD"));
	assert_string_equal(text_at(first, "parts.1.title"), "The driver");
	assert_string_equal(text_at(first, "parts.1.modules.0"), "probe.ko");
	assert_int_equal(strlen(text_at(first, "build_id")), 40);
	assert_contains(text_at(first, "compiler"), "gcc");
	assert_contains(test_read(text_at(first, "config")), "CONFIG_KCOV=y");
	assert_contains(toy_expect(0, toy_run("kernel", "log", "1")).out, "CC fork.o");
	assert_contains(toy_expect(0, toy_run("kernel", "build")).out, "build 1 is up to date");

	repository_commit(toy("driver"), "probe.c", "int probe = API + 1;\n", "Probe more");
	json_auto_t *second = toy_build(0);

	assert_int_equal(id_of(second), 2);
	assert_null(strstr(toy_log(second), "bzImage"));
	assert_string_equal(text_at(second, "build_id"), text_at(first, "build_id"));
	assert_string_not_equal(text_at(second, "identity"), text_at(first, "identity"));

	repository_commit(toy("linux"), "main.c", "int more; void start(void) {}\n", "Start more");
	json_auto_t *third = toy_build(0);

	assert_contains(toy_log(third), "CC main.o");
	assert_null(strstr(toy_log(third), "CC fork.o"));
	assert_string_not_equal(text_at(third, "build_id"), text_at(first, "build_id"));

	const char *list = toy_expect(0, toy_run("kernel", "list")).out;

	assert_true(strstr(list, "current") < strstr(list, "built"));
	assert_contains(toy_expect(2, toy_run("kernel", "log", "9")).err, "there is no build 9");
	assert_contains(toy_expect(2, toy_run("kernel", "build", "kk")).err, "there is no kernel kk; the lab has k");
}

static void a_branch_a_tag_and_a_commit_each_name_their_own(void **state)
{
	const char *first = repository_git(toy("linux"), "rev-parse", "HEAD");
	const char *tagged = repository_commit(toy("linux"), "a.c", "int a;\n", "Tagged");

	repository_git(toy("linux"), "tag", "--annotate", "--message=x", "main");
	const char *odd = repository_commit(toy("linux"), "b.c", "int b;\n", ODD_TITLE);

	repository_git(toy("linux"), "update-ref", "refs/heads/" ODD_BRANCH, odd);
	const char *review = repository_commit(toy("linux"), "c.c", "int c;\n", "Under review");

	repository_git(toy("linux"), "update-ref", "refs/changes/1", review);
	repository_git(toy("linux"), "reset", "--hard", odd);
	const char *tip = repository_commit(toy("linux"), "d.c", "int d;\n", "Newest");
	const struct {
		const char *line, *commit, *title;
	} cases[] = {
		{ toy_printf("commit = %.12s", first), first, "The kernel" },
		{ toy_printf("commit = %s", review), review, "Under review" },
		{ "tag = main", tagged, "Tagged" },
		{ "branch = main", tip, "Newest" },
		{ "branch = " ODD_BRANCH, odd, ODD_TITLE },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		toy_conf(toy_printf(TOY_KERNEL "%s\n", cases[i].line));
		json_auto_t *record = toy_build(0);

		assert_string_equal(text_at(record, "parts.0.commit"), cases[i].commit);
		assert_string_equal(text_at(record, "parts.0.title"), cases[i].title);
	}
	assert_string_equal(test_run(NULL, (const char *const[]){ "find", toy_path(""), "-name", "made", NULL }).out,
			    "");
}

static void each_failure_names_its_stage_and_cause(void **state)
{
	unsigned port;
	SCOPED(closep) int held = test_hold_port(&port);
	unsigned silent_port;
	SCOPED(closep) int silent = test_hold_port(&silent_port);
	const struct {
		const char *sections, *stage, *fault, *error;
		int status;
	} cases[] = {
		{ "[kernel k]\narch = x86_64\ngit = --upload-pack=x\n", "fetch", "lab",
		  "does not appear to be a git repository", 3 },
		{ toy_printf("[kernel k]\narch = x86_64\ngit = http://me:secret@127.0.0.1:%u/linux\n", port), "fetch",
		  "lab", "connect to", 3 },
		{ toy_printf("[kernel k]\narch = x86_64\ngit = http://127.0.0.1:%u/linux?token=secret\n", port),
		  "fetch", "lab", "linux?...", 3 },
		{ toy_printf("[kernel k]\narch = x86_64\ngit = git://127.0.0.1:%u/linux\nfetch-timeout = 1s\n",
			     silent_port),
		  "fetch", "lab", "longer than the fetch-timeout of 1s", 3 },
		{ TOY_KERNEL "build = sh -c 'pahole-absent; echo a.c: error: bad; exit 1'\noutput.image = a\n",
		  "compile", "kernel", "compile: a.c: error: bad", 3 },
		{ TOY_KERNEL "branch = main~0\n", "fetch", "lab", "has no branch 'main~0'", 3 },
		{ TOY_KERNEL "commit = 1234567\n", "fetch", "lab", "has no commit 1234567", 3 },
		{ TOY_KERNEL "patches = absent.patch\n", "patch", "input", "absent.patch: No such file", 2 },
		{ TOY_KERNEL "patches = stale.patch\n", "patch", "kernel", "stale.patch does not apply", 3 },
		{ TOY_KERNEL "defconfig = rpi_defconfig\n", "configure", "kernel",
		  "No rule to make target 'rpi_defconfig'", 3 },
		{ TOY_KERNEL "fragments = typo.config\n", "configure", "input",
		  "typo.config:2: 'KASAN=y' is not of the form", 2 },
		{ TOY_KERNEL "cross-compile = absent-\n", "configure", "lab", "cannot run the compiler 'absent-gcc'",
		  3 },
		{ TOY_KERNEL "patches = broken.patch\n", "compile", "kernel",
		  "kernel k: compile: broken.c:1:2: error: #error no", 3 },
		{ TOY_KERNEL TOY_MODULE "dir = sub\n", "compile", "kernel",
		  "module m: compile: there is no Kbuild or Makefile in sub", 3 },
		{ TOY_KERNEL "build = ./absent\noutput.image = a\n", "compile", "lab", "./absent: not found", 3 },
		{ TOY_KERNEL "build = true\noutput.image = a\n", "compile", "kernel",
		  "output.image: there is no a among", 3 },
		{ TOY_KERNEL "build = true\noutput.image = api.h\n", "inspect", "kernel", "is not a bzImage", 3 },
		{ TOY_KERNEL "build = sleep 600\noutput.image = a\nbuild-timeout = 1s\n", NULL, "lab",
		  "longer than the build-timeout of 1s", 3 },
	};

	assert_int_equal(listen(silent, 1), 0);
	test_write(toy("stale.patch"), TOY_PATCH("main.c", "int other;"));
	test_write(toy("broken.patch"), TOY_PATCH("broken.c", "#error no"));
	test_write(toy("typo.config"), "# Sanitizers\nKASAN=y\n");
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		toy_conf(cases[i].sections);
		struct outcome run = toy_run("kernel", "build", "--json");
		json_auto_t *record = toy_record(cases[i].status, run);

		assert_contains(run.err, cases[i].error);
		assert_contains(toy_log(record), cases[i].error);
		assert_string_equal(text_at(record, "fault"), cases[i].fault);
		if (cases[i].stage)
			assert_string_equal(text_at(record, "stage"), cases[i].stage);
		assert_true(!strstr(run.out, "secret") && !strstr(toy_log(record), "secret"));
		assert_null(strstr(toy_run("check").out, "secret"));
	}
	toy_conf(TOY_KERNEL "patches = broken.patch\n");
	assert_contains(toy_expect(3, toy_run("kernel", "build")).out, "1 | #error no");
	toy_conf(TOY_KERNEL);
	toy_expect(0, toy_run("kernel", "build"));
}

static void the_configuration_is_checked_before_compiling(void **state)
{
	toy_conf(TOY_KERNEL "config = base.config\nfragments = mine.config\n");
	test_write(toy("base.config"), TOY_OPTIONS "CONFIG_UNMET_TOO=y\n");
	test_write(toy("mine.config"), "# CONFIG_KCOV is not set\nCONFIG_UNMET=y\n");
	json_auto_t *failed = toy_build(3);
	const char *shown = toy_expect(3, toy_run("kernel", "build")).out;

	assert_contains(text_at(failed, "error"), "fuzzing needs CONFIG_KCOV;");
	assert_null(strstr(toy_log(failed), "CC main.o"));
	assert_int_equal(json_array_size(json_at(failed, "lost")), 1);
	assert_contains(shown, "CONFIG_UNMET=y became n");
	assert_contains(shown, "CONFIG_KCOV (required)");
	assert_contains(shown, "CONFIG_KASAN: use after free");

	test_write(toy("mine.config"), text_at(failed, "fragment"));
	repository_commit(toy("linux"), "a.c", "", "Move on");
	json_auto_t *built = toy_build(0);

	assert_contains(test_read(text_at(built, "config")), "CONFIG_KASAN=y");
	assert_null(strstr(test_read(text_at(built, "config")), "CONFIG_KCOV is not set"));

	/* The same options, as another editor saved them. */
	SCOPED(buf_free) struct buf saved = { 0 };

	buf_puts(&saved, "\xef\xbb\xbf# Mine\r\n");
	for (const char *at = text_at(failed, "fragment"); *at; at++)
		buf_puts(&saved, *at == '\n' ? " \r\n\t" : (char[]){ *at, '\0' });
	test_write(toy("mine.config"), buf_str(&saved));
	json_auto_t *again = toy_build(0);

	assert_int_equal(id_of(again), id_of(built));
}

static void patches_apply_in_order_until_the_source_has_them(void **state)
{
	toy_conf(TOY_KERNEL "patches = \"-a $(b).patch\" windows.patch bare.patch\n");
	repository_commit(toy("linux"), "sub/notes", "old\n", "Take notes");
	test_write(toy("bare.patch"), "--- sub/notes.orig\n+++ sub/notes\n@@ -1 +1 @@\n-old\n+new\n");
	test_write(toy("-a $(b).patch"), "From: me\nSubject: [PATCH] a\n\n" TOY_PATCH("a.c", "int a;") "-- \n2.39\n");
	test_write(toy("windows.patch"), "\xef\xbb\xbf--- a/a.c\r\n+++ b/a.c\r\n@@ -1 +1,2 @@\r\n int a;\r\n+int b;");
	json_auto_t *patched = toy_build(0);

	assert_string_equal(text_at(patched, "parts.0.commit"), repository_git(toy("linux"), "rev-parse", "HEAD"));
	assert_string_equal(text_at(patched, "parts.0.patches.0"), "-a $(b).patch");
	assert_string_equal(test_read(toy_path("state/kernels/work/k/_main/k/src/a.c")), "int a;\nint b;\n");
	assert_string_equal(test_read(toy_path("state/kernels/work/k/_main/k/src/sub/notes")), "new\n");

	repository_commit(toy("linux"), "a.c", "int a;\n", "Take the first patch");
	json_auto_t *merged = toy_build(0);

	assert_contains(toy_log(merged), "has this patch already");
	assert_string_equal(text_at(merged, "build_id"), text_at(patched, "build_id"));
}

static void a_vendors_command_gets_its_arguments_and_leaves_named_outputs(void **state)
{
	static const char script[] =
		"#!/bin/sh -e\necho \"got $1 for $ARCH\"; mkdir -p out; cp \"$LABFUZZ_CONFIG\" out/.config\n"
		"make O=out bzImage\n";

	assert_int_equal(chmod(test_write(toy("linux/build.sh"), script), 0755), 0);
	repository_commit(toy("linux"), "README", "", "Add the script");
	test_write(toy("mine.config"), TOY_OPTIONS "CONFIG_CC_VERSION_TEXT=\"vendor cc 1.0\"\n");
	toy_conf(
		TOY_KERNEL
		"build = ./build.sh '$(id); \"x\"'\nfragments = mine.config\noutput.image = out/arch/x86/boot/bzImage\n"
		"output.vmlinux = out/vmlinux\noutput.build-dir = out\n" TOY_MODULE
		"build = sh -c 'make -C \"$KERNEL_SRC\" M=\"$PWD\" modules'\noutput.modules = probe.ko\n");
	json_auto_t *record = toy_build(0);

	assert_contains(toy_log(record), "got $(id); \"x\" for x86_64");
	assert_string_equal(text_at(record, "compiler"), "vendor cc 1.0");
	assert_string_equal(text_at(record, "parts.1.modules.0"), "probe.ko");
}

static void prebuilt_files_are_checked_and_take_a_module_from_a_folder(void **state)
{
	const char *prebuilt = "[kernel k]\narch = x86_64\nimage = out/vmlinux\nvmlinux = out/vmlinux\n";

	test_write(toy("out/.config"), "CONFIG_DEBUG_FS=y\n");
	toy_expect(0, test_run(NULL, (const char *const[]){ "make", "-C", toy_path("linux"), "O=../out",
							    "CROSS_COMPILE=x86_64-linux-gnu-", "bzImage", NULL }));
	toy_conf(prebuilt);
	assert_contains(toy_expect(1, toy_run("kernel", "build")).out, "CONFIG_KCOV (required)");
	toy_conf(toy_printf("%sfeedback = ftrace\n", prebuilt));
	assert_null(strstr(toy_run("kernel", "build").out, "KCOV"));

	toy_conf(prebuilt);
	test_write(toy("out/.config"), TOY_OPTIONS);
	toy_expect(0, toy_run("kernel", "build"));
	test_write(toy("my $(driver)/Kbuild"), "obj-m := two.o one.o\n");
	test_write(toy("my $(driver)/.gitignore"), "*\n");
	test_write(toy("my $(driver)/one.c"), "int one;\n");
	test_write(toy("my $(driver)/two.c"), "int two;\n");
	toy_conf(toy_printf("%s[module m]\nkernels = k\nfolder = my $(driver)\n", prebuilt));
	json_auto_t *first = toy_build(0);

	assert_string_equal(text_at(first, "parts.1.modules.0"), "two.ko");
	assert_false(toy_has("my $(driver)/one.ko"));
	test_write(toy("my $(driver)/one.o"), "left by the developer's own make");
	assert_contains(toy_run("kernel", "build").out, "is up to date");
	test_write(toy("my $(driver)/one.c"), "int one = 1;\n");
	json_auto_t *second = toy_build(0);

	assert_contains(toy_log(second), "CC [M] one.ko");
	assert_null(strstr(toy_log(second), "two.ko"));

	toy_conf("[kernel k]\narch = x86_64\nimage = out/vmlinux\n" TOY_MODULE);
	assert_contains(toy_expect(2, toy_run("kernel", "build")).err, "[kernel k] needs 'build-dir'");
}

static void a_module_is_told_what_those_before_it_export(void **state)
{
	repository_commit(toy("driver"), "Module.symvers", "first_symbol\n", "Export");
	test_write(toy("user/Kbuild"),
		   "$(info exports: $(shell cat $(KBUILD_EXTRA_SYMBOLS) </dev/null))\nobj-m := user.o\n");
	test_write(toy("user/user.c"), "int user;\n");
	toy_conf(TOY_KERNEL TOY_MODULE "[module user]\nkernels = k\nfolder = user\n");
	json_auto_t *first = toy_build(0);

	assert_contains(toy_log(first), "exports: first_symbol");
	repository_commit(toy("driver"), "Module.symvers", "second_symbol\n", "Rename");
	json_auto_t *second = toy_build(0);

	assert_contains(toy_log(second), "exports: second_symbol");
}

static void a_folder_includes_the_repositories_within_it(void **state)
{
	static const char *const tops[] = { "plain", "driver" };

	test_write(toy("plain/Kbuild"), "obj-m := probe.o\n");
	test_write(toy("driver/private"), "");
	test_write(toy("driver/.git/info/exclude"), "private");
	for (size_t i = 0; i < ARRAY_LEN(tops); i++) {
		const char *outer = toy(toy_printf("%s/a,\"b", tops[i])), *inner = toy_printf("%s/c", outer);

		repository_init(outer);
		repository_commit(outer, "README", "", "The outer");
		repository_init(inner);
		repository_commit(inner, "value.h", "#define VALUE 1\n", "The inner");
		toy_conf(toy_printf(TOY_KERNEL "[module m]\nkernels = k\nfolder = %s\n", tops[i]));
		repository_write(toy(tops[i]), "probe.c", "int probe;\n");
		for (int value = 1; value <= 2; value++) {
			const char *text = toy_printf("#define VALUE %d\n", value);

			repository_write(inner, "value.h", text);
			toy_expect(0, toy_run("kernel", "build"));
			assert_string_equal(test_read(toy_path("state/kernels/work/k/_main/m/src/a,\"b/c/value.h")),
					    text);
		}
		assert_contains(toy_run("kernel", "build").out, "is up to date");
	}
	assert_false(toy_has("state/kernels/work/k/_main/m/src/private"));
}

static void the_kernels_folder_may_be_a_link_to_another_disk(void **state)
{
	test_write(toy("disk/README"), "");
	test_write(toy("state/README"), "");
	assert_int_equal(symlink("../disk", toy_path("state/kernels")), 0);
	toy_conf(TOY_KERNEL TOY_MODULE);
	json_auto_t *record = toy_build(0);

	assert_string_equal(text_at(record, "parts.1.modules.0"), "probe.ko");
}

static void a_folder_may_hold_the_state_directory(void **state)
{
	test_write(toy("Kbuild"), "obj-m := one.o\n");
	test_write(toy("one.c"), "int one;\n");
	toy_conf(TOY_KERNEL "[module m]\nkernels = k\nfolder = .\n");
	toy_expect(0, toy_run("kernel", "build"));
	assert_contains(toy_run("kernel", "build").out, "is up to date");
	repository_init(toy(""));
	repository_git(toy(""), "commit", "--allow-empty", "--message=Nothing");
	toy_expect(0, toy_run("kernel", "build"));
	assert_contains(toy_run("kernel", "build").out, "is up to date");
}

static void a_state_directory_that_make_would_expand_is_refused(void **state)
{
	test_write(toy("lab.conf"), "[lab]\nstate = $(shell x)\n" TOY_KERNEL);
	assert_contains(toy_expect(2, toy_run("kernel", "build")).err,
			"the state directory: the kernel's makefiles cannot take");
}

static const char *gated_lab(void)
{
	toy_conf(toy_printf(TOY_KERNEL "make-args = GATE=%s\n", toy_path("gate")));
	toy_expect(0, toy_run("kernel", "build"));
	repository_commit(toy("linux"), "gate.c", "int gate;\n", "Take long");
	return toy_path("lab.conf");
}

static pid_t await_gate(void)
{
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; clock_ms() < deadline_ms; clock_sleep_ms(20))
		if (toy_has("gate.pid") && strchr(test_read(toy_path("gate.pid")), '\n'))
			return (pid_t)strtol(test_read(toy_path("gate.pid")), NULL, 10);
	test_fail("the build never reached gate.c");
}

/* Nobody may be there to reap it, so a zombie counts. */
static void await_death(pid_t pid)
{
	const char *const argv[] = { "grep", "-q", "^State:.[^Z]", toy_printf("/proc/%d/status", pid), NULL };

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; test_run(NULL, argv).status == 0; clock_sleep_ms(20))
		if (clock_ms() > deadline_ms)
			test_fail("a part of the build outlived labfuzz");
}

static void a_build_that_is_killed_leaves_nothing_running_or_half_made(void **state)
{
	const char *conf = gated_lab();

	for (const int *signal = (const int[]){ SIGINT, SIGKILL, 0 }; *signal; signal++) {
		struct background build = background_labfuzz("kernel", "build", "-c", conf);
		pid_t waiter = await_gate();

		assert_int_equal(background_finish(&build, *signal).status, *signal == SIGINT ? 3 : 128 + SIGKILL);
		await_death(waiter);
		assert_int_equal(unlink(toy_path("gate.pid")), 0);
	}
	test_write(toy("gate"), "");
	json_auto_t *record = toy_build(0);

	assert_int_equal(id_of(record), 2);
	assert_contains(toy_log(record), "CC gate.o");
	assert_null(strstr(toy_log(record), "CC fork.o"));
}

static void two_commands_at_once_make_one_build(void **state)
{
	const char *conf = gated_lab();
	struct background first = background_labfuzz("kernel", "build", "--json", "-c", conf);

	await_gate();
	struct background second = background_labfuzz("kernel", "build", "--json", "-c", conf);
	const char *url = test_read(toy_path("state/api.url"));
	unsigned port = strtoul(strrchr(url, ':') + 1, NULL, 10);
	const char *request = toy_printf("GET /api/v1/build-jobs/2 HTTP/1.0\r\nHost: 127.0.0.1:%u\r\n\r\n", port);
	SCOPED(buf_free) struct buf reply = { 0 };

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; !strstr(buf_str(&reply), "running"); clock_sleep_ms(20)) {
		assert_true(clock_ms() < deadline_ms);
		test_exchange(port, request, &reply);
	}
	test_write(toy("gate"), "");
	json_auto_t *made = toy_record(0, background_finish(&first, 0));
	json_auto_t *shared = toy_record(0, background_finish(&second, 0));

	assert_int_equal(id_of(made), 2);
	assert_int_equal(id_of(shared), 2);
}

static void mistakes_in_lab_conf_are_named(void **state)
{
	static const struct {
		const char *sections, *problem;
	} cases[] = {
		{ TOY_KERNEL "image = a\n", "give only one of 'image' and 'git'" },
		{ TOY_KERNEL "branch = a\ntag = b\n", "give only one of 'branch' and 'tag'" },
		{ TOY_KERNEL "commit = v6.12\n", "'v6.12' is not a hash" },
		{ TOY_KERNEL "config = a\ndefconfig = b\n", "give only one of 'config' and 'defconfig'" },
		{ TOY_KERNEL "defconfig = --eval\n", "makefiles cannot take '--eval'" },
		{ TOY_KERNEL "cross-compile = $(shell x)\n", "for the '$' in it" },
		{ TOY_KERNEL "make-args = 'CC=$(shell x)'\n", "would act on the '$'" },
		{ TOY_KERNEL "make-args = --eval=x\n", "'--eval=x' is not of the form NAME=VALUE" },
		{ TOY_KERNEL "make-args = O=x\n", "labfuzz sets O itself" },
		{ TOY_KERNEL "build = make\n", "needs 'output.image'" },
		{ TOY_KERNEL "build = make\noutput.image = ../a\n", "is not a path inside the source" },
		{ TOY_KERNEL "output.image = a\n", "output.image: it needs 'build'" },
		{ TOY_KERNEL "vmlinux = a\n", "vmlinux: it is for a prebuilt kernel" },
		{ "[kernel k]\narch = arm64\nimage = a\npatches = b\n", "patches: it needs a source" },
		{ "[kernel k]\narch = arm64\nurl = http://127.0.0.1/a\n", "it needs 'sha256'" },
		{ "[kernel k]\narch = arm64\nurl = http://127.0.0.1/a\nsha256 = abc\n",
		  "is not the 64 hexadecimal digits" },
		{ TOY_KERNEL "[module m]\nkernels = kk\ngit = a\n", "there is no [kernel kk]; the nearest is 'k'" },
		{ TOY_KERNEL "[module m]\nkernels = k\n", "[module m] needs a source" },
		{ TOY_KERNEL "[module k]\nkernels = k\ngit = a\n", "has the name of a kernel" },
		{ TOY_KERNEL TOY_MODULE "build = make\n", "it needs 'output.modules'" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		toy_conf(cases[i].sections);
		const char *problems = toy_expect(2, toy_run("check")).err;

		assert_contains(problems, cases[i].problem);
		assert_contains(problems, ": 1 problem");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(a_build_is_recorded_cached_and_incremental),
		toy_test(a_branch_a_tag_and_a_commit_each_name_their_own),
		toy_test(each_failure_names_its_stage_and_cause),
		toy_test(the_configuration_is_checked_before_compiling),
		toy_test(patches_apply_in_order_until_the_source_has_them),
		toy_test(a_vendors_command_gets_its_arguments_and_leaves_named_outputs),
		toy_test(prebuilt_files_are_checked_and_take_a_module_from_a_folder),
		toy_test(a_module_is_told_what_those_before_it_export),
		toy_test(a_folder_includes_the_repositories_within_it),
		toy_test(the_kernels_folder_may_be_a_link_to_another_disk),
		toy_test(a_folder_may_hold_the_state_directory),
		toy_test(a_state_directory_that_make_would_expand_is_refused),
		toy_test(a_build_that_is_killed_leaves_nothing_running_or_half_made),
		toy_test(two_commands_at_once_make_one_build),
		toy_test(mistakes_in_lab_conf_are_named),
	};

	/* A proxy would answer in place of the closed port. */
	setenv("no_proxy", "127.0.0.1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
