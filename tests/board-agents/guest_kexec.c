/* deploy = kexec with Debian's kexec-tools, from one demo kernel into another. */
#include "base/clock.h"
#include "base/file.h"
#include "board-agents/ramroot.h"
#include "board-agents/ssh/shell.h"
#include "tests/board-agents/root_parts.h"
#include "tests/support/expect.h"
#include "tests/support/guest.h"

#define PATIENCE_MS 120000
#define CMDLINE "ip=10.0.2.15::10.0.2.2:255.255.0.0::eth0:off note=\"it's $(here)\""

/* The stock root with kexec, which lets the lab's key in and has a host key of its own. */
static const char *make_base_root(void)
{
	struct outcome built =
		test_run(NULL, (const char *const[]){ "demo/build-root", "x86_64", "--with-kexec", NULL });
	SCOPED(freep) char *stock = xstrndup(built.out, strcspn(built.out, "\n"));
	SCOPED(buf_free) struct buf root = { 0 };
	struct error err;
	SCOPED(key_freep) ssh_key login_key = key_load_or_make(test_path("state/keys"), "lab", &err);
	SCOPED(key_freep) ssh_key host_key = key_load_or_make(test_path("base"), "host-key", &err);

	if (built.status != 0)
		test_fail("demo/build-root: %s", built.err);
	assert_ok(login_key && host_key, &err);
	assert_ok(ramroot_build(&(struct image){ .root = stock }, login_key, host_key, &root, &err), &err);
	assert_ok(file_write(test_path("base/root"), root.data, root.len, 0600, &err), &err);
	return test_path("base/root");
}

static struct conf_section *board;
static struct dut dut;

static int close_board(void **state)
{
	rig_close(dut.rig);
	dut_free(&dut);
	conf_section_free(board);
	return 0;
}

static void expect_output(const char *command, const char *expected)
{
	SCOPED(buf_free) struct buf out = { 0 };
	struct error err;

	assert_ok(shell_run(dut.remote, command, &out, clock_ms() + PATIENCE_MS, &err), &err);
	assert_string_equal(buf_str(&out), expected);
}

static void the_base_system_starts_the_kernel_under_test(void **state)
{
	static const char question[] = "echo $((6 * 7)) it is\n";
	SCOPED(freep)
	char *base = xasprintf("-kernel '%s' -initrd '%s' -append 'console=ttyS0 quiet' " OTHER_NETWORK,
			       demo_kernel(ARCH_X86_64), make_base_root());
	const char *const keys[] = { "deploy", "kexec", "deploy.cmdline", "console=ttyS0", "qemu.args", base, NULL };
	struct image image = *demo_image(ARCH_X86_64, false);
	struct error err;

	image.cmdline = CMDLINE;
	image.overlay = make_late_network_overlay();
	board = guest_board_section("board", ARCH_X86_64, keys);
	assert_ok(dut_init(&dut, board, test_path("state"), (struct interrupt){ 0 }, &err), &err);
	dut.image = &image;
	dut.rig = rig_open(board, dut.dir, &err);
	assert_ok(dut.rig, &err);
	assert_ok(guest_bring_up(&dut, &err), &err);
	expect_output(
		"cat /proc/cmdline",
		"console=ttyS0 loglevel=6 watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120 no_timer_check " CMDLINE
		"\n");
	expect_output("command -v kexec || echo not the base root", "not the base root\n");
	/* DHCP would have given two addresses, and the kernel's own setting went with the interface. */
	expect_output("ip -4 -o addr | awk '/eth/ { print $2, $4 }'", "eth0 10.0.2.15/16\n");

	uint64_t cursor = dut.kernel_start;

	assert_ok(console_write(rig_console(dut.rig), question, strlen(question), &err), &err);
	assert_ok(console_expect(rig_console(dut.rig), &cursor, "42 it is", PATIENCE_MS, &err), &err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(the_base_system_starts_the_kernel_under_test, close_board),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
