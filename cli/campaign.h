/* What the campaign commands share, also with `demo`. */
#ifndef CLI_CAMPAIGN_H
#define CLI_CAMPAIGN_H

#include "cli/client.h"

/* Which bugs make a run's exit status 1. */
enum fail_on { FAIL_ON_NEW = 1, FAIL_ON_REGRESSION = 2, FAIL_ON_KNOWN = 4 };

struct campaign_request {
	const char *name;	/* with a tree, NULL for the only one */
	uint64_t duration_ms;	/* 0: the campaign's own */
	const char *end, *tree; /* as given, or NULL */
	unsigned fail_on;	/* a set of enum fail_on */
	uint64_t reconnect_ms;
	bool json, quiet;
	bool remote;	    /* the daemon may be on another machine */
	bool any_port;	    /* see service_start() */
	bool outlasts_stop; /* a lab of its own goes on after someone else has stopped the run */
};

/* Fills in what the options ask for; a command need not have them all. */
MUST_CHECK bool campaign_read_options(const struct cli_args *args, struct campaign_request *request, struct error *err);
/* Starts the run, and returns its first summary. */
json_t *campaign_submit(struct client *client, const struct campaign_request *request, struct error *err);

/* These run it to its end and print its summary. Call signals_block() first. */
/* In a lab of this process, or of one that has just taken the state directory. */
enum exit_status campaign_run_here(const struct config *config, const struct campaign_request *request);
/* In the daemon that holds state_dir, or where that is NULL the one that args name. */
enum exit_status campaign_run_there(const struct cli_args *args, const char *state_dir,
				    const struct campaign_request *request);

/* The id of the run that word names: itself if it is one, or else a campaign's latest run. 0 on failure. */
int64_t campaign_find_run(struct client *client, const char *word, struct error *err);
/* The same, but a name stands for the campaign's one run that has not ended. */
int64_t campaign_find_unended_run(struct client *client, const char *word, struct error *err);
bool campaign_run_has_ended(const json_t *summary);

void campaign_print_summary(const json_t *summary);
/* Prints the summary of a run that has ended as the request asks, and its error. */
enum exit_status campaign_conclude(json_t *summary, const struct campaign_request *request, bool asked_to_stop);

#endif
