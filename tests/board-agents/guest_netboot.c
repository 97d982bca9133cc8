/* Real firmware fetches the demo kernel from QEMU's own TFTP server. An argument picks tests by name. */
#include "tests/support/guest.h"

/* What each firmware's parser would act on, if it saw it bare. */
#define AWKWARD "lab.a=\"x  y\" lab.b=$z;reset ; || && #c"

static int close_guest(void **state)
{
	guest_close(*state);
	return 0;
}

static void uboot_boots_arm64(void **state)
{
	const char *const keys[] = { "deploy",
				     "uboot-tftp",
				     "qemu.firmware",
				     "/usr/lib/u-boot/qemu_arm64/u-boot.bin",
				     "deploy.tftp-dir",
				     test_path("served, here"),
				     "deploy.commands",
				     "setenv lab 1; printenv lab",
				     NULL };
	/* Longer than this U-Boot's line of 512 bytes. */
	SCOPED(freep) char *cmdline = xasprintf(AWKWARD " ${bootcmd} lab.long=%0500d " AWKWARD, 7);

	*state = guest_boot(&(struct guest_options){ .arch = ARCH_ARM64, .cmdline = cmdline, .keys = keys });
	assert_contains(guest_console(*state), "lab=1");
	assert_contains(guest_output(*state, "cat /proc/cmdline"), cmdline);
}

static void ipxe_boots_x86_64(void **state)
{
	const char *const keys[] = { "deploy", "ipxe", NULL };
	const char *cmdline = AWKWARD " lab.c='q' lab.d=\\";

	*state = guest_boot(&(struct guest_options){ .arch = ARCH_X86_64, .cmdline = cmdline, .keys = keys });
	assert_contains(guest_console(*state), "iPXE");
	assert_contains(guest_output(*state, "cat /proc/cmdline"), cmdline);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(uboot_boots_arm64, close_guest),
		cmocka_unit_test_teardown(ipxe_boots_x86_64, close_guest),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
