/* A kernel's source or build tree, made ready to compile against. The tree itself is never written to. */
#ifndef SYS_TREE_H
#define SYS_TREE_H

#include "base/arch.h"
#include "base/arena.h"
#include "base/error.h"

/* A zeroed struct is closed. */
struct kernel_tree {
	enum arch arch;
	const char *source;
	const char *exported; /* as `make headers_install` writes them */
	const char *build;    /* holds the generated headers of a configuration; NULL until one is needed */
	const char *work, *compiler;
	struct arena arena;
};

/* What has to be generated goes into a folder under cache_dir, where later runs find it. */
MUST_CHECK bool kernel_tree_open(struct kernel_tree *tree, const char *path, enum arch arch, const char *compiler,
				 const char *cache_dir, struct error *err);
/* Sets `build`, from defconfig unless the tree came configured for the architecture. */
MUST_CHECK bool kernel_tree_configure(struct kernel_tree *tree, struct error *err);
void kernel_tree_close(struct kernel_tree *tree);

/* The architecture's folder under arch/. */
const char *kernel_tree_arch(enum arch arch);

#endif
