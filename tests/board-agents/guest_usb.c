/* Everything that goes through libusb, in one boot of a guest that plays the lab host. */
#include "tests/board-agents/flash_fixture.h"
#include "tests/power/usb_switch_cases.h"
#include "tests/support/fastboot_device.h"
#include "tests/support/gadget_dfu.h"

#define DFU_ALTS "deploy.kernel-alt=Image\ndeploy.initrd-alt=ramdisk\ndeploy.dtb-alt=fdt\ndeploy.env-alt=script\n"
#define DFU_BOARD "deploy.usb-serial=DFU0001\n" DFU_ALTS

static void fastboot_waits_for_the_device_and_sends_the_image(void **state)
{
	struct fastboot_device *device = gadget_state(sizeof(*device));
	struct boot_files files = noise_files(300001, true);
	struct target in_ram = target_of(&deploy_fastboot_ops, "ram",
					 section_parse("deploy.usb-serial=FB0001\ndeploy.header-version=2"));
	struct target in_flash = target_of(
		&deploy_fastboot_ops, "flash",
		section_parse("deploy.usb-path=%s\ndeploy.append-dtb=yes\ndeploy.partition=boot_a", gadget_path(0)));

	gadget_plug_later(0, &gadget_fastboot, device, 300);
	assert_string_equal(target_boot(&in_ram, &files), "");
	assert_string_equal(device->log, "getvar:max-download-size download:0004b800 boot ");
	assert_boot_image(&in_ram, &files, device->image, device->len);

	files = noise_files(5000, true);
	fastboot_device_script(device, "flash:", "INFOdevice is locked|FAILnot allowed");
	assert_string_equal(target_boot(&in_flash, &files),
			    "fastboot: flash:boot_a, after \"device is locked\": the device refused: \"not allowed\"");
	fastboot_device_script(device, NULL, NULL);
	assert_string_equal(target_boot(&in_flash, &files), "");
	assert_contains(device->log, " flash:boot_a continue ");
	assert_boot_image(&in_flash, &files, device->image, device->len);

	struct target hasty =
		target_of(&deploy_fastboot_ops, "ram",
			  section_parse("deploy.usb-serial=FB0001\ndeploy.append-dtb=yes\ndeploy.timeout=300ms"));

	fastboot_device_script(device, "boot", "");
	assert_contains(target_boot(&hasty, &files), "no answer in time");
}

static void fastboot_sends_nothing_to_a_device_in_doubt(void **state)
{
	struct fastboot_device *device = gadget_state(sizeof(*device));
	struct boot_files files = noise_files(5000, false);
	struct target twin = target_of(&deploy_fastboot_ops, "twin", section_parse("deploy.usb-serial=FB0001"));
	struct target absent = target_of(&deploy_fastboot_ops, "absent",
					 section_parse("deploy.usb-serial=FB0002\ndeploy.wait-time=200ms"));

	gadget_plug(0, &gadget_fastboot, device);
	gadget_plug(1, &gadget_fastboot, device);
	assert_contains(target_boot(&twin, &files), "more than one fastboot device has serial number \"FB0001\"");
	assert_contains(target_boot(&absent, &files), "no fastboot device with serial number \"FB0002\"; found");
	assert_string_equal(device->log, "");
}

static struct dfu_device *plug_dfu(enum dfu_device_state state, bool intolerant)
{
	struct dfu_device *device = gadget_state(sizeof(*device));

	device->state = state;
	device->intolerant = intolerant;
	gadget_plug(0, &gadget_dfu, device);
	return device;
}

static void assert_dfu_boot(const struct target *target, const struct boot_files *files, struct dfu_device *device,
			    const char *error, const char *log)
{
	device->log[0] = '\0';
	assert_string_equal(target_boot(target, files), error);
	assert_string_equal(device->log, log);
}

static void dfu_puts_each_file_in_its_place(void **state)
{
	static const char env[] = "bootargs=a=\"b\\\\c\" d\nkernel_size=0x1389\ninitrd_size=0x1000\ndtb_size=0x14d\n";
	struct dfu_device *device = plug_dfu(APP_IDLE, false);
	struct boot_files files = noise_files(5001, true);
	struct target board = target_of(&deploy_dfu_ops, "dfu-ram", section_parse(DFU_BOARD));
	struct target no_dtb = target_of(&deploy_dfu_ops, "dfu-ram",
					 section_parse("deploy.usb-serial=DFU0001\ndeploy.kernel-alt=Image\n"
						       "deploy.initrd-alt=ramdisk\ndeploy.env-alt=none"));

	assert_contains(target_boot(&no_dtb, &files), "deploy.dtb-alt must name the alternate setting for");
	files.cmdline = "a=\"b\\c\" d";
	device->busy_ms = 100;
	assert_dfu_boot(&board, &files, device, "", "to-dfu reset Image ramdisk fdt script detach ");
	assert_int_equal(device->alts[0].len, sizeof(env));
	assert_memory_equal(device->alts[0].data, env, sizeof(env));
	assert_file_is(files.dtb, device->alts[1].data, device->alts[1].len);
	assert_file_is(files.kernel, device->alts[2].data, device->alts[2].len);
	assert_file_is(files.initrd, device->alts[3].data, device->alts[3].len);

	/* RAM is filled again at each boot, here after a download that was cut short. */
	device->state = DFU_DNLOAD_IDLE;
	device->busy_ms = 0;
	assert_dfu_boot(&board, &files, device, "", "abort Image ramdisk fdt script detach ");

	device->busy_ms = 0xffffff;
	assert_contains(target_boot(&board, &files), "does not finish within deploy.timeout");
}

static void dfu_flashes_only_what_changed_and_recovers(void **state)
{
	struct dfu_device *device = plug_dfu(DFU_IDLE, false);
	struct boot_files old = noise_files(2048, false), new = old;
	struct target board = target_of(&deploy_dfu_ops, "dfu-flash", section_parse(DFU_BOARD "deploy.storage=flash"));
	struct target misnamed = target_of(&deploy_dfu_ops, "dfu-flash", section_parse(DFU_BOARD "deploy.env-alt=env"));
	struct target resetting = target_of(&deploy_dfu_ops, "dfu-flash",
					    section_parse(DFU_BOARD "deploy.storage=flash\ndeploy.start=reset"));

	new.kernel = noise_file("new", 2048);
	assert_dfu_boot(
		&misnamed, &old, device,
		"DFU: deploy.env-alt: no alternate setting is named \"env\"; the device has \"script\", \"fdt\", "
		"\"Image\", \"ramdisk\"",
		"");
	assert_dfu_boot(&board, &old, device, "", "Image ramdisk script detach ");
	assert_dfu_boot(&board, &old, device, "", "detach ");
	device->stall_status = 8;
	assert_dfu_boot(
		&board, &new, device,
		"DFU: alternate setting \"Image\": at byte 1024 of 2048: the device reports status 8: the address is "
		"out of range",
		"");
	device->stall_status = 0;
	device->verify_status = 7;
	assert_dfu_boot(
		&board, &old, device,
		"DFU: alternate setting \"Image\": after the last block: the device reports status 7: the memory "
		"does not read back as written",
		"clear Image ");
	device->verify_status = 0;
	assert_dfu_boot(&board, &old, device, "", "clear Image detach ");
	target_distrust(&board);
	assert_dfu_boot(&resetting, &old, device, "", "Image ramdisk script detach reset ");
}

static void dfu_resets_a_device_that_takes_one_download(void **state)
{
	struct dfu_device *device = plug_dfu(DFU_IDLE, true);
	struct boot_files files = noise_files(3000, false);
	struct target board = target_of(&deploy_dfu_ops, "dfu-once", section_parse(DFU_BOARD "deploy.env-alt=none"));

	assert_dfu_boot(&board, &files, device, "DFU: the device needs a reset after one download, and this boot has 2",
			"");
	files.initrd = NULL;
	assert_dfu_boot(&board, &files, device, "", "Image reset ");
	assert_file_is(files.kernel, device->alts[2].data, device->alts[2].len);
}

#define usb_test(function) cmocka_unit_test_teardown(function, gadget_unplug_all)

int main(void)
{
	const struct CMUnitTest tests[] = {
		usb_test(a_relay_moves_only_its_channel),
		usb_test(a_card_is_never_guessed),
		usb_test(boards_share_a_card_and_a_ykush),
		usb_test(a_ykush_port_is_switched_and_read_back),
		usb_test(fastboot_waits_for_the_device_and_sends_the_image),
		usb_test(fastboot_sends_nothing_to_a_device_in_doubt),
		usb_test(dfu_puts_each_file_in_its_place),
		usb_test(dfu_flashes_only_what_changed_and_recovers),
		usb_test(dfu_resets_a_device_that_takes_one_download),
		usb_test(a_hub_port_is_switched_either_way),
		usb_test(both_halves_of_a_usb3_hub_are_switched),
	};

	if (!lab_host_inside())
		return lab_host_run(&(struct lab_host_options){
			.cmdline = "dummy_hcd.num=3 dummy_hcd.is_super_speed=1",
			.qemu_args = "-device qemu-xhci -device usb-hub,port=1,ports=4,port-power=on "
				     "-device usb-hub,port=2,ports=4",
		});
	return cmocka_run_group_tests(tests, NULL, NULL);
}
