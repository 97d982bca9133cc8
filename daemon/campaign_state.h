/* A campaign's insides, shared by the campaign*.c files, which run it, and summary.c, which describes it. */
#ifndef DAEMON_CAMPAIGN_STATE_H
#define DAEMON_CAMPAIGN_STATE_H

#include "daemon/campaign.h"
#include "daemon/seat.h"

#include <pthread.h>

struct campaign_kernel {
	const struct kernel_config *config;
	struct kernel_build *build;
	struct origin *origin;
	const struct target *target;
	bool *enabled;
	struct signal focus; /* empty for none */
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
	struct campaign_kernel kernels[ARCH_COUNT];
	size_t nkernels;

	/* The lock guards the rest. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool stop_asked, ending;
	struct seat **seats; /* only grows until the end */
	size_t nseats;
	struct campaign_bug *bugs;
	size_t nbugs;
	struct totals *timeline;
	size_t npoints;
	uint64_t point_every_ms, next_point_ms;
	json_t *last_summary; /* set when it has ended; the kernels and seats are gone by then */
};

MUST_CHECK bool campaign_open_kernels(struct campaign *campaign, struct error *err);
void campaign_close_kernels(struct campaign *campaign);
const struct campaign_kernel *campaign_find_kernel(const struct campaign *campaign, enum arch arch);

/* Takes the lock. NULL past the last. */
struct seat *campaign_seat(struct campaign *campaign, size_t index);
/* The seats must have been stopped, or never ticked. */
void campaign_free_seats(struct campaign *campaign);

/* Whether no board has run a program, and none is likely to. */
bool campaign_is_hopeless(struct campaign *campaign);
/* Once the seats are stopped: false, with each board's part in it, if the kernel was not fuzzed enough or its focus was
 * never reached. */
MUST_CHECK bool campaign_check_fuzzed(struct campaign *campaign, const struct campaign_kernel *kernel, bool stopped,
				      struct error *err);

/* These two need the lock. */
void summary_add_point(struct campaign *campaign, bool last);
/* failure may be NULL. */
json_t *summary_make(struct campaign *campaign, const char *state, const char *failure);

#endif
