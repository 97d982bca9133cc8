/* Real firmware and QEMU's own TFTP server, with the test stepping in between staging and booting. */
#include "base/file.h"
#include "tests/support/demo.h"
#include "tests/support/expect.h"
#include "tests/support/guest.h"

#include <unistd.h>

#define MAC "02:00:00:00:00:01"
#define UBOOT_ARM64 "/usr/lib/u-boot/qemu_arm64/u-boot.bin"
#define PXELINUX "/usr/lib/PXELINUX/pxelinux.0 /usr/lib/syslinux/modules/bios/ldlinux.c32"
#define CMDLINE "lab.a=\"x y\" lab.b=c;d"
#define PATIENCE_MS 60000

static struct rig *rig;
static struct conf_section *section;

static int close_rig(void **state)
{
	rig_close(rig);
	conf_section_free(section);
	rig = NULL;
	section = NULL;
	return 0;
}

static struct boot_files stage(enum arch arch, const char *const *keys, const char *dtb)
{
	struct boot_files files = {
		.arch = arch, .kernel = demo_kernel(arch), .initrd = demo_root(arch), .dtb = dtb, .cmdline = CMDLINE
	};
	struct error err;

	section = guest_board_section("alone", arch, keys);
	rig = rig_open(section, test_path("state/boards/alone"), &err);
	assert_ok(rig, &err);
	assert_ok(rig_stage(rig, &files, &err), &err);
	return files;
}

static void uboot_reads_the_pxe_file(void **state)
{
	static const char *const keys[] = { "deploy",	     "pxe",	  "deploy.mac", "52:52:52:52:52:52",
					    "qemu.firmware", UBOOT_ARM64, NULL };
	static const char bootcmd[] = "setenv autoload no; dhcp; pxe get; pxe boot\r";
	struct boot_files files = stage(ARCH_ARM64, keys, NULL);
	struct console *console = rig_console(rig);
	uint64_t cursor = 0;
	struct error err;

	/* This build's own bootcmd does not try PXE. */
	assert_ok(rig_power(rig, true, &err) && console_expect(console, &cursor, "stop autoboot", PATIENCE_MS, &err) &&
			  console_write(console, " ", 1, &err) &&
			  console_expect(console, &cursor, "=> ", PATIENCE_MS, &err) &&
			  console_write(console, bootcmd, strlen(bootcmd), &err),
		  &err);
	assert_ok(rig_boot(rig, &files, &err), &err);
	assert_ok(console_expect(console, &cursor, "Kernel command line: console=ttyAMA0 " CMDLINE, PATIENCE_MS, &err),
		  &err);
	assert_ok(console_expect(console, &cursor, "labfuzz: network is up", 3 * PATIENCE_MS, &err), &err);
}

static void firmware_that_misses_a_file_is_quoted(void **state)
{
	static const struct {
		const char *keys[7], *words;
	} cases[] = {
		{ { "deploy", "ipxe" }, "kernel... No such file" },
		{ { "deploy", "pxe", "deploy.mac", MAC, "deploy.loader", PXELINUX }, "failed: No such file" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct boot_files files = stage(ARCH_X86_64, cases[i].keys, NULL);
		struct error err;

		assert_int_equal(unlink(test_path("state/tftp/alone/kernel")), 0);
		assert_ok(rig_power(rig, true, &err), &err);
		assert_false(rig_boot(rig, &files, &err));
		assert_int_equal(err.kind, ERROR_LAB);
		assert_contains(err.text, "the firmware gave up");
		assert_contains(err.text, cases[i].words);
		close_rig(state);
	}
}

/* The tree of the machine with firmware, which has other devices than one without, under another model name. */
static const char *marked_tree(void)
{
	SCOPED(freep) char *machine = xasprintf("virt,dumpdtb=%s", test_path("tree"));
	const char *argv[] = {
		"qemu-system-aarch64", "-nodefaults", "-bios", UBOOT_ARM64, "-display", "none", "-M", machine, "-cpu",
		"cortex-a53",	       "-m",	      "1G",    NULL
	};
	SCOPED(buf_free) struct buf tree = { 0 };
	struct error err;

	assert_int_equal(test_run(NULL, argv).status, 0);
	assert_ok(file_read(test_path("tree"), 1 << 24, &tree, &err), &err);
	for (char *name; (name = memmem(tree.data, tree.len, "dummy-virt", strlen("dummy-virt")));)
		name[0] = 't';
	assert_ok(file_write(test_path("tree"), tree.data, tree.len, 0644, &err), &err);
	return test_path("tree");
}

static void uboot_passes_a_tree_from_a_static_address(void **state)
{
	static const char *const keys[] = {
		"deploy",    "uboot-tftp",	   "qemu.firmware", UBOOT_ARM64,	  "deploy.ip",
		"10.0.2.15", "deploy.tftp-server", "10.0.2.2",	    "deploy.dtb-address", "0x48000000",
		NULL
	};
	struct boot_files files = stage(ARCH_ARM64, keys, marked_tree());
	uint64_t cursor = 0;
	struct error err;

	assert_ok(rig_power(rig, true, &err) && rig_boot(rig, &files, &err), &err);
	assert_ok(console_expect(rig_console(rig), &cursor, "Machine model: linux,tummy-virt", PATIENCE_MS, &err),
		  &err);
}

/* As a board with a kernel in flash, which kexec starts from. */
static void a_base_kernel_boots_without_the_network(void **state)
{
	SCOPED(freep)
	char *args = xasprintf("-kernel '%s' -initrd '%s' -append console=ttyS0", demo_kernel(ARCH_X86_64),
			       demo_root(ARCH_X86_64));
	uint64_t cursor = 0;
	struct error err;

	stage(ARCH_X86_64, (const char *const[]){ "deploy", "none", "qemu.args", args, NULL }, NULL);
	assert_ok(rig_power(rig, true, &err), &err);
	assert_ok(console_expect(rig_console(rig), &cursor, "labfuzz: network is up", 3 * PATIENCE_MS, &err), &err);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(uboot_reads_the_pxe_file, close_rig),
		cmocka_unit_test_teardown(firmware_that_misses_a_file_is_quoted, close_rig),
		cmocka_unit_test_teardown(uboot_passes_a_tree_from_a_static_address, close_rig),
		cmocka_unit_test_teardown(a_base_kernel_boots_without_the_network, close_rig),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
