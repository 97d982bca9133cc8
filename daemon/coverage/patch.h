/* Unified diffs, alone or in mails, and where their changes are in a file that has them. */
#ifndef DAEMON_COVERAGE_PATCH_H
#define DAEMON_COVERAGE_PATCH_H

#include "base/buf.h"
#include "base/error.h"

/* A zeroed struct is empty. */
struct lines {
	const char **at;
	size_t count;
};

/* Cuts text into lines, which point into it and lose their trailing blanks. */
struct lines lines_cut(struct buf *text);
void lines_free(struct lines *lines);

struct hunk_line {
	const char *text;
	bool changed; /* added, or next to lines that were removed */
};

/* The new side of a hunk. */
struct hunk {
	const char *path; /* as the patch gives it, often with a first folder such as "b" */
	size_t start;	  /* from 1 */
	struct hunk_line *lines;
	size_t count;
};

/* A zeroed struct is empty. */
struct patch {
	struct hunk *hunks;
	size_t count;
};

/* The patch points into text, which it changes. Files that it deletes are left out. An error names the line. */
MUST_CHECK bool patch_parse(struct patch *patch, struct buf *text, struct error *err);
void patch_free(struct patch *patch);

/* The line of source at which the hunk's first is, nearest to where it says, or 0. Outer context need not match. */
size_t hunk_find(const struct hunk *hunk, const struct lines *source);

#endif
