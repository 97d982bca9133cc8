/* The blocks that hold what a patch changed. */
#ifndef DAEMON_COVERAGE_CHANGES_H
#define DAEMON_COVERAGE_CHANGES_H

#include "daemon/coverage/patch.h"
#include "daemon/coverage/source_map.h"

struct changes {
	size_t lines;  /* changed lines that lie in a block */
	size_t strays; /* hunks for instrumented files that the source does not have */
	const struct hunk *first_stray;
};

bool changes_touch(const struct patch *patch, const char *file);
/* Sets chosen, which has an entry for each block. It reads the source files where they are there. */
struct changes changes_choose(const struct patch *patch, const struct source_map *map, bool *chosen);

#endif
