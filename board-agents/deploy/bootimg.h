/* Android boot images, header versions 0 to 4, laid out as AOSP's bootimg.h describes. */
#ifndef BOARD_AGENTS_DEPLOY_BOOTIMG_H
#define BOARD_AGENTS_DEPLOY_BOOTIMG_H

#include "base/buf.h"
#include "base/error.h"

#define BOOTIMG_DTB_VERSION 2	 /* the one version that holds a device tree itself */
#define BOOTIMG_VENDOR_VERSION 3 /* from here on, that and the addresses are in a vendor_boot image */
#define BOOTIMG_MAX_VERSION 4
/* Of each part. It keeps a whole image within what a header and a download can express. */
#define BOOTIMG_MAX_PART_BYTES (1U << 30)

/* An empty part is absent. Everything is borrowed. */
struct bootimg {
	unsigned version, page_bytes;
	uint32_t kernel_address, ramdisk_address, tags_address;
	uint64_t dtb_address;
	const struct buf *kernel, *ramdisk, *dtb;
	const char *cmdline;
};

/* Fills out, which must be empty. Only version 2 takes the device tree. Fails if the command line is too long. */
MUST_CHECK bool bootimg_write(const struct bootimg *image, struct buf *out, struct error *err);
/* The vendor_boot image that goes with version 3 or 4: the addresses and the device tree, and no ramdisk. */
void bootimg_write_vendor(const struct bootimg *image, struct buf *out);

#endif
