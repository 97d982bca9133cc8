/* [kernel] and [module], checked and resolved. Plain data, which belongs to its struct config. */
#ifndef DAEMON_CONFIG_KERNELS_H
#define DAEMON_CONFIG_KERNELS_H

#include "base/arch.h"
#include "base/conf.h"

struct kernel_config {
	const char *name;
	enum arch arch;
	const char *image;			   /* path */
	const char *vmlinux;			   /* path, or NULL */
	const char *root;			   /* path of an initramfs, or NULL */
	const char *const *modules;		   /* paths, then NULL */
	const char *cmdline;			   /* never NULL */
	const char *module_tree, *firmware, *dtbs; /* folders, or NULL */
	const struct conf_section *section;
};

struct module_config {
	const char *name;
	const struct conf_section *section;
};

#endif
