/* The three QEMU drivers with real kernels behind them. */
#include "base/clock.h"
#include "base/file.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/rig.h"
#include "tests/support/demo.h"
#include "tests/support/expect.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#define BOOT_MS 180000
#define ANSWER_MS 60000
/* The kernel takes the byte after a BREAK for a SysRq key, but the UART must have passed the BREAK on first. */
#define BREAK_MS 100

static struct guest {
	struct rig *rig;
	struct console *console;
	uint64_t cursor;
} guest;

static void expect(const char *text, unsigned timeout_ms)
{
	SCOPED(buf_free) struct buf instead = { 0 };
	struct error err;

	if (console_expect(guest.console, &guest.cursor, text, timeout_ms, &err))
		return;
	console_read(guest.console, &guest.cursor, &instead, 0);
	test_fail("%s\n%s", buf_str(&instead), err.text);
}

static void type(const char *text)
{
	struct error err;

	assert_ok(console_write(guest.console, text, strlen(text), &err), &err);
}

/* A name that breaks QEMU's option syntax, a shell and a socket address, if any of them gets to see it. */
static const char *awkward_link(const char *target, const char *name, enum arch arch)
{
	SCOPED(freep) char *folder = xasprintf("%s, file=x,,y $(z) %0120d", arch_names[arch], 0);
	SCOPED(freep) char *relative = xasprintf("%s/%s", folder, name);
	const char *path = test_path(relative);
	struct error err;

	assert_ok(file_make_dirs(test_path(folder), 0755, &err), &err);
	assert_int_equal(symlink(target, path), 0);
	return path;
}

static int boot(enum arch arch)
{
	struct conf_section *board = section_parse("arch=%s\npower=qemu\nconsole=qemu\ndeploy=qemu\n"
						   "deploy.cmdline=board=a,b",
						   arch_names[arch]);
	struct conf_problems *problems = conf_problems_new();
	struct boot_files files = {
		.arch = arch,
		.kernel = awkward_link(demo_kernel(arch), "kernel", arch),
		.initrd = awkward_link(demo_root(arch), "root", arch),
		.cmdline = "sysrq_always_enabled",
	};
	struct error err;

	rig_declare(board, problems);
	assert_string_equal(section_problems(board, problems), "");
	guest = (struct guest){ .rig = rig_open(board, test_path(arch_names[arch]), &err) };
	assert_ok(guest.rig, &err);
	guest.console = rig_console(guest.rig);
	assert_ok(rig_power(guest.rig, false, &err), &err);
	assert_ok(rig_stage(guest.rig, &files, &err), &err);
	assert_ok(rig_power(guest.rig, true, &err), &err);
	assert_ok(rig_boot(guest.rig, &files, &err), &err);
	expect("Linux version", BOOT_MS);
	expect(arch == ARCH_X86_64 ? "line: console=ttyS0" : "line: console=ttyAMA0", BOOT_MS);
	expect(" board=a,b sysrq_always_enabled", BOOT_MS);
	expect("NET: Registered", BOOT_MS); /* what the KVM trial waits for */
	expect("labfuzz: network is up", BOOT_MS);
	return 0;
}

static int boot_x86_64(void **state)
{
	return boot(ARCH_X86_64);
}

static int boot_arm64(void **state)
{
	return boot(ARCH_ARM64);
}

static int close_guest(void **state)
{
	rig_close(guest.rig);
	guest.rig = NULL;
	return 0;
}

static void the_console_has_a_root_shell_on_a_tmpfs(void **state)
{
	type("echo uid-$(id -u); cut -d' ' -f2,3 /proc/mounts\n");
	expect("uid-0", ANSWER_MS);
	expect("\n/ tmpfs", ANSWER_MS);
	expect("/dev/pts devpts", ANSWER_MS);
	expect("/sys/kernel/debug debugfs", ANSWER_MS);
}

static void the_shell_comes_back(void **state)
{
	type("exit\n");
	expect("built-in shell", ANSWER_MS);
	type("echo again-$((6 * 7))\n");
	expect("again-42", ANSWER_MS);
}

static struct sockaddr_in loopback(unsigned port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static void ssh_answers_on_loopback(void **state)
{
	struct sockaddr_in address = loopback(rig_ssh_port(guest.rig));
	SCOPED(closep) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char banner[64] = "";

	type("until netstat -lt 2>&1 | grep -q :22; do sleep 1; done; echo listening-$?\n");
	expect("listening-0", ANSWER_MS);
	assert_string_equal(rig_ssh_host(guest.rig), "127.0.0.1");
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, ANSWER_MS), 1);
	assert_true(read(fd, banner, sizeof(banner) - 1) > 0);
	assert_contains(banner, "SSH-2.0-dropbear");
}

/* Without restrict=on, QEMU would connect 10.0.2.2 to the host's loopback. */
static void there_is_no_route_out(void **state)
{
	struct sockaddr_in address = loopback(0);
	socklen_t len = sizeof(address);
	SCOPED(closep) int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(bind(listener, (struct sockaddr *)&address, len), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &len), 0);
	SCOPED(freep) char *command = xasprintf("nc -w 5 10.0.2.2 %u </dev/null\n", ntohs(address.sin_port));

	type(command);
	expect("can't connect to remote host", ANSWER_MS);
	assert_int_equal(poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 0), 0);
}

static void a_break_starts_a_sysrq(void **state)
{
	struct error err;

	assert_ok(console_break(guest.console, &err), &err);
	clock_sleep_ms(BREAK_MS);
	type("m");
	expect("sysrq: Show Memory", ANSWER_MS);
}

static void a_guest_that_resets_itself_boots_again(void **state)
{
	pid_t qemu = machine_pid(rig_machine(guest.rig));
	struct error err;

	type("reboot -f\n");
	expect("Linux version", BOOT_MS);
	assert_ok(rig_healthy(guest.rig, &err), &err);
	assert_int_equal(machine_pid(rig_machine(guest.rig)), qemu);
}

static void a_guest_that_halts_is_no_lab_fault_and_can_be_reset(void **state)
{
	SCOPED(buf_free) struct buf status = { 0 };
	uint64_t deadline = clock_ms() + ANSWER_MS;
	struct error err;

	type("poweroff -f\n");
	expect("Power down", ANSWER_MS);
	while (!strstr(buf_str(&status), "shutdown") && clock_ms() < deadline) {
		clock_sleep_ms(50);
		assert_ok(machine_qmp(rig_machine(guest.rig), "query-status", NULL, &status, &err), &err);
	}
	assert_contains(buf_str(&status), "shutdown");
	assert_ok(rig_healthy(guest.rig, &err), &err);
	assert_ok(rig_reset(guest.rig, &err), &err);
	expect("Linux version", BOOT_MS);
}

static void the_console_outlasts_a_power_cycle(void **state)
{
	pid_t qemu = machine_pid(rig_machine(guest.rig));
	struct error err;

	assert_ok(rig_power(guest.rig, false, &err), &err);
	assert_int_equal(kill(qemu, 0), -1);
	assert_ok(rig_healthy(guest.rig, &err), &err);
	assert_ok(rig_power(guest.rig, true, &err), &err);
	expect("Linux version", BOOT_MS);
	assert_int_not_equal(rig_ssh_port(guest.rig), 0);
}

int main(void)
{
	const struct CMUnitTest x86_64[] = {
		cmocka_unit_test(the_console_has_a_root_shell_on_a_tmpfs),
		cmocka_unit_test(the_shell_comes_back),
		cmocka_unit_test(ssh_answers_on_loopback),
		cmocka_unit_test(there_is_no_route_out),
		cmocka_unit_test(a_break_starts_a_sysrq),
		cmocka_unit_test(a_guest_that_resets_itself_boots_again),
		cmocka_unit_test(the_console_outlasts_a_power_cycle),
	};
	const struct CMUnitTest arm64[] = {
		cmocka_unit_test(the_console_has_a_root_shell_on_a_tmpfs),
		cmocka_unit_test(ssh_answers_on_loopback),
		cmocka_unit_test(there_is_no_route_out),
		cmocka_unit_test(a_break_starts_a_sysrq),
		cmocka_unit_test(a_guest_that_halts_is_no_lab_fault_and_can_be_reset),
		cmocka_unit_test(the_console_outlasts_a_power_cycle),
	};
	int failed = cmocka_run_group_tests(x86_64, boot_x86_64, close_guest);

	return failed + cmocka_run_group_tests(arm64, boot_arm64, close_guest);
}
