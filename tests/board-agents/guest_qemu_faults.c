/* QEMU's own failures, and the KVM trial. The guests here have no kernel, so nothing has to boot. */
#include "base/clock.h"
#include "base/file.h"
#include "board-agents/emulated/kvm.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/rig.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 20000
#define PAUSED "deploy=none\nqemu.args=-S\n"

static struct rig *open_rig(const char *keys)
{
	struct conf_section *board = section_parse("arch=x86_64\npower=qemu\nconsole=qemu\nqemu.accel=tcg\n%s", keys);
	struct conf_problems *problems = conf_problems_new();
	struct error err;

	rig_declare(board, problems);
	assert_string_equal(section_problems(board, problems), "");
	struct rig *rig = rig_open(board, test_path("board"), &err);

	assert_ok(rig, &err);
	return rig;
}

static void a_failed_start_quotes_qemu(void **state)
{
	SCOPED(rig_closep) struct rig *bad_option = open_rig("deploy=none\nqemu.args=-device no-such-device");
	SCOPED(rig_closep) struct rig *bad_kernel = open_rig("deploy=qemu");
	struct boot_files files = { .arch = ARCH_X86_64, .kernel = test_write("kernel", "text"), .cmdline = "" };
	enum power_state power;
	struct error err;

	assert_false(rig_power(bad_option, true, &err));
	assert_int_equal(err.kind, ERROR_LAB);
	assert_contains(err.text, "qemu-system-x86_64 exited with status 1");
	assert_contains(err.text, "'no-such-device' is not a valid device");
	assert_ok(rig_power_state(bad_option, &power, &err), &err);
	assert_int_equal(power, POWER_OFF);
	assert_ok(rig_stage(bad_kernel, &files, &err), &err);
	assert_false(rig_power(bad_kernel, true, &err));
	assert_contains(err.text, "invalid kernel header");
}

static void a_dead_qemu_is_a_lab_fault_until_the_next_power_on(void **state)
{
	SCOPED(rig_closep) struct rig *rig = open_rig(PAUSED);
	struct error err;

	assert_ok(rig_power(rig, true, &err), &err);
	assert_ok(rig_healthy(rig, &err), &err);
	pid_t qemu = machine_pid(rig_machine(rig));

	assert_true(qemu > 0);
	assert_int_equal(kill(qemu, SIGKILL), 0);
	assert_false(rig_healthy(rig, &err));
	assert_int_equal(err.kind, ERROR_LAB);
	assert_contains(err.text, "exited with status 137");
	assert_ok(rig_power(rig, true, &err), &err);
	assert_ok(rig_healthy(rig, &err), &err);
}

static void machines_follow_their_keys_and_get_their_own_ports(void **state)
{
	SCOPED(rig_closep) struct rig *small = open_rig(PAUSED "qemu.memory=128M\nqemu.cpus=2");
	SCOPED(rig_closep) struct rig *plain = open_rig(PAUSED);
	SCOPED(buf_free) struct buf answers = { 0 };
	struct error err;

	assert_false(console_break(rig_console(small), &err));
	assert_contains(err.text, "the board is off");
	assert_ok(rig_power(small, true, &err) && rig_power(plain, true, &err), &err);
	assert_int_not_equal(rig_ssh_port(small), rig_ssh_port(plain));
	assert_ok(machine_qmp(rig_machine(small), "query-memory-size-summary", NULL, &answers, &err), &err);
	assert_ok(machine_qmp(rig_machine(plain), "query-memory-size-summary", NULL, &answers, &err), &err);
	assert_ok(machine_qmp(rig_machine(small), "query-cpus-fast", NULL, &answers, &err), &err);
	assert_contains(buf_str(&answers), "134217728");
	assert_contains(buf_str(&answers), "1073741824");
	assert_contains(buf_str(&answers), "\"cpu-index\": 1");
	assert_false(machine_qmp(rig_machine(small), "no-such-command", NULL, NULL, &err));
	assert_contains(err.text, "has not been found");
}

static void qemu_does_not_outlive_a_killed_daemon(void **state)
{
	int report[2];
	pid_t qemu = 0;

	assert_int_equal(pipe(report), 0);
	pid_t daemon = fork();

	if (daemon == 0) {
		struct rig *rig = open_rig(PAUSED);
		struct error err;

		qemu = rig_power(rig, true, &err) ? machine_pid(rig_machine(rig)) : 0;
		if (file_write_all(report[1], &qemu, sizeof(qemu)))
			clock_sleep_ms(PATIENCE_MS);
		_exit(1);
	}
	assert_true(daemon > 0);
	close(report[1]);
	assert_int_equal(read(report[0], &qemu, sizeof(qemu)), sizeof(qemu));
	close(report[0]);
	SCOPED(closep) int ended = pidfd_open(qemu, 0);

	kill(daemon, SIGKILL);
	waitpid(daemon, NULL, 0);
	assert_true(ended >= 0);
	assert_int_equal(poll(&(struct pollfd){ .fd = ended, .events = POLLIN }, 1, PATIENCE_MS), 1);
}

/* The answer lasts as long as a process, so each run is one. It prints how two boards in a row would run. */
static void choose_twice(enum qemu_accel wanted, enum arch arch)
{
	SCOPED(freep) char *path = xasprintf("%s:%s", test_path("bin"), getenv("PATH"));

	setenv("PATH", path, 1);
	setenv("XDG_CACHE_HOME", test_path("cache"), 1);
	if (chdir(test_path("")) != 0 || !freopen("choices", "a", stderr))
		_exit(1);
	setvbuf(stderr, NULL, _IONBF, 0);
	for (int i = 0; i < 2; i++) {
		struct qemu_launch launch = { .arch = arch, .kernel = "kernel" };
		struct error err;

		fprintf(stderr, "[%s]", !kvm_choose(wanted, &launch, -1, &err) ? err.text : launch.kvm ? "kvm" : "tcg");
	}
	_exit(0);
}

/* A script stands in for the trial's QEMU, since the host's KVM is whatever it is. */
static const char *run_with_trial(enum qemu_accel wanted, const char *behaviour)
{
	struct utsname host;
	int status;

	uname(&host);
	SCOPED(freep) char *name = xasprintf("bin/qemu-system-%s", host.machine);
	SCOPED(freep) char *script = xasprintf("#!/bin/sh\nprintf '[trial]' >>choices\n%s\n", behaviour);

	assert_int_equal(chmod(test_write(name, script), 0755), 0);
	test_write("choices", "");
	pid_t child = fork();

	if (child == 0)
		choose_twice(wanted, strcmp(host.machine, "x86_64") == 0 ? ARCH_X86_64 : ARCH_ARM64);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	return test_read(test_path("choices"));
}

static void kvm_is_used_only_after_a_trial_boot(void **state)
{
	static const char boots[] = "echo '[ 0.1] NET: Registered PF_NETLINK' >&0; exec sleep 60";
	static const char hangs[] = "exec sleep 60";
	static const char denied[] = "echo 'failed to initialize kvm: Permission denied' >&2; exit 1";
	const char *cache = test_write("cache/labfuzz/kvm-trial", "broken in-an-earlier-boot\n"), *run;

	assert_string_equal(run_with_trial(QEMU_ACCEL_TCG, boots), "[tcg][tcg]");
	run = run_with_trial(QEMU_ACCEL_AUTO, denied);
	assert_contains(run, "Permission denied\n[tcg][tcg]");
	assert_string_equal(run_with_trial(QEMU_ACCEL_AUTO, boots), "[trial][kvm][kvm]");
	assert_contains(test_read(cache), "works ");

	assert_int_equal(unlink(cache), 0);
	run = run_with_trial(QEMU_ACCEL_AUTO, hangs);
	assert_contains(run, "did not boot");
	assert_contains(run, "kvm-trial\n[tcg][tcg]");
	run = run_with_trial(QEMU_ACCEL_AUTO, boots);
	assert_null(strstr(run, "[trial]"));
	assert_contains(run, "[tcg][tcg]");
	assert_contains(run_with_trial(QEMU_ACCEL_KVM, boots), "[qemu.accel = kvm, but KVM is not usable");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failed_start_quotes_qemu),
		cmocka_unit_test(a_dead_qemu_is_a_lab_fault_until_the_next_power_on),
		cmocka_unit_test(machines_follow_their_keys_and_get_their_own_ports),
		cmocka_unit_test(qemu_does_not_outlive_a_killed_daemon),
		cmocka_unit_test(kvm_is_used_only_after_a_trial_boot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
