/* Where in the source a build's instrumented blocks are. Plain data; a zeroed struct is empty. */
#ifndef DAEMON_COVERAGE_SOURCE_MAP_H
#define DAEMON_COVERAGE_SOURCE_MAP_H

#include "daemon/kernels/prebuilt.h"

/* A block begins at a line, and at each call that it was inlined through. */
struct mark {
	uint32_t file, function; /* offsets in names; equal names have equal offsets */
	uint32_t line;
	uint32_t block;
};

struct source_map {
	uint64_t *blocks; /* the signal element of each, ascending */
	size_t nblocks;
	struct mark *marks; /* by the file's name, then by line */
	size_t nmarks;
	char *names; /* the first is the folder of the source, or "" where that was not found */
	size_t names_len;
	uint32_t identity, build_id; /* of the build, as offsets in names */
};

/*
 * Gives every block, and the marks in the files that wanted() accepts. The debug information takes more memory than
 * the whole daemon may, so a child process reads it, and calls wanted(). With a NULL build it opens the kernel's
 * prebuilt files, which takes much memory too.
 */
MUST_CHECK bool source_map_read(struct source_map *map, const struct kernel_config *kernel,
				const struct kernel_build *build, bool (*wanted)(const void *ctx, const char *file),
				const void *ctx, struct error *err);
void source_map_free(struct source_map *map);

/* The index after the last mark that is in the same file as this one. */
size_t source_map_end_of_file(const struct source_map *map, size_t mark);
/* The path of a mark's file on this machine, as far as that is known. The caller frees it. */
char *source_map_full_path(const struct source_map *map, uint32_t file);

/*
 * If path names the file or a folder above it, gives what follows it in file, and otherwise NULL. A file outside the
 * kernel's tree has an absolute name, and a relative path may begin anywhere in that. "" and "." are above all files.
 */
const char *source_path_rest(const char *path, const char *file);

#endif
