/* One guest plays a board with a system of its own. Its boot-loader tools are a stand-in that records its calls. */
#include "board-agents/deploy/deploy.h"
#include "tests/board-agents/root_parts.h"
#include "tests/support/guest.h"
#include "tests/support/section.h"

#define MARK "# Written by labfuzz before each boot of a kernel under test.\n"
#define CMDLINE "console=ttyS0 note=\"a $b; c\""

extern const struct deploy_ops deploy_kexec_ops, deploy_ssh_install_ops;

static struct guest *guest;
static struct boot_files files = { .cmdline = CMDLINE };
static struct deploy *method;

static int boot_guest(void **state)
{
	guest = guest_boot(&(struct guest_options){ .arch = ARCH_X86_64 });
	guest_upload(guest, "tests/board-agents/boot-loader-stand-in", "/tmp/loader/tool");
	guest_output(guest, "rm /sbin/reboot; for name in grub-reboot grub-probe grub-mkrelpath bootctl reboot; do "
			    "ln -s /tmp/loader/tool /usr/bin/$name; done; : >/tmp/loader/layers");
	files.kernel = test_write("kernel", "a kernel");
	files.initrd = test_write("initrd", "a root");
	files.dtb = test_write("dtb", "a tree");
	return 0;
}

static int close_guest(void **state)
{
	deploy_close(method);
	guest_close(guest);
	return 0;
}

static void open_method(const struct deploy_ops *ops, const char *keys)
{
	struct conf_section *conf = section_parse("%s", keys);
	struct conf_problems *problems = conf_problems_new();
	struct dut *dut = guest_dut(guest);
	struct deploy_setup setup = {
		.conf = conf, .dir = dut->dir, .rig = dut->rig, .console = rig_console(dut->rig), .stop_fd = -1
	};
	struct error err;

	deploy_declare(ops, conf, problems);
	assert_string_equal(section_problems(conf, problems), "");
	deploy_close(method);
	method = deploy_open(ops, &setup, &err);
	assert_ok(method, &err);
	guest_output(guest, ": >/tmp/loader/calls");
}

static void boot(void)
{
	struct error err;

	assert_ok(deploy_boot(method, &files, 0, &err), &err);
}

static void expect_refusal(const char *cause)
{
	struct error err;

	assert_false(deploy_boot(method, &files, 0, &err));
	assert_contains(err.text, cause);
	assert_int_equal(err.kind, ERROR_LAB);
}

static const char *calls(void)
{
	return guest_output(guest, "cat /tmp/loader/calls; : >/tmp/loader/calls");
}

/* Which files have been written since the last time. */
static const char *written(void)
{
	return guest_output(guest, "cd /boot; find . -type f -mtime -1 | sort | xargs; "
				   "find . -type f | xargs touch -t 200001010000");
}

static void grub_gets_an_entry_for_one_boot(void **state)
{
	open_method(&deploy_ssh_install_ops, "deploy.loader=grub");
	guest_output(guest, "mkdir -p /boot/grub; cd /boot/grub; echo next_entry custom.cfg >grub.cfg; "
			    "printf theirs >custom.cfg");
	written();
	boot();
	assert_string_equal(written(),
			    "./grub/custom.cfg ./grub/labfuzz.cfg ./labfuzz/dtb ./labfuzz/initrd ./labfuzz/kernel\n");
	assert_contains(calls(), "grub-reboot [--boot-directory=/boot] [labfuzz]\nreboot\n");
	assert_string_equal(guest_output(guest, "cd /boot; cat grub/custom.cfg grub/labfuzz.cfg labfuzz/*"),
			    "theirs\nif [ -f $prefix/labfuzz.cfg ]; then source $prefix/labfuzz.cfg; fi\n" MARK
			    "menuentry labfuzz --id labfuzz {\n"
			    "\tsearch --no-floppy --fs-uuid --set=root '1234-abcd'\n"
			    "\tlinux '/boot/labfuzz'/kernel 'console=ttyS0' 'note=a $b; c'\n"
			    "\tinitrd '/boot/labfuzz'/initrd\n"
			    "\tdevicetree '/boot/labfuzz'/dtb\n"
			    "}\n"
			    "a treea roota kernel");

	test_write("kernel", "a kernal");
	boot();
	assert_string_equal(written(), "./labfuzz/kernel\n");
	assert_contains(calls(), "[labfuzz]\nreboot\n");
	deploy_distrust(method);
	boot();
	assert_string_equal(written(), "./grub/labfuzz.cfg ./labfuzz/dtb ./labfuzz/initrd ./labfuzz/kernel\n");

	guest_output(guest, "cd /tmp/loader; echo lvm >layers; : >calls");
	expect_refusal("cannot write /boot/grub/grubenv on lvm");
	assert_null(strstr(calls(), "reboot"));
}

static void systemd_boot_keeps_its_default(void **state)
{
	SCOPED(freep)
	char *keys = xasprintf("deploy.loader=systemd-boot\ndeploy.host-key=%s", guest_dut(guest)->fingerprint);

	open_method(&deploy_ssh_install_ops, keys);
	guest_output(guest, "mkdir -p /efi/loader/entries; echo base.conf >/tmp/loader/default");
	boot();
	assert_contains(calls(), "bootctl [set-oneshot] [labfuzz.conf]\nreboot\n");
	assert_string_equal(guest_output(guest, "cd /efi; cat loader/entries/labfuzz.conf labfuzz/initrd"),
			    MARK "title labfuzz\nlinux /labfuzz/kernel\ninitrd /labfuzz/initrd\n"
				 "devicetree /labfuzz/dtb\noptions " CMDLINE "\na root");

	guest_output(guest, "echo labfuzz.conf >/tmp/loader/default");
	expect_refusal("choose it with bootctl set-default");
	assert_string_equal(guest_output(guest, "ls /efi/loader/entries"), "");
	assert_null(strstr(calls(), "reboot"));
}

static void tryboot_repeats_the_boards_settings(void **state)
{
	open_method(&deploy_ssh_install_ops, "deploy.loader=tryboot\ndeploy.boot-dir=/pi's boot");
	guest_output(guest, "mkdir \"/pi's boot\"; cd /pi*; echo theirs >tryboot.txt; "
			    "printf 'enable_uart=1\\nkernel=good.img\\n[pi5]\\ninitramfs good\\n' >config.txt");
	expect_refusal("tryboot.txt is not labfuzz's");
	guest_output(guest, "rm /pi*/tryboot.txt");
	boot();
	assert_string_equal(calls(), "reboot [0 tryboot]\n");
	assert_string_equal(guest_output(guest, "cd /pi*; cat config.txt tryboot.txt labfuzz/cmdline.txt"),
			    "enable_uart=1\nkernel=good.img\n[pi5]\ninitramfs good\n" MARK "enable_uart=1\n[pi5]\n\n"
			    "[all]\narm_64bit=1\nkernel=/labfuzz/kernel\ncmdline=/labfuzz/cmdline.txt\n"
			    "initramfs /labfuzz/initrd followkernel\ndevice_tree=/labfuzz/dtb\n" CMDLINE "\n");

	guest_output(guest, ": >/tmp/loader/stuck");
	expect_refusal("restart: exit status 1: Operation inhibited");
}

static void a_stranger_or_a_base_without_kexec_is_refused(void **state)
{
	open_method(&deploy_kexec_ops, "deploy.host-key=SHA256:0123456789012345678901234567890123456789012");
	expect_refusal("base system: deploy.host-key: ");
	open_method(&deploy_kexec_ops, "deploy.user=root");
	expect_refusal("install kexec-tools");
}

static bool prepare(const struct image *image, const char *setup, struct error *err)
{
	struct dut *dut = guest_dut(guest);
	const struct image *booted = dut->image;

	dut->image = image;
	dut->settings.setup = setup;
	bool prepared = dut_prepare(dut, SURVIVE_NOTHING, err);

	dut->image = booted;
	dut->settings.setup = NULL;
	return prepared;
}

static void an_own_root_gets_the_module_tree_and_firmware(void **state)
{
	/* The tree's copy of the module is loaded first, for its device. */
	struct image image = *demo_image(ARCH_X86_64, true);
	struct error err;

	test_write("firmware/nic.bin", "microcode");
	image.root = NULL;
	image.firmware = test_path("firmware");
	image.module_tree = make_module_tree();
	assert_ok(prepare(&image, NULL, &err), &err);
	assert_string_equal(guest_output(guest, "cat /tmp/labfuzz/kernel/firmware/nic.bin"), "microcode");
	assert_contains(guest_output(guest, "rmmod planted && modprobe planted && cat /proc/modules"), "planted");
	assert_string_equal(guest_output(guest, "umount /lib/modules && ls /lib/modules"), "");
}

static void a_failed_setup_script_is_quoted_as_a_lab_fault(void **state)
{
	struct error err;

	assert_false(prepare(demo_image(ARCH_X86_64, false), test_write("setup", "echo no such clock; exit 7"), &err));
	assert_contains(err.text, "/setup: exit status 7: no such clock");
	assert_int_equal(err.kind, ERROR_LAB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(grub_gets_an_entry_for_one_boot),
		cmocka_unit_test(systemd_boot_keeps_its_default),
		cmocka_unit_test(tryboot_repeats_the_boards_settings),
		cmocka_unit_test(a_stranger_or_a_base_without_kexec_is_refused),
		cmocka_unit_test(an_own_root_gets_the_module_tree_and_firmware),
		cmocka_unit_test(a_failed_setup_script_is_quoted_as_a_lab_fault),
	};

	return cmocka_run_group_tests(tests, boot_guest, close_guest);
}
