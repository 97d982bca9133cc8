/* Gets the constants that descriptions use from a kernel's headers. */
#ifndef SYS_EXTRACT_H
#define SYS_EXTRACT_H

#include "sys/unit.h"

struct extract_options {
	struct header_options headers;
	const char *base; /* the descriptions that the folder loads beside, or NULL: see selection_open() */
	bool check_only;
};

/* What became of one description. The strings last until the callback returns. */
struct extract_result {
	const char *path; /* of its .const file */
	bool skipped;	  /* by its meta lines */
	bool changed;	  /* or would have, under check_only */
	size_t nconstants;
	const char *const *absent; /* those that did not compile, now ??? */
	size_t nabsent;
};

typedef void extract_callback(const struct extract_result *result, void *context);

/*
 * Updates this architecture's values in the .const file of a description, or of each one in a folder.
 * A description is read with the rest of its folder, since it may use their types.
 * Mistakes in the descriptions go to diagnostics, one a line, and the first to err.
 */
MUST_CHECK bool sys_extract(const char *path, const struct extract_options *options, extract_callback *callback,
			    void *context, struct buf *diagnostics, struct error *err);

#endif
