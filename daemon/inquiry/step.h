/* One step of an inquiry: a build, and the reproducer's tries on it. A fault of the lab is an error, never a step. */
#ifndef DAEMON_INQUIRY_STEP_H
#define DAEMON_INQUIRY_STEP_H

#include "daemon/inquiry/inquiry.h"

/* How often the reproducer has met the bug where the bug was. */
struct rate {
	unsigned hits, tries;
};

/* The reproducer's own record. */
struct rate step_rate_on_record(const struct inquiry *inquiry);
/* Adds the step, if the bug fired in it. */
void step_add_to_rate(const json_t *step, struct rate *rate);
/* Quiet tries that make a build good; with `sure`, enough to rest an answer on. */
unsigned step_tries_needed(const struct inquiry *inquiry, struct rate rate, bool sure);

/* A step that has no result yet. role and commit may be NULL. */
json_t *step_new(struct inquiry *inquiry, const char *role, const char *commit, struct error *err);

/* An order for the inquiry's component at that commit, which may be NULL, among the others as its record pins them. */
struct build_order step_order(const struct inquiry *inquiry, const char *commit);
/*
 * Sets *build, or where the source is at fault leaves it NULL and gives the step its result: unbuildable, or
 * inapplicable for a patch of the order. The inquiry's first build pins the other components.
 */
MUST_CHECK bool step_build(struct inquiry *inquiry, const struct build_order *order, json_t *step,
			   struct kernel_build **build, struct error *err);

struct step_plan {
	const struct kernel_build *build;
	unsigned tries;
	bool measure; /* go on after a hit, if the reproducer is known to miss */
	/* Optional. A build that has worked, which tells a failing board from a failing build. */
	const struct build_order *reference;
};

/* Borrows a board, and gives the step its result: fires, quiet, other or unbootable. */
MUST_CHECK bool step_try(struct inquiry *inquiry, const struct step_plan *plan, json_t *step, struct error *err);

#endif
