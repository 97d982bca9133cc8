/* The files of one kernel build, found by module name and opened when first needed. */
#ifndef REPORT_BUILD_H
#define REPORT_BUILD_H

#include "report/debug_info.h"

struct build_file {
	char *module; /* as the kernel spells it; "" for vmlinux */
	char *path;
	uint32_t hash; /* the high half of its signal elements */
};

/* Unchanged once build_find() has returned, so threads may share it. */
struct build {
	struct build_file *files; /* vmlinux first */
	size_t file_count;
	char *build_id;
	char *tree; /* where the source is now, or NULL */
	struct build_folders folders;
};

/* Call build_free() whether it succeeds or not. */
MUST_CHECK bool build_find(struct build *build, const struct symbolizer_paths *paths, struct error *err);
void build_free(struct build *build);

/* NULL if the build has no such module. */
const struct build_file *build_module(const struct build *build, struct span name);

/* A file of the build, in use by one thread. A zeroed struct is closed. */
struct open_file {
	struct object *object;
	struct debug_info *info;
};

/* These do nothing to a file that is open already and unchanged. The second opens the first's part too. */
MUST_CHECK bool build_open_object(const struct build *build, const struct build_file *file, struct open_file *open,
				  struct error *err);
MUST_CHECK bool build_open_debug_info(const struct build *build, const struct build_file *file, struct open_file *open,
				      struct error *err);
void open_file_close(struct open_file *open);

#endif
