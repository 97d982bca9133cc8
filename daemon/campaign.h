/* One run of a [campaign], on a thread of its own. Any thread may call these. */
#ifndef DAEMON_CAMPAIGN_H
#define DAEMON_CAMPAIGN_H

#include "daemon/board.h"
#include "daemon/repro/triage.h"
#include "daemon/targets.h"

struct campaign;

/* What it points to must outlive the campaign. */
struct campaign_plan {
	int64_t id;
	const struct campaign_config *config;
	uint64_t duration_ms; /* 0: until stopped */
	struct store *store;
	struct targets *targets;
	const struct triage *triage;
};

/* boards has one for each seat of the plan's config. */
struct campaign *campaign_start(const struct campaign_plan *plan, struct board *const *boards, struct error *err);
/* Adds a board, unless it has it already or is ending. */
MUST_CHECK bool campaign_admit(struct campaign *campaign, struct board *board, struct error *err);
/* Lets go of the boards that have left the lab, changed their architecture, or are not in selection (if given). */
void campaign_dismiss_unselected(struct campaign *campaign, const struct campaign_config *selection);
/* Asks it to end, and does not wait. */
void campaign_stop(struct campaign *campaign);
/* Once true, its boards are idle and its last summary has been put in the store. */
bool campaign_has_ended(struct campaign *campaign);
/* Stops it and waits. */
void campaign_free(struct campaign *campaign);

const struct campaign_plan *campaign_plan(const struct campaign *campaign);
/* As lab_campaign() gives it. */
json_t *campaign_summary(struct campaign *campaign);

#endif
