/* What commits changed in a build's sources, as unified diffs from git. Any thread. */
#ifndef DAEMON_COVERAGE_DIFFS_H
#define DAEMON_COVERAGE_DIFFS_H

#include "daemon/kernels/build.h"

#define DIFFS_MAX_BYTES (32 << 20)

/* One commit or a range, from the first repository that knows it: the kernel's, then each module's. */
MUST_CHECK bool diffs_of_commits(const struct kernel_build *build, const char *commits, struct buf *out,
				 struct error *err);
/* The part must have `changes`. */
MUST_CHECK bool diffs_of_tree(const struct build_part *part, struct buf *out, struct error *err);

#endif
