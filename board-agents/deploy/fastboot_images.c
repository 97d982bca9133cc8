#include "board-agents/deploy/fastboot_images.h"

#include "base/file.h"
#include "board-agents/deploy/bootimg.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8

static uint64_t address_of(const struct conf_section *conf, const char *offset_key)
{
	return conf_number(conf, "deploy.base") + conf_number(conf, offset_key);
}

void fastboot_images_check(const struct conf_section *conf, struct conf_problems *problems)
{
	static const char *const narrow[] = { "deploy.kernel-offset", "deploy.ramdisk-offset", "deploy.tags-offset" };

	if (!powerof2(conf_number(conf, "deploy.page-size")))
		conf_problem(problems, conf, "deploy.page-size", "deploy.page-size must be a power of two");
	for (size_t i = 0; i < ARRAY_LEN(narrow); i++)
		if (address_of(conf, narrow[i]) > UINT32_MAX)
			conf_problem(problems, conf, narrow[i],
				     "deploy.base plus %s is 0x%" PRIx64 ", and the header has 32 bits for it",
				     narrow[i], address_of(conf, narrow[i]));
	if (conf_has(conf, FASTBOOT_VENDOR_KEY) && conf_has(conf, "deploy.header-version") &&
	    conf_number(conf, "deploy.header-version") < BOOTIMG_VENDOR_VERSION)
		conf_problem(problems, conf, FASTBOOT_VENDOR_KEY,
			     FASTBOOT_VENDOR_KEY " needs deploy.header-version 3 or 4");
}

/* A device tree that is dropped in silence would leave the board booting with a stale one. */
static bool check_dtb_place(const struct conf_section *conf, bool has_dtb, struct error *err)
{
	unsigned version = conf_number(conf, "deploy.header-version");
	bool appended = conf_bool(conf, "deploy.append-dtb");
	const char *place = version == BOOTIMG_DTB_VERSION	  ? "deploy.header-version = 2"
			    : conf_has(conf, FASTBOOT_VENDOR_KEY) ? FASTBOOT_VENDOR_KEY
			    : appended				  ? "deploy.append-dtb"
								  : NULL;

	if (place && !has_dtb)
		return error_set(err, ERROR_INPUT, "%s needs a device tree, and this boot has none", place);
	if (!place && has_dtb)
		return error_set(err, ERROR_INPUT, "a version %u boot image has no place for the device tree; set %s",
				 version,
				 version < BOOTIMG_DTB_VERSION ? "deploy.append-dtb = yes or deploy.header-version = 2"
							       : FASTBOOT_VENDOR_KEY);
	return true;
}

static bool read_part(const char *path, struct buf *part, struct error *err)
{
	if (!path)
		return true;
	return file_read(path, BOOTIMG_MAX_PART_BYTES, part, err) &&
	       (part->len || error_set(err, ERROR_INPUT, "%s is empty", path));
}

/* The result has no date in it, so the same kernel gives the same image. */
static bool gzip_kernel(struct buf *kernel, struct error *err)
{
	z_stream stream = { .next_in = (Bytef *)kernel->data, .avail_in = kernel->len };
	struct buf packed = { 0 };

	if (strncmp(buf_str(kernel), GZIP_MAGIC, strlen(GZIP_MAGIC)) == 0)
		return true;
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
	    Z_OK)
		return error_set(err, ERROR_LAB, "cannot start zlib");
	stream.avail_out = deflateBound(&stream, kernel->len);
	stream.next_out = (Bytef *)buf_reserve(&packed, stream.avail_out);
	int result = deflate(&stream, Z_FINISH);

	packed.len = stream.total_out;
	deflateEnd(&stream);
	buf_free(kernel);
	*kernel = packed;
	return result == Z_STREAM_END || error_set(err, ERROR_LAB, "cannot compress the kernel: %s", zError(result));
}

bool fastboot_images_make(const struct conf_section *conf, const struct boot_files *files,
			  struct fastboot_images *images, struct error *err)
{
	SCOPED(buf_free) struct buf kernel = { 0 };
	SCOPED(buf_free) struct buf ramdisk = { 0 };
	SCOPED(buf_free) struct buf dtb = { 0 };
	struct bootimg image = {
		.version = conf_number(conf, "deploy.header-version"),
		.page_bytes = conf_number(conf, "deploy.page-size"),
		.kernel_address = address_of(conf, "deploy.kernel-offset"),
		.ramdisk_address = address_of(conf, "deploy.ramdisk-offset"),
		.tags_address = address_of(conf, "deploy.tags-offset"),
		.dtb_address = address_of(conf, "deploy.dtb-offset"),
		.kernel = &kernel,
		.ramdisk = &ramdisk,
		.dtb = &dtb,
		.cmdline = files->cmdline,
	};

	if (!check_dtb_place(conf, files->dtb != NULL, err) || !read_part(files->kernel, &kernel, err) ||
	    !read_part(files->initrd, &ramdisk, err) || !read_part(files->dtb, &dtb, err))
		return false;
	if (conf_bool(conf, "deploy.gzip-kernel") && !gzip_kernel(&kernel, err))
		return false;
	if (conf_bool(conf, "deploy.append-dtb"))
		buf_add(&kernel, dtb.data, dtb.len);
	if (!bootimg_write(&image, &images->boot, err)) {
		fastboot_images_free(images);
		return false;
	}
	if (conf_has(conf, FASTBOOT_VENDOR_KEY))
		bootimg_write_vendor(&image, &images->vendor);
	return true;
}

void fastboot_images_free(struct fastboot_images *images)
{
	buf_free(&images->boot);
	buf_free(&images->vendor);
}
