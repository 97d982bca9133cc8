/* Walks a folder in an order that depends only on its names. */
#ifndef BOARD_AGENTS_TREE_H
#define BOARD_AGENTS_TREE_H

#include "base/error.h"

#include <sys/stat.h>

/* Valid during the call. */
struct tree_entry {
	const char *path;
	const char *name; /* below the folder */
	mode_t mode;
};

/* Visits everything below dir, each folder before its contents, until visit fails. Only dir may be a link to follow. */
MUST_CHECK bool tree_walk(const char *dir, bool (*visit)(void *ctx, const struct tree_entry *entry, struct error *err),
			  void *ctx, struct error *err);

#endif
