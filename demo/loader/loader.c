// SPDX-License-Identifier: GPL-2.0
/*
 * A pretend firmware loader with a planted bug, for the example harness. One write() to /dev/loader is one image:
 * a header, then sections that each have a type, a length and that many bytes. Numbers are little-endian.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>

#define LOADER_MAGIC 0x57464c7f
#define LOADER_MAX_BYTES 4096
#define LOADER_NAME_BYTES 24

enum { SECTION_CODE = 0x10, SECTION_CLOCK = 0x21, SECTION_NAME = 0x4e };

struct image_header {
	__le32 magic;
	__le16 version;
	__le16 flags;
} __packed;

struct section {
	u8 type;
	__le16 length;
	u8 bytes[];
} __packed;

struct firmware_info {
	u32 sum, clock_khz;
	char name[LOADER_NAME_BYTES];
};

static bool mended;
module_param(mended, bool, 0644);
MODULE_PARM_DESC(mended, "Refuse the images that would reach the planted bug");

static noinline int loader_add_code(struct firmware_info *info, const u8 *bytes, size_t length)
{
	if (length % 4)
		return -EINVAL;
	for (size_t i = 0; i < length; i++)
		info->sum += bytes[i];
	return 0;
}

static noinline int loader_set_clock(struct firmware_info *info, const u8 *bytes, size_t length)
{
	if (length != 2)
		return -EINVAL;
	info->clock_khz = bytes[0] | bytes[1] << 8;
	return info->clock_khz < 1000 ? -ERANGE : 0;
}

/* The planted bug: the length is checked against the image, and not against the name. */
static noinline int loader_set_name(struct firmware_info *info, const u8 *bytes, size_t length)
{
	char *name = info->name;

	if (mended && length > sizeof(info->name))
		return -ENAMETOOLONG;
	while (length--)
		*name++ = *bytes++;
	return info->name[0] ? 0 : -EINVAL;
}

static int loader_apply(struct firmware_info *info, const struct section *section, size_t length)
{
	switch (section->type) {
	case SECTION_CODE:
		return loader_add_code(info, section->bytes, length);
	case SECTION_CLOCK:
		return loader_set_clock(info, section->bytes, length);
	case SECTION_NAME:
		return loader_set_name(info, section->bytes, length);
	default:
		return -EOPNOTSUPP;
	}
}

static int loader_parse(struct firmware_info *info, const u8 *image, size_t size)
{
	const struct image_header *header = (const void *)image;
	int error = 0;

	if (size < sizeof(*header) || le32_to_cpu(header->magic) != LOADER_MAGIC)
		return -ENOEXEC;
	if (le16_to_cpu(header->version) != 2)
		return -EPROTONOSUPPORT;
	for (size_t at = sizeof(*header); !error && size - at >= sizeof(struct section);) {
		const struct section *section = (const void *)(image + at);
		size_t length = le16_to_cpu(section->length);

		at += sizeof(*section);
		if (length > size - at)
			return -EMSGSIZE;
		error = loader_apply(info, section, length);
		at += length;
	}
	return error;
}

static ssize_t loader_write(struct file *file, const char __user *user, size_t size, loff_t *position)
{
	struct firmware_info *info;
	u8 *image;
	int error;

	if (size > LOADER_MAX_BYTES)
		return -EFBIG;
	image = memdup_user(user, size);
	if (IS_ERR(image))
		return PTR_ERR(image);
	info = kzalloc(sizeof(*info), GFP_KERNEL);
	error = info ? loader_parse(info, image, size) : -ENOMEM;
	kfree(info);
	kfree(image);
	return error ? error : (ssize_t)size;
}

static const struct file_operations loader_fops = {
	.owner = THIS_MODULE,
	.write = loader_write,
};

static struct miscdevice loader_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "loader",
	.fops = &loader_fops,
	.mode = 0666,
};
module_misc_device(loader_device);

MODULE_DESCRIPTION("A pretend firmware loader with a planted bug, for labfuzz's example harness");
MODULE_LICENSE("GPL");
