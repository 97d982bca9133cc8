/* labfuzz campaign run, start, stop, list and show */
#include "cli/campaign.h"

#include "base/log.h"
#include "cli/board.h"
#include "cli/commands.h"
#include "cli/settings.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"

#include <inttypes.h>
#include <stdio.h>

#define STOP_POLL_MS 200

static enum exit_status run_campaign(const struct cli_args *args)
{
	struct campaign_request request = { .name = cli_operand(args, 0) };
	const char *state_dir = cli_value(args, "state");
	struct error err;

	if (!campaign_read_options(args, &request, &err) || !client_check_options(args, &err))
		return cli_fail(&err);
	log_set_quiet(request.quiet);
	signals_block();
	if (request.remote || (state_dir && lab_is_held(state_dir)))
		return campaign_run_there(args, state_dir, &request);
	SCOPED(config_freep) struct config *config = settings_load(args, &err);

	if (!config)
		return cli_fail(&err);
	if (lab_is_held(config->state_dir))
		return campaign_run_there(args, config->state_dir, &request);
	signals_block_hangup();
	return campaign_run_here(config, &request);
}

/* Prints a run in one line, or as JSON. Where it is NULL, err says why. */
static enum exit_status report(const struct cli_args *args, json_t *run, const char *format, const struct error *err)
{
	if (!run)
		return cli_fail(err);
	if (cli_switch(args, "json"))
		cli_print_json(json_incref(run));
	else
		view_print(format, run);
	return EXIT_DONE;
}

static enum exit_status start_campaign(const struct cli_args *args)
{
	struct campaign_request request = { .name = cli_operand(args, 0) };
	struct error err;

	if (!campaign_read_options(args, &request, &err))
		return cli_fail(&err);
	SCOPED(client_closep) struct client *client = client_open(args, CLIENT_DAEMON, &err);
	json_auto_t *run = client ? campaign_submit(client, &request, &err) : NULL;

	return report(args, run, "Campaign {name} has started as run {id}.\n", &err);
}

static json_t *stop_and_wait(struct client *client, const char *word, struct error *err)
{
	int64_t id = campaign_find_unended_run(client, word, err);
	SCOPED(freep) char *path = xasprintf("campaigns/%" PRId64 "/stop", id);
	json_t *run = id ? client_post(client, path, NULL, err) : NULL;
	struct error gone;

	/* The lab of a `campaign run` closes as soon as its run has ended. */
	while (run && !campaign_run_has_ended(run) && !signals_wait(STOP_POLL_MS)) {
		json_t *later = client_post(client, path, NULL, &gone);

		if (!later)
			break;
		json_decref(run);
		run = later;
	}
	return run;
}

/* Without a daemon, a run that waits for one is taken out of the queue. */
static enum exit_status stop_campaign(const struct cli_args *args)
{
	struct board_access access;
	struct error err;

	signals_block();
	json_auto_t *run =
		board_access_open_briefly(&access, args, &err) ? stop_and_wait(access.client, access.name, &err) : NULL;
	const char *format = campaign_run_has_ended(run) ? "Campaign {name} (run {id}): {state} after {~seconds}\n"
							 : "Campaign {name} (run {id}) is stopping.\n";

	return board_access_close(&access, report(args, run, format, &err));
}

static const struct view_column run_columns[] = {
	{ "RUN", "id", VIEW_NUMBER },	     { "CAMPAIGN", "name", VIEW_TEXT },
	{ "STATE", "state", VIEW_TEXT },     { "STARTED", "started", VIEW_DATE },
	{ "TIME", "seconds", VIEW_SECONDS }, { "COVERAGE", "coverage", VIEW_NUMBER },
	{ "NEW", "new", VIEW_NUMBER },	     { "RETURNED", "returned", VIEW_NUMBER },
	{ "KNOWN", "known", VIEW_NUMBER },   { "FIXED", "fixed", VIEW_NUMBER },
	{ "TREE", "tree", VIEW_TEXT },	     { 0 },
};

static void add_counts(json_t *run)
{
	json_object_update(run, json_object_get(run, "bug_counts"));
	json_object_set_new(run, "fixed",
			    json_integer((json_int_t)json_array_size(json_object_get(run, "fixed_bugs"))));
	if (!campaign_run_has_ended(run))
		json_object_set(run, "state", json_object_get(run, "phase"));
}

static void print_runs(const json_t *reply)
{
	json_auto_t *runs = json_deep_copy(json_object_get(reply, "campaigns"));
	json_t *run;
	size_t i;

	json_array_foreach(runs, i, run)
		add_counts(run);
	if (json_array_size(runs))
		view_print_table(run_columns, runs);
	else
		puts("No campaign has run.");
}

static enum exit_status list_campaigns(const struct cli_args *args)
{
	return client_show(args, CLIENT_STORED, "campaigns", print_runs);
}

static enum exit_status show_campaign(const struct cli_args *args)
{
	struct error err;
	SCOPED(client_closep) struct client *client = client_open(args, CLIENT_STORED, &err);
	int64_t id = client ? campaign_find_run(client, cli_operand(args, 0), &err) : 0;
	SCOPED(freep) char *path = xasprintf("campaigns/%" PRId64, id);
	json_auto_t *run = id ? client_get(client, path, &err) : NULL;

	if (run && !cli_switch(args, "json"))
		campaign_print_summary(run);
	return report(args, run, *field_text(run, "error") ? "\nError: {error}\n" : "", &err);
}

#define START_OPTIONS \
	{ "duration", "TIME", "such as 30m or 8h, in place of the campaign's own duration and end" }, \
		{ "end", "HH:MM", "a local time of day, likewise" }, \
	{ \
		"tree", "DIR", "fuzz this working tree of the kernel or a module, focused on what it changed" \
	}

static const struct command run_command = {
	.name = "campaign run",
	.operands = "[NAME]",
	.summary = "Run a campaign to its end and print the summary",
	.options =
		(const struct cli_option[]){
			START_OPTIONS,
			{ "fail-on", "LIST", "which bugs exit 1: new, regression, any or none (new,regression)" },
			{ "quiet", NULL, "print only warnings, and the summary of a run that does not exit 0" },
			{ "reconnect", "TIME", "how long to wait for a daemon that went away (2m)" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.max_operands = 1,
	.run = run_campaign,
};

static const struct command start_command = {
	.name = "campaign start",
	.operands = "[NAME]",
	.summary = "Have the daemon run a campaign, and do not wait",
	.options = (const struct cli_option[]){ START_OPTIONS, CLIENT_OPTIONS, { 0 } },
	.json = true,
	.max_operands = 1,
	.run = start_campaign,
};

static const struct command stop_command = {
	.name = "campaign stop",
	.operands = "NAME|RUN",
	.summary = "End a run that is running or queued",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = stop_campaign,
};

static const struct command list_command = {
	.name = "campaign list",
	.summary = "List the runs, newest first",
	.options = client_options,
	.json = true,
	.run = list_campaigns,
};

static const struct command show_command = {
	.name = "campaign show",
	.operands = "NAME|RUN",
	.summary = "Print the summary of a run, or of a campaign's latest",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = show_campaign,
};

const struct command *const campaign_commands[] = {
	&run_command, &start_command, &stop_command, &list_command, &show_command, NULL,
};
