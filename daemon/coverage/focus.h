/* What a campaign aims at: source paths, modules, functions, and the lines that a patch or some commits changed. */
#ifndef DAEMON_COVERAGE_FOCUS_H
#define DAEMON_COVERAGE_FOCUS_H

#include "daemon/fuzz/signal.h"
#include "daemon/kernels/prebuilt.h"
#include "report/report.h"

/* Of a [campaign] section. */
extern const struct conf_key focus_keys[];

/* Plain data. A zeroed struct is no focus. */
struct focus {
	struct signal blocks;
	struct strings functions; /* that hold the blocks of paths and changes */
	struct strings modules;	  /* that are named whole, as a stack trace spells them */
	struct strings traced; /* in place of blocks where the build lacks KCOV: see struct hello. The last is NULL. */
};

void focus_free(struct focus *focus);
/* Whether one of its functions or modules is on the crash's stack. */
bool focus_holds_crash(const struct focus *focus, const struct crash *crash);

/*
 * Gives the blocks of the build that a working tree in it changed, or else those that the campaign's keys name.
 * A path, module, patch or range that names no block is an error.
 */
MUST_CHECK bool focus_resolve(const struct conf_section *campaign, const struct kernel_build *build,
			      struct focus *focus, struct error *err);

#endif
