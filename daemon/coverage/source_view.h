/* A source map and what of it is covered, as tables and in lcov's format. docs/coverage.md gives the keys. */
#ifndef DAEMON_COVERAGE_SOURCE_VIEW_H
#define DAEMON_COVERAGE_SOURCE_VIEW_H

#include "daemon/coverage/source_map.h"

#include <jansson.h>

#define SOURCE_MAX_ROWS 15000
/* In a tracefile, this and a name stand for a file whose source was not found. */
#define SOURCE_LEFT_OUT "# left out: "

enum source_unit { SOURCE_FOLDER, SOURCE_FILE, SOURCE_FUNCTION, SOURCE_LINE, SOURCE_UNITS };

/* In the same order, then NULL. */
extern const char *const source_unit_names[];

struct source_view {
	const struct source_map *map; /* with marks in path only */
	const char *path;
	const bool *covered; /* for each block */
};

/* Sets `total` and `rows`. More functions or lines than SOURCE_MAX_ROWS are an error. */
MUST_CHECK bool source_view_tabulate(const struct source_view *view, enum source_unit unit, json_t *result,
				     struct error *err);
/* objects is the build's folder, where generated files are. */
void source_view_lcov(const struct source_view *view, const char *objects, struct buf *out);

#endif
