/* The steps of an export. run is as lab_campaign() gives it, and each of its bugs may have `details`. */
#ifndef DAEMON_EXPORT_FORMATS_H
#define DAEMON_EXPORT_FORMATS_H

#include "base/buf.h"

#include <jansson.h>

/* The statuses of a result, which KCIDB spells the same in capitals. */
#define RESULT_PASS "pass"
#define RESULT_FAIL "fail" /* the kernel's fault */
#define RESULT_MISS "miss" /* the lab could not tell */
#define RESULT_SKIP "skip"

/* The array of results for one of the run's kernels, as docs/export.md gives them. The caller releases it. */
json_t *results_of_kernel(const json_t *run, const json_t *kernel);

/* These need each kernel's `results`. */
void junit_write(const json_t *run, struct buf *out);
json_t *kcidb_make(const json_t *run, const char *origin);

#endif
