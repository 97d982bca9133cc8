/* Where a kernel build came from: its source lines, commit and configuration. Any thread may call these. */
#ifndef DAEMON_TRIAGE_ORIGIN_H
#define DAEMON_TRIAGE_ORIGIN_H

#include "daemon/kernels/prebuilt.h"
#include "report/report.h"

#include <jansson.h>

/* Of a [kernel] section. */
extern const struct conf_key origin_keys[];

struct origin;

/* Reads the commit and configuration now, before another build can replace them. The build must outlive it. */
struct origin *origin_new(const struct kernel_build *build);
/* Takes NULL. */
void origin_free(struct origin *origin);

/* One of the caller's own. It fails where the kernel has no vmlinux, or that is of another build. */
struct symbolizer *origin_open_symbolizer(const struct kernel_build *build, struct error *err);
/* As symbolizer_annotate(). It fails, too, where the kernel has no vmlinux or that is of another build. */
MUST_CHECK bool origin_annotate(struct origin *origin, struct crash *crash, struct error *err);
/*
 * Sets the keys arch, build, build_id, commit, parts and config_file. The last is a copy in the state directory, since
 * the next build may replace the files. banner is the kernel's "Linux version" line, or NULL.
 */
void origin_describe(struct origin *origin, const char *state_dir, const char *banner, json_t *sample);
/* Where a kernel's configuration is kept below the state directory: it is named for its checksum. The caller frees it.
 */
char *origin_config_name(const struct buf *text);

#endif
