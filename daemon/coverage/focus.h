/* What a campaign aims at: source paths, modules, and the lines that a patch or some commits changed. */
#ifndef DAEMON_COVERAGE_FOCUS_H
#define DAEMON_COVERAGE_FOCUS_H

#include "daemon/fuzz/signal.h"
#include "daemon/kernels/prebuilt.h"

/* Of a [campaign] section. */
extern const struct conf_key focus_keys[];

/*
 * Gives the blocks of the build that the campaign's keys name, and those that a working tree in it changed.
 * A path, module, patch or range that names no block is an error.
 */
MUST_CHECK bool focus_resolve(const struct conf_section *campaign, const struct kernel_build *build,
			      struct signal *focus, struct error *err);

#endif
