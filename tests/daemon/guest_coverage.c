/* The commands on a corpus's coverage, and a focus that is wrong. Only the last case boots. */
#include "tests/daemon/coverage_lab.h"
#include "tests/support/http.h"

#include <signal.h>

#define CAMPAIGN "[campaign c]\nkernels = k\nboards = a\n"

/* The wiring of a board that never boots. Its SSH port is held, so that it is nobody else's. */
static const char *never_boots(void)
{
	static char *wiring;
	unsigned port;

	if (wiring)
		return wiring;
	test_hold_port(&port);
	return wiring = xasprintf("power = command\npower.on = true\npower.off = true\nconsole = command\n"
				  "console.command = cat\ndeploy = none\nssh.host = 127.0.0.1\nssh.port = %u\n"
				  "boot-timeout = 30m\n",
				  port);
}

static void assert_refused(struct outcome run, int status, const char *cause)
{
	assert_contains(run.err, cause);
	assert_int_equal(run.status, status);
}

static void source_coverage_leads_from_a_folder_to_a_program(void **state)
{
	struct coverage_lab lab = coverage_lab_write("source", EMULATED, "");
	unsigned line = coverage_lab_seed(&lab, (struct seed[]){ { UMASK, IN_UMASK }, { GETPID, IN_GETPID } }, 2);
	SCOPED(freep) char *place = xasprintf("kernel/sys.c:%u", line);
	json_auto_t *folder = json_with_status(coverage_lab_run(&lab, "corpus", "coverage", "kernel/", "--json"), 0);

	assert_number(folder, "total.blocks_covered", 2);
	assert_true(number_at(folder, "total.blocks") > 1000);

	struct background daemon = background_labfuzz("daemon", "-c", lab.conf);

	json_decref(background_await(&daemon, lab.dir, has_answered));
	json_auto_t *reached = json_with_status(coverage_lab_run(&lab, "corpus", "coverage", place, "--json"), 0);

	assert_int_equal(json_array_size(json_at(reached, "programs")), 1);
	assert_string_equal(text_at(reached, "programs.0"), UMASK);
	assert_contains(coverage_lab_run(&lab, "corpus", "coverage", "demo/driver/stream.c").out, "planted_resume");
	assert_refused(coverage_lab_run(&lab, "corpus", "coverage", "kernel/sys.c:1"), 2, "no block begins at line 1");
	assert_refused(coverage_lab_run(&lab, "corpus", "coverage", "kernel/sy &"), 2,
		       "no instrumented code in 'kernel/sy &'");
	assert_refused(coverage_lab_run(&lab, "corpus", "coverage", "--by", "word"), 2, "'word' is not folder");
	assert_int_equal(
		coverage_lab_run(&lab, "corpus", "coverage", "kernel/sys.c", "--lcov", test_path("sys.info")).status,
		0);
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);

	struct outcome html = test_run(
		NULL, (const char *const[]){ "genhtml", "-o", test_path("html"), test_path("sys.info"), NULL });

	assert_string_equal(html.err, "");
	assert_int_equal(html.status, 0);
	assert_contains(test_read(test_path("sys.info")), "FNDA:1," IN_UMASK "\n");
	assert_contains(test_read(test_path("sys.info")), "FNDA:0," UNREACHED "\n");
}

/* A repository with the kernel's kernel/sys.c, whose commits add umask()'s body and then a document. */
static void make_repository(void)
{
	static const char script[] =
		"set -e; mkdir -p \"$1/kernel\"; cd \"$1\"; real=$(dirname \"$2\")/source; git init -q\n"
		"commit() { git add .; git -c user.name=test -c user.email=test@localhost commit -qm \"$1\"; }\n"
		"cp \"$real/Makefile\" \"$real/MAINTAINERS\" .\n"
		"sed '/xchg(&current->fs->umask/d' \"$real/kernel/sys.c\" >kernel/sys.c; commit first\n"
		"cp \"$real/kernel/sys.c\" kernel; commit code\n"
		"echo text >README; commit text\n"
		"git format-patch -1 --stdout HEAD~1 >../code.patch\n"
		"sed 's/^+\\t.*/+\\tother();/' ../code.patch >../other.patch\n";
	struct outcome run =
		test_run(NULL, (const char *const[]){ "/bin/sh", "-c", script, "sh", test_path("focus/tree"),
						      demo_vmlinux(ARCH_X86_64), NULL });

	if (run.status)
		test_fail("%s", run.err);
}

static void a_focus_names_blocks_or_is_refused(void **state)
{
	static const struct {
		const char *keys, *error;
		int most_blocks;
	} cases[] = {
		{ "focus.commits = HEAD~2..HEAD\n", .most_blocks = 4 },
		{ "focus.patch = code.patch\nfocus.commits = HEAD~1\n", .most_blocks = 4 },
		{ "focus.modules = planted.ko\n", .most_blocks = 2000 },
		{ "focus.paths = kernel/sys.c Documentation\n", .error = "no instrumented code in 'Documentation'" },
		{ "focus.modules = absent\n", .error = "no instrumented module 'absent'" },
		{ "focus.commits = HEAD\n", .error = "HEAD changes no instrumented code" },
		{ "focus.commits = $(true)..HEAD\n", .error = "$(true)..HEAD" },
		{ "focus.commits = --output=x\n", .error = "is not one commit or one range" },
		{ "focus.patch = other.patch\n", .error = "the source lacks the change at b/kernel/sys.c:" },
		{ "focus.patch = lab.conf\n", .error = "has no hunk" },
		{ "focus.patch = absent.patch\n", .error = "No such file" },
	};

	make_repository();
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(freep) char *sections = xasprintf("source = tree\n" CAMPAIGN "duration = 1s\n%s", cases[i].keys);
		struct coverage_lab lab = coverage_lab_write("focus", never_boots(), sections);
		struct outcome run = run_labfuzz(NULL, "campaign", "run", "c", "--json", "-c", lab.conf);

		if (cases[i].error) {
			assert_refused(run, 2, cases[i].error);
			continue;
		}
		json_auto_t *summary = json_with_status(run, 3);

		assert_in_range((int)number_at(summary, "kernels.0.focus.blocks"), 1, cases[i].most_blocks);
		assert_number(summary, "kernels.0.focus.reached", 0);
	}
}

static bool has_campaign(const json_t *status)
{
	return json_is_integer(json_at(status, "boards.0.campaign"));
}

static bool has_operation(const json_t *status)
{
	return json_is_object(json_at(status, "boards.0.operation"));
}

static void a_minimization_and_a_campaign_exclude_each_other(void **state)
{
	struct coverage_lab lab = coverage_lab_write("busy", never_boots(), CAMPAIGN);

	assert_refused(coverage_lab_run(&lab, "corpus", "audit"), 2, "no kernel has a corpus");
	assert_refused(coverage_lab_run(&lab, "corpus", "audit", "--kernel", "x"), 2, "there is no kernel x");
	coverage_lab_seed(&lab, (struct seed[]){ { UMASK, IN_UMASK }, { UMASK UMASK, IN_UMASK } }, 2);

	struct background daemon = background_labfuzz("daemon", "-c", lab.conf);

	json_decref(background_await(&daemon, lab.dir, has_answered));
	struct background minimize = background_labfuzz("corpus", "minimize", "-c", lab.conf);

	json_decref(background_await(&daemon, lab.dir, has_operation));
	assert_refused(run_labfuzz(NULL, "campaign", "run", "c", "-c", lab.conf), 3, "its corpus is being minimized");
	assert_refused(background_finish(&minimize, SIGINT), 3, "stopped");

	struct background campaign = background_labfuzz("campaign", "run", "c", "--json", "-c", lab.conf);

	json_decref(background_await(&daemon, lab.dir, has_campaign));
	assert_refused(coverage_lab_run(&lab, "corpus", "minimize"), 3, "in use by a campaign");
	assert_refused(coverage_lab_run(&lab, "corpus", "audit"), 3, "board a is fuzzing in campaign c");
	json_auto_t *summary = outcome_json(background_finish(&campaign, SIGINT));

	assert_number(summary, "corpus", 2);
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
}

static void a_false_claim_fails_the_audit_and_keeps_its_witness(void **state)
{
	static const struct seed seeds[] = {
		{ UMASK, IN_UMASK },
		{ UMASK GETPID, IN_GETPID },
		{ GETPID UMASK, UNREACHED },
		{ "no_such_call()\n", "__do_sys_times" },
		{ "openat(0xffffffffffffff9c, &AUTO='/dev/watchdog\\x00', 0x0, 0x0)\n", "__do_sys_gettid" },
	};
	struct coverage_lab lab = coverage_lab_write("audit", EMULATED, "");

	coverage_lab_seed(&lab, seeds, ARRAY_LEN(seeds));
	json_auto_t *audit = json_with_status(coverage_lab_run(&lab, "corpus", "audit", "--json"), 1);

	assert_number(audit, "entries", 5);
	assert_number(audit, "claimed", 3);
	assert_number(audit, "reproduced", 2);
	assert_number(audit, "kernels.0.unreadable", 2);
	assert_string_equal(text_at(audit, "kernels.0.misses.0.program"), GETPID UMASK);

	json_auto_t *minimized = json_with_status(coverage_lab_run(&lab, "corpus", "minimize", "--json"), 0);
	json_auto_t *after =
		json_with_status(coverage_lab_run(&lab, "corpus", "coverage", "kernel/sys.c", "--json"), 0);
	const char *left = coverage_lab_run(&lab, "corpus", "export", "-").out;

	assert_number(minimized, "kernels.0.unproved", 1);
	assert_in_range((int)number_at(minimized, "kept"), 3, 4);
	assert_true(number_at(minimized, "coverage") > 3);
	assert_true(number_at(after, "entries") == number_at(minimized, "kept"));
	assert_true(number_at(after, "total.blocks_covered") >= 4);
	assert_contains(left, GETPID UMASK);
	assert_contains(left, "no_such_call()");
}

static void an_audit_has_the_rights_of_the_campaign(void **state)
{
	/* The call gets that far only for root of a user namespace. */
	static const struct seed seed = { "setuid(0x0)\n", "flag_nproc_exceeded" };
	struct coverage_lab lab =
		coverage_lab_write("rights", EMULATED "sandbox = user\n", CAMPAIGN "sandbox = namespace\n");

	coverage_lab_seed(&lab, &seed, 1);
	json_auto_t *audit = json_with_status(coverage_lab_run(&lab, "corpus", "audit", "--json"), 0);

	assert_number(audit, "reproduced", 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(source_coverage_leads_from_a_folder_to_a_program),
		cmocka_unit_test(a_focus_names_blocks_or_is_refused),
		cmocka_unit_test(a_minimization_and_a_campaign_exclude_each_other),
		cmocka_unit_test(a_false_claim_fails_the_audit_and_keeps_its_witness),
		cmocka_unit_test(an_audit_has_the_rights_of_the_campaign),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
