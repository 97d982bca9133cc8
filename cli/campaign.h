/* Running a campaign to its end, for `campaign run` and `demo`. Call signals_block() first. */
#ifndef CLI_CAMPAIGN_H
#define CLI_CAMPAIGN_H

#include "cli/client.h"

struct campaign_request {
	const char *name;
	uint64_t duration_ms; /* 0: the campaign's own */
	bool json;
	bool any_port; /* see service_start() */
};

/* Fills in what --duration and --json ask for. */
MUST_CHECK bool campaign_read_options(const struct cli_args *args, struct campaign_request *request, struct error *err);
/* Runs it in a lab of this process, and prints its summary. */
enum exit_status campaign_run_here(const struct config *config, const struct campaign_request *request);

/* The id of the run that word names: itself if it is one, or else a campaign's latest run. 0 on failure. */
int64_t campaign_find_run(struct client *client, const char *word, struct error *err);

#endif
