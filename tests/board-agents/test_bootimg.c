/* Boot images, against those that Debian's mkbootimg makes from the same files. */
#include "tests/board-agents/flash_fixture.h"

#include <endian.h>

#define DEVICE "deploy.host=127.0.0.1\n"
#define HEADER_SIZE_AT 20
#define VENDOR_HEADER_SIZE_AT 2096

static const char *make_images(struct fastboot_images *images, const struct boot_files *files,
			       struct conf_section *conf)
{
	static struct error err;

	assert_string_equal(deploy_problems(&deploy_fastboot_ops, conf), "");
	fastboot_images_free(images);
	return fastboot_images_make(conf, files, images, &err) ? "" : err.text;
}

/* The script runs among the test's files. */
static void run_script(const char *script)
{
	SCOPED(freep) char *line = xasprintf("cd \"$1\" && %s", script);
	struct outcome outcome = test_run(NULL, (const char *const[]){ "sh", "-c", line, "-", test_path("."), NULL });

	if (outcome.status)
		test_fail("%s: %s", script, outcome.err);
}

static void mkbootimg(const struct boot_files *files, const char *options)
{
	SCOPED(freep)
	char *script = xasprintf("mkbootimg --kernel kernel --cmdline '%s' -o boot.img %s", files->cmdline, options);

	run_script(script);
}

static void set_word(struct buf *image, size_t at, uint32_t value)
{
	uint32_t little = htole32(value);

	memcpy(image->data + at, &little, sizeof(little));
}

static void assert_same(const struct buf *ours, const struct buf *theirs)
{
	assert_int_equal(ours->len, theirs->len);
	assert_memory_equal(ours->data, theirs->data, ours->len);
}

static void versions_0_to_2_match_mkbootimg(void **state)
{
	static const struct {
		const char *keys, *options;
		bool initrd, dtb;
	} cases[] = {
		{ "", "--ramdisk initrd", .initrd = true },
		{ "", "", .initrd = false },
		{ "deploy.header-version=1\ndeploy.page-size=4096",
		  "--header_version 1 --pagesize 4096 --ramdisk initrd", .initrd = true },
		{ "deploy.header-version=2", "--header_version 2 --ramdisk initrd --dtb dtb", true, true },
		{ "deploy.header-version=2\ndeploy.base=0x80000000\ndeploy.kernel-offset=0x80000\n"
		  "deploy.ramdisk-offset=0x4000000\ndeploy.tags-offset=0\ndeploy.dtb-offset=0x90000000",
		  "--header_version 2 --ramdisk initrd --dtb dtb --base 0x80000000 --kernel_offset 0x80000 "
		  "--ramdisk_offset 0x4000000 --tags_offset 0 --dtb_offset 0x90000000",
		  true, true },
		{ "deploy.append-dtb=yes", "--kernel $(cat kernel dtb >both; echo both)", .dtb = true },
	};
	SCOPED(fastboot_images_free) struct fastboot_images images = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct boot_files files = noise_files(10001, cases[i].dtb);

		if (!cases[i].initrd)
			files.initrd = NULL;
		assert_string_equal(make_images(&images, &files, section_parse(DEVICE "%s", cases[i].keys)), "");
		mkbootimg(&files, cases[i].options);
		assert_file_is(test_path("boot.img"), images.boot.data, images.boot.len);
	}
}

/* Debian 12's mkbootimg stops at version 3, whose header sizes it has wrong. Those words are from bootimg.h. */
static void versions_3_and_4_have_a_vendor_image(void **state)
{
	struct boot_files files = noise_files(10001, true);
	SCOPED(fastboot_images_free) struct fastboot_images ours = { 0 };
	SCOPED(fastboot_images_free) struct fastboot_images theirs = { 0 };
	struct error err;

	mkbootimg(&files,
		  "--header_version 3 --ramdisk initrd --dtb dtb --vendor_ramdisk /dev/null --vendor_boot vendor.img");
	assert_ok(file_read(test_path("boot.img"), SIZE_MAX, &theirs.boot, &err), &err);
	assert_ok(file_read(test_path("vendor.img"), SIZE_MAX, &theirs.vendor, &err), &err);
	for (unsigned version = 3; version <= 4; version++) {
		struct conf_section *conf =
			section_parse(DEVICE "deploy.header-version=%u\ndeploy.vendor-partition=vendor_boot", version);

		set_word(&theirs.boot, HEADER_SIZE_AT, version == 3 ? 1580 : 1584);
		set_word(&theirs.vendor, VENDOR_HEADER_SIZE_AT, version == 3 ? 2112 : 2128);
		if (version == 4) {
			set_word(&theirs.boot, 40, 4);
			set_word(&theirs.vendor, 8, 4);
			set_word(&theirs.vendor, 2120, 108); /* the size of an entry in the ramdisk table */
		}
		assert_string_equal(make_images(&ours, &files, conf), "");
		assert_same(&ours.boot, &theirs.boot);
		assert_same(&ours.vendor, &theirs.vendor);
	}
}

static void a_long_command_line_is_cut_between_words(void **state)
{
	struct boot_files files = noise_files(100, false);
	SCOPED(fastboot_images_free) struct fastboot_images images = { 0 };
	char cmdline[1536] = "";

	files.cmdline = cmdline;
	memset(cmdline, 'x', 700);
	cmdline[499] = ' ';
	assert_string_equal(make_images(&images, &files, section_parse(DEVICE)), "");
	assert_int_equal(strlen(images.boot.data + 64), 500);
	assert_string_equal(images.boot.data + 608, cmdline + 500);

	/* Where the rest would not fit, the cut is as late as can be. */
	memset(cmdline + 700, 'y', 1534 - 700);
	assert_string_equal(make_images(&images, &files, section_parse(DEVICE)), "");
	assert_int_equal(strlen(images.boot.data + 64), 511);
	assert_string_equal(images.boot.data + 608, cmdline + 511);
	cmdline[1534] = 'z';
	assert_contains(make_images(&images, &files, section_parse(DEVICE)),
			"has 1535 bytes, and a boot image holds 1534");
	assert_string_equal(make_images(&images, &files, section_parse(DEVICE "deploy.header-version=4")), "");
	assert_string_equal(images.boot.data + 44, cmdline);
}

static void a_kernel_is_compressed_once(void **state)
{
	struct boot_files files = noise_files(10001, false);
	SCOPED(fastboot_images_free) struct fastboot_images images = { 0 };
	struct error err;

	assert_string_equal(make_images(&images, &files, section_parse(DEVICE "deploy.gzip-kernel=yes")), "");
	assert_ok(file_write(test_path("ours.img"), images.boot.data, images.boot.len, 0600, &err), &err);
	run_script("unpack_bootimg --boot_img ours.img --out parts && gzip -d <parts/kernel | cmp - kernel");
	files.kernel = test_path("parts/kernel");
	assert_string_equal(make_images(&images, &files, section_parse(DEVICE "deploy.gzip-kernel=yes")), "");
	assert_file_is(test_path("ours.img"), images.boot.data, images.boot.len);
}

static void a_device_tree_is_never_dropped(void **state)
{
	static const struct {
		const char *keys;
		bool dtb;
		const char *error;
	} cases[] = {
		{ "deploy.header-version=1", true, "no place for the device tree; set deploy.append-dtb = yes or" },
		{ "deploy.header-version=3", true, "no place for the device tree; set deploy.vendor-partition" },
		{ "deploy.header-version=2", false, "deploy.header-version = 2 needs a device tree" },
		{ "deploy.append-dtb=yes", false, "deploy.append-dtb needs a device tree" },
		{ "deploy.header-version=4\ndeploy.vendor-partition=v", false, "vendor-partition needs a device tree" },
	};
	SCOPED(fastboot_images_free) struct fastboot_images images = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct boot_files files = noise_files(100, cases[i].dtb);

		assert_contains(make_images(&images, &files, section_parse(DEVICE "%s", cases[i].keys)),
				cases[i].error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(versions_0_to_2_match_mkbootimg),
		cmocka_unit_test(versions_3_and_4_have_a_vendor_image),
		cmocka_unit_test(a_long_command_line_is_cut_between_words),
		cmocka_unit_test(a_kernel_is_compressed_once),
		cmocka_unit_test(a_device_tree_is_never_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
