/* Following a run to its end, in this process or in a daemon. */
#include "cli/campaign.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/notify.h"
#include "cli/service.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>

#define POLL_MS 500
/* timeout(1) and the like send one signal twice, so only a later one says that the user has lost patience. */
#define PATIENCE_MS 3000

struct follower {
	const struct campaign_request *request;
	struct client *client;
	/* The lab is in this process, or else holds the directory, or else args have its address. */
	struct service *service;
	const char *state_dir;
	const struct cli_args *args;
	json_int_t id;
	uint64_t stop_asked_ms;
	bool was_stopped;
};

static void show_progress(const json_t *run)
{
	SCOPED(buf_free) struct buf line = { 0 };
	bool timed = json_is_number(json_object_get(run, "duration_seconds"));
	const json_t *boards = json_object_get(run, "boards"), *board;
	size_t running = 0, i;

	json_array_foreach(boards, i, board)
		running += field_is(board, "state", "running");
	view_format(&line, timed ? "{phase} | {~seconds} of {~duration_seconds}" : "{phase} | {~seconds}", run);
	if (field_is(run, "state", "queued")) {
		view_format(&line, " | waiting for {waiting_for}", run);
	} else if (!field_is(run, "phase", "building")) {
		buf_printf(&line, " | boards %zu/%zu", running, json_array_size(boards));
		view_format(&line, " | {programs_per_second} programs/s | {coverage} PCs | corpus {corpus}", run);
		buf_printf(&line, " | bugs %zu", json_array_size(json_object_get(run, "bugs")));
	}
	log_progress(buf_str(&line));
}

/* Waits until it is time to ask again. False once the user has lost patience. */
static bool pause_for_signal(struct follower *follower, struct error *err)
{
	if (!(follower->service ? service_wait(follower->service, POLL_MS) : signals_wait(POLL_MS) != 0))
		return true;
	if (!follower->stop_asked_ms) {
		log_info("stopping run %" JSON_INTEGER_FORMAT, follower->id);
		follower->stop_asked_ms = clock_ms();
	}
	return clock_ms() - follower->stop_asked_ms <= PATIENCE_MS ||
	       error_set(err, ERROR_LAB, "gave up waiting for run %" JSON_INTEGER_FORMAT " to stop", follower->id);
}

static json_t *ask(struct follower *follower, bool stop, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("campaigns/%" JSON_INTEGER_FORMAT "%s", follower->id, stop ? "/stop" : "");

	return stop ? client_post(follower->client, path, NULL, err) : client_get(follower->client, path, err);
}

/* A daemon that has restarted has a new token, and perhaps a new port. */
static bool connect_anew(struct follower *follower, struct error *err)
{
	client_close(follower->client);
	follower->client = follower->state_dir ? client_of_daemon(follower->state_dir, err)
					       : client_open(follower->args, CLIENT_DAEMON, err);
	return follower->client != NULL;
}

/* The run may have ended just before its lab closed. */
static json_t *read_stored_end(const struct follower *follower)
{
	const struct config config = { .path = follower->state_dir, .state_dir = follower->state_dir };
	struct error ignored;
	struct lab *lab = lab_open_stored(&config, &ignored);
	json_auto_t *run = lab ? lab_campaign(lab, follower->id, &ignored) : NULL;

	lab_close(lab, &ignored);
	return run && campaign_run_has_ended(run) ? json_incref(run) : NULL;
}

/* err says how the daemon was lost. */
static json_t *find_again(struct follower *follower, struct error *err)
{
	uint64_t lost_ms = clock_ms();
	struct error later;

	for (;;) {
		json_t *run = NULL;

		if (follower->state_dir && !lab_is_held(follower->state_dir))
			run = read_stored_end(follower);
		else if (connect_anew(follower, &later))
			run = ask(follower, false, &later);
		if (run)
			return run;
		if (clock_ms() - lost_ms >= follower->request->reconnect_ms || follower->stop_asked_ms)
			break;
		log_progress("waiting for the daemon to come back");
		if (!pause_for_signal(follower, &later))
			break;
	}
	error_format_prefix(err, "lost run %" JSON_INTEGER_FORMAT ", which a daemon resumes when it starts",
			    follower->id);
	return NULL;
}

static enum exit_status follow(struct follower *follower)
{
	struct error err;
	json_auto_t *run = campaign_submit(follower->client, follower->request, &err);

	follower->id = field_integer(run, "id");
	while (run && !campaign_run_has_ended(run)) {
		show_progress(run);
		json_decref(run);
		run = NULL;
		if (!pause_for_signal(follower, &err))
			break;
		run = ask(follower, follower->stop_asked_ms != 0, &err);
		if (!run && !follower->service)
			run = find_again(follower, &err);
	}
	log_progress("");
	follower->was_stopped = field_is(run, "state", "stopped");
	return run ? campaign_conclude(run, follower->request, follower->stop_asked_ms != 0) : cli_fail(&err);
}

enum exit_status campaign_run_there(const struct cli_args *args, const char *state_dir,
				    const struct campaign_request *request)
{
	struct follower follower = { .request = request, .state_dir = state_dir, .args = args };
	struct error err;
	enum exit_status status = connect_anew(&follower, &err) ? follow(&follower) : cli_fail(&err);

	client_close(follower.client);
	return status;
}

/* Other commands may have started runs in this process's lab, which would end with it. False after a signal. */
static bool wait_for_other_runs(struct service *service)
{
	if (!lab_has_campaigns(service->lab))
		return true;
	log_info("waiting for the other campaigns that were started in this one's lab; Ctrl-C ends them");
	while (lab_has_campaigns(service->lab))
		if (service_wait(service, POLL_MS))
			return false;
	/* Long enough for their commands to ask once more. */
	return !service_wait(service, 2 * POLL_MS);
}

enum exit_status campaign_run_here(const struct config *config, const struct campaign_request *request)
{
	struct service service;
	struct error err;

	if (!config_find_campaign(config, request->name, &err))
		return cli_fail(&err);
	if (!service_start(&service, config, request->any_port ? SERVICE_RUN_ON_ANY_PORT : SERVICE_RUN, &err))
		return lab_is_held(config->state_dir) ? campaign_run_there(NULL, config->state_dir, request)
						      : cli_fail(&err);
	struct follower follower = { .request = request, .client = client_of_lab(service.lab), .service = &service };
	enum exit_status status = follow(&follower);

	client_close(follower.client);
	if (request->outlasts_stop && follower.was_stopped && !follower.stop_asked_ms) {
		fflush(stdout);
		log_info("the dashboard stays until Ctrl-C, and can start the campaign again");
		while (!service_wait(&service, POLL_MS))
			;
		follower.stop_asked_ms = clock_ms();
	}
	for (bool patient = !follower.stop_asked_ms;;) {
		patient = patient && wait_for_other_runs(&service);
		/* A run may start while this waits. */
		notify_before_exit(&service);
		if (!patient || !lab_has_campaigns(service.lab))
			break;
	}
	return service_stop(&service, &err) ? status : cli_fail(&err);
}
