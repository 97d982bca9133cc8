/* [kernel] and [module], checked and resolved. Plain data, which belongs to its struct config. */
#ifndef DAEMON_CONFIG_KERNELS_H
#define DAEMON_CONFIG_KERNELS_H

#include "base/arch.h"
#include "base/conf.h"
#include "executor/wire.h"

/* Where a kernel or module comes from. At most one of git, folder and url is set, and none for prebuilt files. */
struct source_config {
	const char *git;		   /* a URL or an absolute path */
	const char *branch, *tag, *commit; /* at most one; none is the repository's HEAD */
	const char *folder;
	const char *url, *sha256;
	const char *const *patches; /* paths, then NULL */
};

struct module_config {
	const char *name;
	struct source_config source;
	const struct conf_section *section;
};

/* A build fills in the paths that lab.conf leaves to it: see kernel_build.config. */
struct kernel_config {
	const char *name;
	enum arch arch;
	const char *image;			   /* path, or NULL where it has a source */
	const char *vmlinux;			   /* path, or NULL */
	const char *root;			   /* path of an initramfs, or NULL */
	const char *const *modules;		   /* paths, then NULL */
	const char *cmdline;			   /* never NULL */
	const char *module_tree, *firmware, *dtbs; /* folders, or NULL */
	const char *debug_tree;			   /* module_tree before it was stripped, or NULL */
	enum wire_feedback feedback;
	struct source_config source;
	const struct module_config *const *externals; /* the [module] sections that name it, in order */
	size_t nexternals;
	const struct conf_section *section;
};

#endif
