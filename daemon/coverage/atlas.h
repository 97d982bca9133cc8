/*
 * The whole source map of a kernel's current build. Making one takes from seconds to minutes, so it is kept in the
 * state directory, and mapped for as long as a request needs it. Any thread may open one; one is made at a time.
 */
#ifndef DAEMON_COVERAGE_ATLAS_H
#define DAEMON_COVERAGE_ATLAS_H

#include "daemon/coverage/source_map.h"
#include "daemon/lab.h"

/* A zeroed struct is closed. */
struct atlas {
	struct source_map map; /* the caller may change it */
	/*
	 * Where the source may be: `objects` and `modules` are folders, and `parts` has each component's `repository`,
	 * `built` and `compiled_in`.
	 */
	json_t *places;
	void *mapping; /* or NULL, where the map is in `owned` */
	size_t mapped_bytes;
	struct source_map owned;
};

MUST_CHECK bool atlas_open(struct atlas *atlas, struct lab *lab, const struct kernel_config *kernel, struct error *err);
void atlas_close(struct atlas *atlas);

/* Keeps only the marks of the files at or below path, as source_path_rest() has it. */
void atlas_narrow(struct atlas *atlas, const char *path);

#endif
