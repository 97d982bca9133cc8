/* labfuzz campaign run */
#include "cli/campaign.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/service.h"
#include "cli/settings.h"
#include "cli/signals.h"
#include "cli/view.h"

#include <stdio.h>
#include <string.h>

#define POLL_MS 500
/* timeout(1) and the like send one signal twice, so only a later one says that the user has lost patience. */
#define PATIENCE_MS 3000

static const struct view_column board_columns[] = {
	{ "BOARD", "name", VIEW_TEXT },
	{ "ARCH", "arch", VIEW_TEXT },
	{ "KERNEL", "kernel", VIEW_TEXT },
	{ "BOOTS", "boots", VIEW_NUMBER },
	{ "PROGRAMS", "programs", VIEW_NUMBER },
	{ "CRASHES", "crashes", VIEW_NUMBER },
	{ "FUZZING", "fuzzing_seconds", VIEW_SECONDS },
	{ 0 },
};

static const struct view_column bug_columns[] = {
	{ "BUG", "id", VIEW_NUMBER },
	{ "NEW", "new", VIEW_TEXT },
	{ "CRASHES", "crashes", VIEW_NUMBER },
	{ "FOUND AFTER", "found_seconds", VIEW_SECONDS },
	{ "REPRODUCED AFTER", "repro_seconds", VIEW_SECONDS },
	{ "TITLE", "title", VIEW_TEXT },
	{ 0 },
};

static void print_focus(const json_t *summary)
{
	const json_t *kernel;
	size_t i;

	json_array_foreach(json_object_get(summary, "kernels"), i, kernel) {
		if (!json_is_object(json_object_get(kernel, "focus")))
			continue;
		view_print("Focus on {name}: ", kernel);
		view_print("{reached} of {blocks} blocks reached\n\n", json_object_get(kernel, "focus"));
	}
}

static void print_summary(const json_t *summary)
{
	const json_t *bugs = json_object_get(summary, "bugs"), *backoff;
	size_t i;

	view_print(
		"Campaign {name} (run {id}): {state} after {~seconds}\n\n"
		"Programs: {programs} ({calls} calls)\nCoverage: {coverage} kernel PCs\nCorpus:   {corpus} programs\n\n",
		summary);
	print_focus(summary);
	view_print_table(board_columns, json_object_get(summary, "boards"));
	putchar('\n');
	if (json_array_size(bugs))
		view_print_table(bug_columns, bugs);
	else
		puts("No crashes.");
	json_array_foreach(json_object_get(summary, "backoffs"), i, backoff) {
		printf("%s", i ? "" : "\n");
		view_print("Backed off from {calls} on {kernel} ({held} programs changed): {title}\n", backoff);
	}
}

static enum exit_status conclude(json_t *summary, const struct campaign_request *request)
{
	const char *state = view_string(summary, "state"), *cause = view_string(summary, "error");
	const json_t *bug;
	struct error err;
	size_t i;

	if (request->json)
		cli_print_json(json_incref(summary));
	else
		print_summary(summary);
	fflush(stdout);
	if (strcmp(state, "done") != 0 && strcmp(state, "stopped") != 0) {
		error_format(&err, ERROR_LAB, "campaign %s %s%s%s", request->name, state, cause[0] ? ": " : "", cause);
		return cli_fail(&err);
	}
	json_array_foreach(json_object_get(summary, "bugs"), i, bug)
		if (json_is_true(json_object_get(bug, "new")))
			return EXIT_FINDING;
	return EXIT_DONE;
}

static void show_progress(const json_t *run)
{
	SCOPED(buf_free) struct buf line = { 0 };
	bool timed = json_is_number(json_object_get(run, "duration_seconds"));
	const json_t *boards = json_object_get(run, "boards"), *board;
	size_t running = 0, i;

	json_array_foreach(boards, i, board)
		running += strcmp(view_string(board, "state"), "running") == 0;
	view_format(&line, timed ? "{~seconds} of {~duration_seconds}" : "{~seconds}", run);
	buf_printf(&line, " | boards %zu/%zu", running, json_array_size(boards));
	view_format(&line, " | {programs_per_second} programs/s | {coverage} PCs | corpus {corpus}", run);
	buf_printf(&line, " | bugs %zu", json_array_size(json_object_get(run, "bugs")));
	log_progress(buf_str(&line));
}

static json_t *start_run(struct client *client, const struct campaign_request *request, struct error *err)
{
	json_t *body = json_pack("{s:s}", "name", request->name);

	if (!body) {
		error_format(err, ERROR_INPUT, "'%s' is not a campaign's name", request->name);
		return NULL;
	}
	if (request->duration_ms)
		json_object_set_new(body, "duration_seconds", json_real((double)request->duration_ms / 1000));
	return client_post(client, "campaigns", body, err);
}

/* Returns the summary of the run once it has ended. service is NULL unless the lab is in this process. */
static json_t *run_to_end(struct client *client, struct service *service, const struct campaign_request *request,
			  struct error *err)
{
	json_t *run = start_run(client, request, err);
	json_int_t id = json_integer_value(json_object_get(run, "id"));
	SCOPED(freep) char *path = xasprintf("campaigns/%" JSON_INTEGER_FORMAT, id);
	SCOPED(freep) char *stop_path = xasprintf("%s/stop", path);
	uint64_t asked_ms = 0;

	while (run && strcmp(view_string(run, "state"), "running") == 0) {
		show_progress(run);
		json_decref(run);
		run = NULL;
		bool signalled = service ? service_wait(service, POLL_MS) : signals_wait(POLL_MS) != 0;

		if (signalled && !asked_ms) {
			log_info("stopping campaign %s", request->name);
			asked_ms = clock_ms();
			run = client_post(client, stop_path, NULL, err);
		} else if (signalled && clock_ms() - asked_ms > PATIENCE_MS) {
			error_format(err, ERROR_LAB, "gave up waiting for campaign %s to stop", request->name);
		} else {
			run = client_get(client, path, err);
		}
	}
	log_progress("");
	return run;
}

static enum exit_status run_through(struct client *client, struct service *service,
				    const struct campaign_request *request)
{
	struct error err;
	json_auto_t *summary = run_to_end(client, service, request, &err);

	return summary ? conclude(summary, request) : cli_fail(&err);
}

enum exit_status campaign_run_here(const struct config *config, const struct campaign_request *request)
{
	struct service service;
	struct error err;

	if (!config_find_campaign(config, request->name, &err) ||
	    !service_start(&service, config, request->any_port, &err))
		return cli_fail(&err);
	struct client *client = client_of_lab(service.lab);
	enum exit_status status = run_through(client, &service, request);

	client_close(client);
	return service_stop(&service, &err) ? status : cli_fail(&err);
}

bool campaign_read_options(const struct cli_args *args, struct campaign_request *request, struct error *err)
{
	const char *duration = cli_value(args, "duration");

	request->json = cli_switch(args, "json");
	if (!duration)
		return true;
	if (!conf_parse_duration(duration, &request->duration_ms, err))
		return error_prefix(err, "--duration");
	return request->duration_ms >= 1000 ||
	       error_set(err, ERROR_INPUT, "--duration: '%s' is below the minimum of 1s", duration);
}

static enum exit_status run_campaign(const struct cli_args *args)
{
	struct campaign_request request = { .name = cli_operand(args, 0) };
	SCOPED(config_freep) struct config *config = NULL;
	SCOPED(client_closep) struct client *client = NULL;
	struct error err;

	if (!campaign_read_options(args, &request, &err))
		return cli_fail(&err);
	signals_block();
	if (cli_switch(args, "url") || cli_switch(args, "token-file")) {
		client = client_open(args, CLIENT_DAEMON, &err);
	} else {
		config = settings_load(args, &err);
		if (!config)
			return cli_fail(&err);
		if (!lab_is_held(config->state_dir)) {
			signals_block_hangup();
			return campaign_run_here(config, &request);
		}
		client = client_of_daemon(config->state_dir, &err);
	}
	return client ? run_through(client, NULL, &request) : cli_fail(&err);
}

static const struct command campaign_run_command = {
	.name = "campaign run",
	.operands = "NAME",
	.summary = "Run a campaign to its end and print the summary",
	.options = (const struct cli_option[]){ { "duration", "TIME",
						  "such as 30m or 8h, in place of the campaign's own" },
						CLIENT_URL_OPTIONS,
						{ 0 } },
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_campaign,
};

const struct command *const campaign_commands[] = { &campaign_run_command, NULL };
