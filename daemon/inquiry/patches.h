/* Patches as people save them, turned into diffs that git applies. One thread uses a folder at a time. */
#ifndef DAEMON_INQUIRY_PATCHES_H
#define DAEMON_INQUIRY_PATCHES_H

#include "base/buf.h"
#include "base/error.h"

/* Start with dir, which must exist, and zeroes. */
struct patches {
	const char *dir;
	size_t count;
};

/*
 * Adds the diffs of one file to the folder: a plain diff, a mail or a mailbox, in any encoding that text_normalize()
 * knows. A file without any, such as a cover letter, adds none. saved is used up, and errors start with name.
 */
MUST_CHECK bool patches_add(struct patches *patches, const char *name, struct buf *saved, struct error *err);
/* The file of the diff with that index, from 0. The caller frees it. */
char *patches_path(const char *dir, size_t index);

#endif
