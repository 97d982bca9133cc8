/*
 * Guests boot from a real dnsmasq with the configuration that labfuzz prints, inside a private network
 * namespace. The boards' network is a bridge with a tap; SSH takes the emulated board's usual way.
 * An argument picks tests by name.
 */
#include "tests/board-agents/netboot_namespace.h"
#include "tests/support/demo.h"
#include "tests/support/guest.h"

#include <stdio.h>

#define MAC "02:00:00:00:00:01"
#define ON_THE_TAP "-netdev tap,id=lab,ifname=tap0,script=no -device virtio-net-pci,netdev=lab,bootindex=0,mac=" MAC
#define PXELINUX "/usr/lib/PXELINUX/pxelinux.0 /usr/lib/syslinux/modules/bios/ldlinux.c32"
#define SERVED "served, \"here\""
#define CMDLINE "lab.a=\"x y\" lab.b=c;d"

static struct guest *guest;
static struct process *server, *other_server;

/* The lab's own DHCP server, which knows nothing of booting. It needs a network stack of its own. */
static void start_other_server(void)
{
	SCOPED(freep)
	char *script = xasprintf("PATH=$PATH:/usr/sbin:/sbin; set -e; "
				 "ip link add other type veth peer name uplink netns %d; "
				 "ip address add 192.0.2.2/24 dev other; ip link set other up; exec \"$@\"",
				 getpid());

	other_server = start_logged("other.log", (const char *const[]){ "unshare", "--net", "sh", "-c", script, "-",
									DNSMASQ, "--conf-file=/dev/null", "--port=0",
									"--dhcp-range=192.0.2.200,192.0.2.209", NULL });
	shell("ip link set uplink master lab0 up");
}

/* keys are those of the board's section. Without a range, dnsmasq is a proxy. */
static void start_server(enum arch arch, const char *const *keys, const char *range)
{
	SCOPED(buf_free) struct buf lab = { 0 };
	static unsigned guests;

	/* guest_boot() numbers its boards in the same way. */
	buf_printf(&lab, "[board guest%u]\narch = %s\npower = qemu\nconsole = qemu\n", ++guests, arch_names[arch]);
	for (; keys[0]; keys += 2)
		buf_printf(&lab, "%s = %s\n", keys[0], keys[1]);
	if (!range)
		start_other_server();
	server = start_dnsmasq(buf_str(&lab), range);
}

static int stop_all(void **state)
{
	if (!guest && server)
		fputs(test_read(test_path("dnsmasq.log")), stderr);
	guest_close(guest);
	process_close(server);
	if (other_server)
		shell("ip link delete uplink");
	process_close(other_server);
	guest = NULL;
	server = other_server = NULL;
	return 0;
}

static void boot_from_dnsmasq(enum arch arch, const char *method, const char *key, const char *value, const char *range)
{
	const char *const keys[] = { "deploy",	  method, "deploy.tftp-dir", test_path(SERVED), "deploy.mac", MAC,
				     "qemu.tftp", "no",	  "qemu.args",	     ON_THE_TAP,	key,	      value,
				     NULL };

	start_server(arch, keys, range);
	guest = guest_boot(&(struct guest_options){ .arch = arch, .cmdline = CMDLINE, .keys = keys });
	assert_contains(guest_output(guest, "cat /proc/cmdline"), CMDLINE);
	await_log("dnsmasq.log", "/initrd to 192.0.2.");
}

static void ipxe_boots_through_a_proxy(void **state)
{
	boot_from_dnsmasq(ARCH_X86_64, "ipxe", NULL, NULL, NULL);
	await_log("dnsmasq.log", "/boot.ipxe to 192.0.2.20");
}

static void pxelinux_boots_with_a_lease(void **state)
{
	boot_from_dnsmasq(ARCH_X86_64, "pxe", "deploy.loader", PXELINUX, "192.0.2.100,192.0.2.109");
	assert_contains(guest_console(guest), "PXELINUX");
	await_log("dnsmasq.log", "/pxelinux.cfg/01-02-00-00-00-00-01 to 192.0.2.10");
}

static void boot_from_qemu(enum arch arch, const char *const *keys)
{
	guest = guest_boot(&(struct guest_options){ .arch = arch, .cmdline = CMDLINE, .keys = keys });
	assert_contains(guest_output(guest, "cat /proc/cmdline"), CMDLINE);
}

static void uboot_starts_a_bzimage(void **state)
{
	boot_from_qemu(ARCH_X86_64,
		       (const char *const[]){ "deploy", "uboot-tftp", "qemu.firmware",
					      "/usr/lib/u-boot/qemu-x86/u-boot.rom", "deploy.ip", "10.0.2.15",
					      "deploy.tftp-server", "10.0.2.2", "deploy.initrd-address", "0x10000000",
					      "deploy.commands", "virtio scan", NULL });
	assert_contains(guest_console(guest), "zboot 0x");
}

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

/* For tests that step in between staging and booting. */
static struct boot_files stage_alone(enum arch arch, const char *const *keys)
{
	struct boot_files files = {
		.arch = arch, .kernel = demo_kernel(arch), .initrd = demo_root(arch), .cmdline = CMDLINE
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
	static const char *const keys[] = { "deploy",
					    "pxe",
					    "deploy.mac",
					    "52:52:52:52:52:52",
					    "qemu.firmware",
					    "/usr/lib/u-boot/qemu_arm64/u-boot.bin",
					    NULL };
	static const char bootcmd[] = "setenv autoload no; dhcp; pxe get; pxe boot\r";
	struct boot_files files = stage_alone(ARCH_ARM64, keys);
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
		struct boot_files files = stage_alone(ARCH_X86_64, cases[i].keys);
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

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(ipxe_boots_through_a_proxy, stop_all),
		cmocka_unit_test_teardown(pxelinux_boots_with_a_lease, stop_all),
		cmocka_unit_test_teardown(uboot_starts_a_bzimage, stop_all),
		cmocka_unit_test_teardown(uboot_reads_the_pxe_file, close_rig),
		cmocka_unit_test_teardown(firmware_that_misses_a_file_is_quoted, close_rig),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	/* Building them may need the network. */
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++)
		demo_image(arch, false);
	return cmocka_run_group_tests(tests, enter_namespace, NULL);
}
