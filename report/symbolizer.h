/*
 * Turns one kernel build's addresses into source lines. Objects are read when first needed, so an idle symbolizer
 * costs little. Any thread may call any function until symbolizer_close().
 */
#ifndef REPORT_SYMBOLIZER_H
#define REPORT_SYMBOLIZER_H

#include "base/error.h"
#include "report/report.h"

struct symbolizer_paths {
	const char *objects; /* vmlinux, or the folder that holds it. A build's folder is searched for modules. */
	const char *source;  /* optional: the tree with MAINTAINERS, if it is not where the objects say */
	const char *const *modules; /* optional: more .ko files, or folders of them */
	size_t module_count;
};

struct symbolizer;

MUST_CHECK struct symbolizer *symbolizer_open(const struct symbolizer_paths *paths, struct error *err);
void symbolizer_close(struct symbolizer *symbolizer);

/* Of vmlinux, in lower-case hex, or "" if it has none. Compare it with the running kernel's where that is known. */
const char *symbolizer_build_id(const struct symbolizer *symbolizer);
/* The folder that holds the source, or NULL if it was not found. Crashes then get no maintainers. */
const char *symbolizer_tree(const struct symbolizer *symbolizer);

/*
 * Adds source lines and inlined frames to the crash's text, and sets its guilty file, maintainers and lists.
 * It may gain alternative titles, but the title stays. If the report shows that it came from another build, the crash
 * is left as it was and err says why.
 */
MUST_CHECK bool symbolizer_annotate(struct symbolizer *symbolizer, struct crash *crash, struct error *err);

struct source_frame {
	const char *function;
	const char *file; /* relative to the kernel tree, or absolute if it lies outside */
	unsigned line;
};

struct located {
	uint64_t element;
	const char *module; /* "" for the kernel itself, and NULL for a module that the build lacks */
	/* The innermost inlined function first, and the one that holds the code last. None if it is unknown. */
	const struct source_frame *frames;
	size_t frame_count;
};

/*
 * Calls found() for each signal element (executor/wire.h), in ascending order. What it is given lasts for that call.
 * Elements carry no proof of their build: compare symbolizer_build_id() first.
 */
MUST_CHECK bool symbolizer_locate(const struct symbolizer *symbolizer, const uint64_t *elements, size_t count,
				  void (*found)(void *context, const struct located *located), void *context,
				  struct error *err);
/*
 * The signal element of every call to KCOV in the kernel and its modules, init code aside, in ascending order.
 * The caller frees them. Signal has a few more: where a function ends by jumping to KCOV, the place it returns to.
 */
MUST_CHECK bool symbolizer_kcov_sites(const struct symbolizer *symbolizer, uint64_t **elements, size_t *count,
				      struct error *err);

#endif
