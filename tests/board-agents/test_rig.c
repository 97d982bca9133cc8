/* Choosing drivers from a section, and a physical board made of commands. */
#include "board-agents/rig.h"
#include "tests/support/expect.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#include <sys/stat.h>
#include <unistd.h>

#define EMULATED "arch=x86_64\npower=qemu\nconsole=qemu\ndeploy=qemu\n"
#define SWITCH "power=command\npower.on=record on\npower.off=record off\npower.off-time=0s\n"
#define WIRED "arch=arm64\n" SWITCH "console=command\nconsole.command=cat\n"
#define PHYSICAL WIRED "ssh.host=127.0.0.1\n"

static const char *declare(struct conf_section *board)
{
	struct conf_problems *problems = conf_problems_new();

	rig_declare(board, problems);
	return section_problems(board, problems);
}

static void each_mistake_is_reported_once(void **state)
{
	static const struct {
		const char *keys, *problem;
	} cases[] = {
		{ EMULATED, NULL },
		{ EMULATED "qemu.memory=512M\nqemu.cpus=2\nqemu.accel=tcg", NULL },
		{ EMULATED "qemu.args=-netdev user,id=b,restrict=on", NULL },
		{ PHYSICAL "deploy=none", NULL },
		{ PHYSICAL "deploy=command\ndeploy.command=sh -c 'kernel=$1; ls ${kernel}' - {kernel} {}", NULL },
		{ EMULATED "power=qmeu\nqemu.cpus=2", "'qemu'" },
		{ PHYSICAL "deploy=none\npower=comand", "'command'" },
		{ EMULATED "qemu.cpu=2", "'qemu.cpus'" },
		{ EMULATED "qemu.cpus=0", "qemu.cpus" },
		{ EMULATED "ssh.host=127.0.0.1", "unknown key 'ssh.host'" },
		{ EMULATED "qemu.args=--nic user", "gives the board a route out" },
		{ PHYSICAL, "'deploy'" },
		{ WIRED "deploy=none", "'ssh.host'" },
		{ PHYSICAL "deploy=none\nssh.port=65536", "ssh.port" },
		{ PHYSICAL "deploy=none\ndeploy.cmdline=quiet", "unknown key 'deploy.cmdline'" },
		{ PHYSICAL "deploy=qemu", "deploy = qemu needs power = qemu" },
		{ SWITCH "console=qemu\ndeploy=none\nssh.host=127.0.0.1", "console = qemu needs power = qemu" },
		{ PHYSICAL "deploy=command", "needs deploy.command or deploy.boot-command" },
		{ PHYSICAL "deploy=command\ndeploy.command=flash {kernal}", "'{kernel}'" },
		{ PHYSICAL "deploy=command\ndeploy.boot-command=flash --append={cmdline}", "an argument of its own" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *problems = declare(section_parse("%s", cases[i].keys)), *wanted = cases[i].problem;

		if (wanted ? !strstr(problems, wanted) || strchr(problems, '\n')[1] : problems[0])
			test_fail("%s\ngave:\n%s", cases[i].keys, problems);
	}
}

/* `record` appends its arguments to the file "calls", each in brackets. */
static int install_recorder(void **state)
{
	SCOPED(freep) char *path = xasprintf("%s:%s", test_path(""), getenv("PATH"));
	const char *script = test_write("record", "#!/bin/sh\n{ printf '[%s]' \"$@\"; echo; } >>calls\n");

	return chmod(script, 0755) != 0 || chdir(test_path("")) != 0 || setenv("PATH", path, 1) != 0;
}

static struct rig *open_rig(const char *keys)
{
	struct conf_section *board = section_parse("%s", keys);
	struct error err;

	test_write("calls", "");
	assert_string_equal(declare(board), "");
	struct rig *rig = rig_open(board, test_path("boards/a"), &err);

	assert_ok(rig, &err);
	return rig;
}

static const struct boot_files files = {
	.arch = ARCH_ARM64,
	.kernel = "/a b/{initrd}",
	.cmdline = "x=\"$(y)\"; z",
};

static void a_physical_board_boots_through_its_commands(void **state)
{
	struct rig *rig = open_rig(PHYSICAL "deploy=command\ndeploy.cmdline=console=ttyS2\n"
					    "deploy.command=record stage {kernel} {initrd}\n"
					    "deploy.boot-command=record boot {cmdline}");
	enum power_state power;
	struct error err;

	assert_ok(rig_power(rig, false, &err), &err);
	assert_ok(rig_stage(rig, &files, &err), &err);
	assert_ok(rig_power(rig, true, &err), &err);
	assert_ok(rig_boot(rig, &files, &err), &err);
	assert_ok(rig_healthy(rig, &err), &err);
	assert_ok(rig_power_state(rig, &power, &err), &err);
	assert_int_equal(power, POWER_ON);
	assert_string_equal(rig_ssh_host(rig), "127.0.0.1");
	assert_int_equal(rig_ssh_port(rig), 22);
	assert_null(rig_machine(rig));
	rig_close(rig);
	assert_string_equal(test_read("calls"),
			    "[off]\n[stage][/a b/{initrd}][]\n[on]\n[boot][console=ttyS2 x=\"$(y)\"; z]\n");
}

static void failures_name_their_step(void **state)
{
	SCOPED(rig_closep)
	struct rig *rig = open_rig(PHYSICAL "power.on=false\nconsole.command=./missing\n"
					    "deploy=command\ndeploy.command=sh -c 'echo disk full >&2; exit 1'");
	struct error err;

	assert_false(rig_stage(rig, &files, &err));
	assert_string_equal(err.text, "deploy: deploy.command: sh exited with status 1: disk full");
	assert_int_equal(err.kind, ERROR_LAB);
	assert_false(rig_power(rig, true, &err));
	assert_contains(err.text, "power on: power.on: false exited");
	assert_false(rig_healthy(rig, &err));
	assert_contains(err.text, "the console is away: cannot run ./missing");
}

static void an_interrupt_reaches_every_driver(void **state)
{
	SCOPED(rig_closep)
	struct rig *rig = open_rig(PHYSICAL "power.on=sleep 3600\ndeploy=command\ndeploy.command=sleep 3600");
	uint64_t cursor = 0;
	struct error err;

	rig_interrupt(rig);
	assert_false(rig_stage(rig, &files, &err));
	assert_contains(err.text, "interrupted");
	assert_false(rig_power(rig, true, &err));
	assert_contains(err.text, "interrupted");
	cursor = console_position(rig_console(rig));
	assert_int_equal(console_read(rig_console(rig), &cursor, &(struct buf){ 0 }, 3600 * 1000), 0);
}

static void qemu_refuses_files_that_it_could_not_boot(void **state)
{
	SCOPED(rig_closep) struct rig *rig = open_rig(EMULATED);
	struct boot_files missing = { .arch = ARCH_X86_64, .kernel = test_path("missing"), .cmdline = "" };
	struct error err;

	assert_false(rig_stage(rig, &files, &err));
	assert_contains(err.text, "is for arm64, and the board is x86_64");
	assert_false(rig_stage(rig, &missing, &err));
	assert_contains(err.text, "missing: No such file");
	assert_int_equal(err.kind, ERROR_INPUT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_mistake_is_reported_once),
		cmocka_unit_test(a_physical_board_boots_through_its_commands),
		cmocka_unit_test(failures_name_their_step),
		cmocka_unit_test(an_interrupt_reaches_every_driver),
		cmocka_unit_test(qemu_refuses_files_that_it_could_not_boot),
	};

	return cmocka_run_group_tests(tests, install_recorder, NULL);
}
