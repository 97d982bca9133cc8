/* What a board boots. Plain data: whoever made it keeps it alive and unchanged while boards use it. */
#ifndef BOARD_AGENTS_IMAGE_H
#define BOARD_AGENTS_IMAGE_H

#include "base/arch.h"
#include "executor/wire.h"

struct image {
	const char *name; /* of its [kernel] section */
	enum arch arch;
	const char *kernel;	    /* path of the bzImage or Image */
	const char *root;	    /* path of the initramfs that the RAM root starts from, or NULL */
	const char *const *modules; /* paths of modules to load after each boot, in order, then NULL */
	const char *cmdline;	    /* the user's part of the command line */
	const char *build_id;	    /* the kernel's GNU build ID, in lowercase hexadecimal */
	const char *banner;	    /* its "Linux version" line, or NULL where that is unknown */
	bool stock_root;	    /* where root is NULL, a board may boot labfuzz's own */
	/* Folders, or NULL: an installed lib/modules/VERSION, the contents of /lib/firmware, device trees. */
	const char *module_tree, *firmware, *dtbs;
	enum wire_feedback feedback;

	/* What one board adds, or NULL: see fit_image(). */
	const char *dtb, *overlay;
};

/* A module's name as the kernel spells it, from the path of its file or with dashes. The caller frees it. */
char *image_module_name(const char *path);

#endif
