/* A campaign's insides, shared by campaign.c, which runs it, and summary.c, which describes it. */
#ifndef DAEMON_CAMPAIGN_STATE_H
#define DAEMON_CAMPAIGN_STATE_H

#include "daemon/campaign.h"
#include "daemon/seat.h"

#include <pthread.h>

struct campaign_kernel {
	const struct kernel_config *config;
	struct kernel_build *build;
	const struct target *target;
	bool *enabled;
};

struct campaign_bug {
	struct filing first;
	uint64_t crashes, found_ms;
};

struct totals {
	uint64_t elapsed_ms, programs, calls, coverage, corpus;
	double programs_per_second;
};

struct campaign {
	struct campaign_plan plan;
	int64_t start_date;
	uint64_t start_ms;
	pthread_t thread;
	struct campaign_kernel *kernels;
	size_t nkernels;
	struct seat **seats; /* one for each of the config's; NULL for a board without an agent */

	/* The lock guards the rest. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool stop_asked;
	struct campaign_bug *bugs;
	size_t nbugs;
	struct totals *timeline;
	size_t npoints;
	uint64_t point_every_ms, next_point_ms;
	json_t *last_summary; /* set when it has ended; the kernels and seats are gone by then */
};

const struct lab_board *campaign_board(const struct campaign *campaign, size_t seat);

/* These two need the lock. */
void summary_add_point(struct campaign *campaign, bool last);
/* failure may be NULL. */
json_t *summary_make(struct campaign *campaign, const char *state, const char *failure);

#endif
