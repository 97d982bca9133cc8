/* One run of a [campaign], on a thread of its own. Any thread may call these. */
#ifndef DAEMON_CAMPAIGN_H
#define DAEMON_CAMPAIGN_H

#include "daemon/targets.h"
#include "daemon/triage/bugs.h"

struct campaign;

/* A board as the lab holds it. */
struct lab_board {
	const struct board_config *config;
	struct agent *agent; /* NULL if its equipment could not be opened */
	struct error fault;  /* why not */
};

/* What it points to must outlive the campaign. */
struct campaign_plan {
	int64_t id;
	const struct campaign_config *config;
	uint64_t duration_ms; /* 0: until stopped */
	const struct board_config *first_board;
	const struct lab_board *boards; /* in the order of the config's, from first_board */
	struct store *store;
	struct targets *targets;
	struct bugs *bugs;
};

struct campaign *campaign_start(const struct campaign_plan *plan, struct error *err);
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
