/* Files built into the program, by their path in the source tree: executors, descriptions, the page, the demo. */
#ifndef BASE_EMBED_H
#define BASE_EMBED_H

#include "base/util.h"

struct embedded {
	const char *path;
	const char *data; /* a NUL follows the last byte */
	size_t len;
};

/* The executors are "labfuzz-executor-x86_64" and "labfuzz-executor-arm64". NULL if there is no such file. */
const struct embedded *embed_find(const char *path);
/* The next file after `previous` (NULL for the first) whose path starts with prefix, in name order. */
const struct embedded *embed_next(const char *prefix, const struct embedded *previous);

#endif
