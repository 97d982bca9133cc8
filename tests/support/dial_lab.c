#include "tests/support/dial_lab.h"

#include "base/arena.h"
#include "base/file.h"
#include "tests/support/demo.h"

#include <signal.h>

#define SOURCE \
	"#include <linux/fs.h>\n#include <linux/miscdevice.h>\n#include <linux/module.h>\n\n" \
	"#define REVISION %u\n#define DIAL_TURN 0x4401\n#define POSITIONS 8\n\n" \
	"static noinline long dial_turn(unsigned long position)\n{\n" \
	"\tWARN_ON(position >= POSITIONS);\n\treturn REVISION;\n}\n\n" \
	"static noinline long dial_ioctl(struct file *file, unsigned int command, unsigned long position)\n{\n" \
	"\tif (command != DIAL_TURN)\n\t\treturn -ENOTTY;\n%s\treturn dial_turn(position);\n}\n\n" \
	"static const struct file_operations dial_operations = { .owner = THIS_MODULE, .unlocked_ioctl = dial_ioctl };\n" \
	"static struct miscdevice dial = { MISC_DYNAMIC_MINOR, \"dial\", &dial_operations, .mode = 0666 };\n\n" \
	"static int __init dial_init(void)\n{\n\treturn %s;\n}\n" \
	"module_init(dial_init);\nMODULE_DESCRIPTION(\"A dial\");\nMODULE_LICENSE(\"GPL\");\n"

#define DESCRIPTION \
	"resource fd_dial[fd]\n" \
	"openat$dial(dir cwd, file ptr[in, string[\"/dev/dial\"]], flags const[2], mode const[0]) fd_dial\n" \
	"ioctl$DIAL_TURN(fd fd_dial, cmd const[0x4401], position intptr[0:15])\n"

#define CONF \
	"[lab]\nstate = state\nlisten = 127.0.0.1:0\nextra-descriptions = descriptions\n" \
	"[board guest]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\ndevices = /dev/dial\n" \
	"[kernel demo]\narch = x86_64\nimage = %s\nvmlinux = %s\nroot = %s\n" \
	"[module dial]\nkernels = demo\ngit = dial\nbranch = %s\n" \
	"[campaign nightly]\nkernels = demo\nboards = guest\nduration = 1h\nenable = openat$dial ioctl$DIAL_TURN\n"

#define PROGRAMS_OF_A_NIGHT 500

static struct arena kept;

static const char *in_lab(const char *name, const char *file)
{
	return arena_printf(&kept, "%s/%s", name, file);
}

const char *dial_git_argv(const struct dial_lab *lab, const char *const *words)
{
	const char *argv[24] = { "git",
				 "-C",
				 lab->repository,
				 "-c",
				 "user.name=A \"Tester\" O'Dial",
				 "-c",
				 "user.email=tester@example.org",
				 "-c",
				 "commit.gpgSign=false" };
	size_t argc = 0;

	while (argv[argc])
		argc++;
	while (*words && argc + 1 < ARRAY_LEN(argv))
		argv[argc++] = *words++;

	struct outcome git = test_run(NULL, argv);

	if (git.status != 0)
		test_fail("git: %s", git.err);
	return arena_printf(&kept, "%.*s", (int)strlen(git.out) - (git.out[0] != '\0'), git.out);
}

struct dial_lab dial_lab_new(const char *name)
{
	const enum arch arch = ARCH_X86_64;
	struct dial_lab lab = {
		.conf = test_write(
			in_lab(name, "lab.conf"),
			arena_printf(&kept, CONF, demo_kernel(arch), demo_vmlinux(arch), demo_root(arch), DIAL_BRANCH)),
		.state_dir = test_path(in_lab(name, "state")),
		.repository = test_path(in_lab(name, "dial")),
	};

	test_write(in_lab(name, "descriptions/dial.txt"), DESCRIPTION);
	test_write(in_lab(name, "dial/Kbuild"), "obj-m := dial.o\n");
	dial_git(&lab, "init", "-q", "-b", DIAL_BRANCH);
	return lab;
}

static const char *commit(const struct dial_lab *lab, enum dial_form form, const char *title)
{
	static const char *const checks[] = {
		[DIAL_SOUND] = "\tif (position >= POSITIONS)\n\t\treturn -EINVAL;\n",
		[DIAL_BUGGY] = "",
		[DIAL_WRONG_FIX] = "\tif (!file)\n\t\treturn -EINVAL;\n",
		[DIAL_OTHER_CRASH] = "\tif (WARN_ON(position >= POSITIONS))\n\t\treturn -EINVAL;\n",
		[DIAL_BROKEN] = "\tposition = no_such_function(position);\n",
		[DIAL_UNLOADABLE] = "",
	};
	const char *source = arena_printf(&kept, SOURCE, lab->commits, checks[form],
					  form == DIAL_UNLOADABLE ? "dial.name ? -ENODEV : 0" : "misc_register(&dial)");
	struct error err;

	assert_ok(file_write(in_lab(lab->repository, "dial.c"), source, strlen(source), 0644, &err), &err);
	dial_git(lab, "add", ".");
	dial_git(lab, "commit", "-q", "-m", title);
	return dial_git(lab, "rev-parse", "HEAD");
}

const char *dial_commit(struct dial_lab *lab, enum dial_form form, const char *title)
{
	lab->commits++;
	return commit(lab, form, title);
}

const char *dial_patch(struct dial_lab *lab, enum dial_form form, const char *name)
{
	commit(lab, form, "dial: don't turn \"too far\"; $(id)");

	const char *path = test_write(name, dial_git(lab, "format-patch", "-1", "--stdout"));

	dial_git(lab, "reset", "-q", "--hard", "HEAD~");
	return path;
}

json_t *dial_expect(struct outcome outcome, int status)
{
	if (outcome.status != status)
		test_fail("exit status %d, not %d\n%s\n%s", outcome.status, status, outcome.out, outcome.err);
	return outcome_json(outcome);
}

static json_t *run_night(const struct dial_lab *lab, const char *fail_on, bool (*is_over)(const json_t *status),
			 int status)
{
	struct background night =
		background_labfuzz("campaign", "run", "nightly", "--fail-on", fail_on, "--json", "-c", lab->conf);

	json_decref(background_await(&night, lab->state_dir, is_over));
	return dial_expect(background_finish(&night, SIGTERM), status);
}

static bool has_crashed_or_fuzzed(const json_t *status)
{
	return json_number_value(json_at(status, "boards.0.crashes")) > 0 ||
	       json_number_value(json_at(status, "boards.0.programs")) >= PROGRAMS_OF_A_NIGHT;
}

static bool has_reproduced(const json_t *status)
{
	return json_is_string(json_at(status, "campaigns.0.bugs.0.reproducer")) &&
	       json_is_null(json_at(status, "boards.0.reproducing"));
}

json_t *dial_night(const struct dial_lab *lab, const char *fail_on, int status)
{
	return run_night(lab, fail_on, has_crashed_or_fuzzed, status);
}

void dial_find_bug(const struct dial_lab *lab)
{
	json_auto_t *night = run_night(lab, "new", has_reproduced, 1);

	assert_int_equal(json_array_size(json_at(night, "bugs")), 1);
	assert_int_equal(number_at(night, "bugs.0.id"), 1);
	assert_string_equal(text_at(night, "bugs.0.title"), DIAL_TITLE);
	assert_string_equal(text_at(night, "bugs.0.status"), "new");
	assert_string_equal(text_at(night, "bugs.0.reproducer"), "c");
}

const json_t *dial_step(const json_t *inquiry, const char *commit)
{
	const json_t *step, *last = NULL;
	size_t i;

	json_array_foreach(json_at(inquiry, "steps"), i, step)
		if (strcmp(text_at(step, "commit"), commit) == 0)
			last = step;
	return last;
}
