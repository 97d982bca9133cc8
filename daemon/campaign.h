/*
 * One run of a [campaign], on a thread of its own. It builds its kernels, and then uses the boards that the lab's
 * queue allots to it. Any thread may call these.
 */
#ifndef DAEMON_CAMPAIGN_H
#define DAEMON_CAMPAIGN_H

#include "daemon/board.h"
#include "daemon/kernels/workshop.h"
#include "daemon/repro/triage.h"
#include "daemon/targets.h"

struct campaign;

/* What it points to must outlive the campaign, but for tree, which is copied. */
struct campaign_plan {
	int64_t id;
	const struct campaign_config *config;
	uint64_t duration_ms; /* 0 for no limit */
	int64_t end_date;     /* likewise */
	const char *tree;     /* a developer's working tree, or NULL */
	const char *state_dir;
	struct store *store;
	struct brake *brake;
	struct workshop *workshop;
	struct targets *targets;
	const struct triage *triage;
};

/* Its first summary has been put in the store when this returns. */
struct campaign *campaign_start(const struct campaign_plan *plan, struct error *err);
/* Goes on from the last summary that an earlier process stored. boards are all of the lab's. */
struct campaign *campaign_resume(const struct campaign_plan *plan, const json_t *summary, struct board *const *boards,
				 size_t nboards, struct error *err);

/* A bit for each architecture that it could use boards of now. */
unsigned campaign_wanted_archs(struct campaign *campaign);
/* Whether it was resumed and is still opening the builds that it had, which takes seconds. */
bool campaign_is_reopening(struct campaign *campaign);
bool campaign_has_kernel_for(const struct campaign *campaign, enum arch arch);

struct allotment {
	struct board **boards;
	size_t nboards;
	const char *waiting_for; /* where there are none */
	bool more_to_come;	 /* it selects a sound board that another run has */
};

/* Takes these boards, from whichever run has them, and lets go of its others. Does nothing once it is ending. */
void campaign_allot(struct campaign *campaign, const struct allotment *allotment);

/* These do not wait. The first asks it to end; the second to store how far it came, for campaign_resume(). */
void campaign_stop(struct campaign *campaign);
void campaign_suspend(struct campaign *campaign);
/* Likewise, it ends as interrupted: its lab closes, and no daemon will resume it. */
void campaign_interrupt(struct campaign *campaign);
/* Once true, it has let go of its boards and its last summary has been put in the store. */
bool campaign_has_ended(struct campaign *campaign);
/* Stops it unless it was suspended, and waits. */
void campaign_free(struct campaign *campaign);

const struct campaign_plan *campaign_plan(const struct campaign *campaign);
/* As lab_campaign() gives it. */
json_t *campaign_summary(struct campaign *campaign);

#endif
