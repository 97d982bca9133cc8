/* The images that `deploy = fastboot` sends, made from a boot's files as a [board] section says. */
#ifndef BOARD_AGENTS_DEPLOY_FASTBOOT_IMAGES_H
#define BOARD_AGENTS_DEPLOY_FASTBOOT_IMAGES_H

#include "board-agents/rig.h"

#define FASTBOOT_VENDOR_KEY "deploy.vendor-partition"

/* A zeroed struct is empty. */
struct fastboot_images {
	struct buf boot;
	struct buf vendor; /* stays empty unless the section names a partition for it */
};

/* Rules that span several of the keys. */
void fastboot_images_check(const struct conf_section *conf, struct conf_problems *problems);
/* images must be empty, and is so again after a failure. */
MUST_CHECK bool fastboot_images_make(const struct conf_section *conf, const struct boot_files *files,
				     struct fastboot_images *images, struct error *err);
void fastboot_images_free(struct fastboot_images *images);

#endif
