/* The descriptions that a tool was asked to work on, compiled with all that they may use. */
#ifndef SYS_SELECTION_H
#define SYS_SELECTION_H

#include "sys/compiler.h"

/* A zeroed struct is closed. */
struct selection {
	struct compiler compiler;
	const char *only; /* a file's name, or NULL for the whole folder */
	bool beside;
};

/*
 * path is a description, a folder, or NULL for the built-in ones. The folder loads beside the folder `base`.
 * Without one it loads alone, or beside the built-in descriptions where it has fewer mistakes there.
 */
MUST_CHECK bool selection_open(struct selection *selection, const char *path, const char *base, enum arch arch,
			       bool extracting, struct buf *diagnostics, struct error *err);
void selection_close(struct selection *selection);

bool selection_has(const struct selection *selection, const struct description *file);
/* Whether its meta lines rule it out. Naming a file overrides its noextract. */
bool selection_skips(const struct selection *selection, const struct description *file);

#endif
