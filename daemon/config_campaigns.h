/* [campaign], checked and resolved. Plain data, which belongs to its struct config. */
#ifndef DAEMON_CONFIG_CAMPAIGNS_H
#define DAEMON_CONFIG_CAMPAIGNS_H

#include "daemon/config_kernels.h"
#include "executor/wire.h"

/* One board of a campaign, with the one kernel of the campaign that has its architecture. */
struct seat_config {
	const struct board_config *board;
	const struct kernel_config *kernel;
};

struct campaign_config {
	const char *name;
	const struct seat_config *seats;
	size_t nseats;
	uint64_t duration_ms;			    /* 0: until stopped */
	const char *end;			    /* a time of day for end_time_parse(), or NULL */
	enum wire_sandbox sandbox;		    /* 0: each board's own */
	uint64_t minimum_ms;			    /* fuzzing time below which it counts as failed */
	const char *const *enable, *const *disable; /* fnmatch patterns of calls, then NULL */
	unsigned priority;			    /* the higher gets a board first */
	unsigned strategies_off;		    /* a set of strategies */
	const struct conf_section *harness;	    /* which it runs in place of programs, or NULL */
	const struct conf_section *section;
};

#endif
