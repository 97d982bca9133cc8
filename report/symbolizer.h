/*
 * Turns one kernel build's addresses into source lines. Objects are read when first needed, so an idle symbolizer
 * costs little. Any thread may call any function until symbolizer_close().
 */
#ifndef REPORT_SYMBOLIZER_H
#define REPORT_SYMBOLIZER_H

#include "base/error.h"
#include "report/report.h"

struct symbolizer_paths {
	const char *objects; /* vmlinux, or the folder that holds it. Modules are looked for below that folder. */
	const char *source;  /* optional: the tree with MAINTAINERS, if it is not where the objects say */
	const char *const *modules; /* optional: more .ko files, or folders of them */
	size_t module_count;
};

struct symbolizer;

MUST_CHECK struct symbolizer *symbolizer_open(const struct symbolizer_paths *paths, struct error *err);
void symbolizer_close(struct symbolizer *symbolizer);

/* Of vmlinux, in lower-case hex, or "" if it has none. Compare it with the running kernel's where that is known. */
const char *symbolizer_build_id(const struct symbolizer *symbolizer);

/*
 * Adds source lines and inlined frames to the crash's text, and sets its guilty file, maintainers and lists.
 * The title stays. If the report shows that it came from another build, the crash is left as it was and err says why.
 */
MUST_CHECK bool symbolizer_annotate(struct symbolizer *symbolizer, struct crash *crash, struct error *err);

#endif
