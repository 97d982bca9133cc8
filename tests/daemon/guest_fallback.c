/* Runs on a module from git: a good night, two working trees, and a night whose build does not come up. */
#include "tests/support/background.h"
#include "tests/support/demo.h"

#include <signal.h>

/* It has the demo driver's device name, which the descriptions open, and nothing that could crash. */
#define MODULE \
	"#include <linux/cred.h>\n#include <linux/fs.h>\n#include <linux/miscdevice.h>\n#include <linux/module.h>\n\n" \
	"static int widget_open(struct inode *inode, struct file *file)\n{\n%s\treturn nonseekable_open(inode, file);\n}\n\n" \
	"static const struct file_operations fops = { .owner = THIS_MODULE, .open = widget_open };\n" \
	"static struct miscdevice device = { MISC_DYNAMIC_MINOR, \"planted\", &fops, .mode = 0666 };\n\n" \
	"static int __init widget_init(void)\n{\n%s\treturn misc_register(&device);\n}\n" \
	"module_init(widget_init);\nMODULE_DESCRIPTION(\"A test\");\nMODULE_LICENSE(\"GPL\");\n"

static const char *conf, *state_dir;

static void write_module(const char *path, const char *in_open, const char *in_init)
{
	SCOPED(freep) char *text = xasprintf(MODULE, in_open, in_init);

	test_write(path, text);
}

static void shell(const char *script)
{
	SCOPED(freep) char *text = xasprintf("cd \"$1\"; %s", script);
	struct outcome outcome = test_run(NULL, (const char *const[]){ "sh", "-ec", text, "sh", test_path("."), NULL });

	if (outcome.status)
		test_fail("%s: %s", script, outcome.err);
}

static void commit(const char *in_init)
{
	write_module("repository/widget.c", "", in_init);
	shell("cd repository; git init -q; git add .; git -c user.name=t -c user.email=t@example.org commit -qm Change");
}

static int write_lab(void **state)
{
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:0\n"
			       "[board a]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n"
			       "devices = /dev/planted\nquarantine.attempts = 1\n"
			       "[kernel k]\narch = x86_64\nimage = %s\nvmlinux = %s\nroot = %s\n"
			       "[module widget]\nkernels = k\ngit = repository\n"
			       "[campaign night]\nkernels = k\nboards = a\nenable = openat$planted\nsandbox = user\n"
			       "repro.share = 0\n",
			       demo_kernel(ARCH_X86_64), demo_vmlinux(ARCH_X86_64), demo_root(ARCH_X86_64));

	conf = test_write("lab.conf", text);
	state_dir = test_path("state");
	test_write("repository/Kbuild", "obj-m := widget.o\n");
	commit("");
	return 0;
}

static bool has_coverage(const json_t *status)
{
	return json_integer_value(json_at(status, "campaigns.0.coverage")) > 0 &&
	       json_integer_value(json_at(status, "campaigns.0.programs")) > 0;
}

static bool has_reached_its_focus(const json_t *status)
{
	return json_integer_value(json_at(status, "campaigns.0.kernels.0.focus.reached")) > 0;
}

static bool has_a_bug(const json_t *status)
{
	return json_at(status, "campaigns.0.bugs.0") != NULL;
}

static json_t *run_until(struct background run, bool (*ready)(const json_t *status), int exit_status)
{
	json_decref(background_await(&run, state_dir, ready));

	struct outcome ended = background_finish(&run, SIGINT);

	if (ended.status != exit_status)
		test_fail("exit status %d:\n%s", ended.status, ended.err);
	return outcome_json(ended);
}

static void a_new_build_passes_on_the_boot_that_fuzzes(void **state)
{
	json_auto_t *night =
		run_until(background_labfuzz("campaign", "run", "night", "--json", "-c", conf), has_coverage, 0);

	assert_string_equal(text_at(night, "kernels.0.boot_test"), "passed");
	assert_true(number_at(night, "kernels.0.build.id") == 1);
	assert_true(number_at(night, "boards.0.boots") == 1);
	assert_true(number_at(night, "boards.0.time.booting") > 0 && number_at(night, "boards.0.time.fuzzing") > 0);
}

static void a_working_tree_is_fuzzed_where_it_changed(void **state)
{
	shell("git clone -q repository tree");
	write_module("tree/widget.c",
		     "\tpr_notice_once(\"capable: %d\\n\", ns_capable(current_user_ns(), CAP_NET_RAW));\n", "");

	json_auto_t *run = run_until(
		background_labfuzz("campaign", "run", "night", "--tree", test_path("tree"), "--json", "-c", conf),
		has_reached_its_focus, 0);

	assert_contains(text_at(run, "tree"), "/tree");
	assert_true(number_at(run, "kernels.0.build.id") == 2);
	assert_in_range(number_at(run, "kernels.0.focus.blocks"), 1, 4);
	/* In the board's own sandbox, programs are root of their user namespace. */
	assert_contains(test_read(test_path("state/boards/a/console.log")), "capable: 0");
}

static void a_change_that_always_crashes_is_a_finding(void **state)
{
	write_module("tree/widget.c", "\tBUG_ON(file);\n", "");

	json_auto_t *run = run_until(
		background_labfuzz("campaign", "run", "--tree", test_path("tree"), "--json", "-c", conf), has_a_bug, 1);

	assert_contains(text_at(run, "bugs.0.title"), "widget_open");
	assert_true(number_at(run, "kernels.0.focus.reached") == 0);
	assert_true(json_is_true(json_at(run, "kernels.0.focus.crashed")));
}

static void a_build_that_does_not_come_up_gives_way_to_the_last_good_one(void **state)
{
	commit("\tpanic(\"no widget\");\n");

	json_auto_t *night =
		run_until(background_labfuzz("campaign", "run", "night", "--json", "-c", conf), has_coverage, 3);

	assert_contains(text_at(night, "error"), "the run fell back to build 1");
	assert_string_equal(text_at(night, "fault"), "kernel");
	assert_string_equal(text_at(night, "kernels.0.boot_test"), "failed");
	assert_string_equal(text_at(night, "kernels.0.failure.stage"), "boot");
	assert_contains(test_read(text_at(night, "kernels.0.failure.log")), "no widget");
	assert_true(json_is_false(json_at(night, "boards.0.quarantined")));
	assert_true(number_at(night, "previous.id") == 1);
	assert_true(number_at(night, "coverage_change") ==
		    number_at(night, "coverage") - number_at(night, "previous.coverage"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_build_passes_on_the_boot_that_fuzzes),
		cmocka_unit_test(a_working_tree_is_fuzzed_where_it_changed),
		cmocka_unit_test(a_change_that_always_crashes_is_a_finding),
		cmocka_unit_test(a_build_that_does_not_come_up_gives_way_to_the_last_good_one),
	};

	return cmocka_run_group_tests(tests, write_lab, NULL);
}
