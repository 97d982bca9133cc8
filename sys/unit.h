/* Compiles C text under a description's includes, with the target's compiler. What it makes is read, and never run. */
#ifndef SYS_UNIT_H
#define SYS_UNIT_H

#include "sys/ast.h"
#include "sys/tree.h"

/* Where the headers are. One of headers and tree is set. */
struct header_options {
	enum arch arch;
	const char *headers; /* what `make headers_install` wrote, or the include folder in it */
	struct kernel_tree *tree;
	const char *include;  /* further folders of headers, apart by colons, or NULL */
	const char *compiler; /* NULL for the architecture's GCC */
};

enum unit_view {
	UNIT_EXPORTED, /* as a program sees the kernel */
	UNIT_INTERNAL, /* as the kernel's own files do; it needs a tree */
};

/* A zeroed struct is closed. */
struct unit {
	const struct description *file;
	const struct header_options *options;
	enum unit_view view;
	struct arena arena;
	const char *folder, *source, *object;
	const char **argv;
	size_t argc;
	struct buf errors; /* of the last compilation */
};

/* With types, the object's DWARF has every type that the headers declare. */
MUST_CHECK bool unit_open(struct unit *unit, const struct description *file, const struct header_options *options,
			  enum unit_view view, bool types, struct error *err);
void unit_close(struct unit *unit);
/* Compiles the description's includes and defines, and then text. A failure is blamed on the headers. */
MUST_CHECK bool unit_compile(struct unit *unit, const char *text, struct error *err);

/* Such as "aarch64-linux-gnu-". */
const char *unit_tool_prefix(enum arch arch);

#endif
