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
#define ON_THE_TAP ",netdev=lab,bootindex=0,mac=" MAC " -netdev tap,id=lab,ifname=tap0,script=no"
#define RANGE "192.0.2.100,192.0.2.109"
#define PXELINUX "/usr/lib/PXELINUX/pxelinux.0 /usr/lib/syslinux/modules/bios/ldlinux.c32"
#define SERVED "served, \"here\""
#define CMDLINE "lab.a=\"x y\" lab.b=c;d"

static const char virtio_on_the_tap[] = "-device virtio-net-pci" ON_THE_TAP;
static const char e1000_on_the_tap[] = "-device e1000" ON_THE_TAP;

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

/* own are the keys and values that this test adds, then NULL. */
static void boot_from_dnsmasq(const char *range, const char *const *own)
{
	const char *const common[] = { "deploy.tftp-dir", test_path(SERVED), "deploy.mac", MAC, "qemu.tftp", "no" };
	SCOPED(freep) const char **keys = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(common); i++)
		PUSH(keys, count, common[i]);
	for (; *own; own++)
		PUSH(keys, count, *own);
	PUSH(keys, count, NULL);
	start_server(ARCH_X86_64, keys, range);
	guest = guest_boot(&(struct guest_options){ .arch = ARCH_X86_64, .cmdline = CMDLINE, .keys = keys });
	assert_contains(guest_output(guest, "cat /proc/cmdline"), CMDLINE);
	await_log("dnsmasq.log", "/initrd to 192.0.2.");
}

static void ipxe_boots_through_a_proxy(void **state)
{
	boot_from_dnsmasq(NULL, (const char *const[]){ "deploy", "ipxe", "qemu.args", virtio_on_the_tap, NULL });
	await_log("dnsmasq.log", "/boot.ipxe to 192.0.2.20");
}

static void pxelinux_boots_with_a_lease(void **state)
{
	boot_from_dnsmasq(RANGE, (const char *const[]){ "deploy", "pxe", "qemu.args", virtio_on_the_tap,
							"deploy.loader", PXELINUX, NULL });
	assert_contains(guest_console(guest), "PXELINUX");
	await_log("dnsmasq.log", "/pxelinux.cfg/01-02-00-00-00-00-01 to 192.0.2.10");
}

/* This U-Boot finds no virtio NIC. */
static void uboot_starts_a_bzimage_with_a_lease(void **state)
{
	boot_from_dnsmasq(RANGE, (const char *const[]){ "deploy", "uboot-tftp", "qemu.args", e1000_on_the_tap,
							"qemu.firmware", "/usr/lib/u-boot/qemu-x86/u-boot.rom",
							"deploy.initrd-address", "0x10000000", NULL });
	assert_contains(guest_console(guest), "zboot 0x");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(ipxe_boots_through_a_proxy, stop_all),
		cmocka_unit_test_teardown(pxelinux_boots_with_a_lease, stop_all),
		cmocka_unit_test_teardown(uboot_starts_a_bzimage_with_a_lease, stop_all),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	/* Building it may need the network. */
	demo_image(ARCH_X86_64, false);
	return cmocka_run_group_tests(tests, enter_namespace, NULL);
}
