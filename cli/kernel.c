/* labfuzz kernel build, kernel list, kernel log */
#include "cli/commands.h"

#include "base/log.h"
#include "cli/board.h"
#include "cli/kernel_print.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>

#define FIRST_POLL_MS 20
#define LAST_POLL_MS 400

/* Takes over the job as it began, and returns it as it ended. A signal stops it. */
static json_t *follow(struct client *client, json_t *job, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("build-jobs/%" JSON_INTEGER_FORMAT, field_integer(job, "id"));
	SCOPED(freep) char *stop_path = xasprintf("%s/stop", path);

	for (unsigned wait_ms = FIRST_POLL_MS; field_is(job, "state", "running");
	     wait_ms = MIN(2 * wait_ms, LAST_POLL_MS)) {
		SCOPED(buf_free) struct buf progress = { 0 };

		view_format(&progress,
			    field_text(job, "stage")[0] ? "{component}: {stage}, {~seconds}"
							: "{kernel}: waiting, {~seconds}",
			    job);
		log_progress(buf_str(&progress));
		json_decref(job);
		job = signals_wait(wait_ms) ? client_post(client, stop_path, NULL, err) : client_get(client, path, err);
	}
	log_progress("");
	return job;
}

static enum exit_status conclude(const json_t *job)
{
	const json_t *build = json_object_get(job, "build");
	struct error err;

	if (field_is(job, "state", "done"))
		return kernel_lacks_required_option(build) ? EXIT_FINDING : EXIT_DONE;
	fflush(stdout);
	error_format(&err, field_is(build, "fault", "input") ? ERROR_INPUT : ERROR_LAB, "%s", field_text(job, "error"));
	return cli_fail(&err);
}

/* The kernels that the operands name, or else all of lab.conf's. */
static json_t *choose_kernels(struct client *client, const struct cli_args *args, struct error *err)
{
	json_auto_t *reply = client_get(client, "kernels", err);
	json_auto_t *all = json_array();
	json_auto_t *named = json_array();
	SCOPED(buf_free) struct buf names = { 0 };
	json_t *kernel;
	size_t i;

	if (!reply)
		return NULL;
	json_array_foreach(json_object_get(reply, "kernels"), i, kernel) {
		buf_printf(&names, "%s%s", i ? ", " : "", field_text(kernel, "name"));
		json_array_append(all, kernel);
	}
	for (size_t k = 0; cli_operand(args, k); k++) {
		json_array_foreach(all, i, kernel)
			if (field_is(kernel, "name", cli_operand(args, k)))
				json_array_append(named, kernel);
		if (json_array_size(named) > k)
			continue;
		error_format(err, ERROR_INPUT, "there is no kernel %.80s; the lab has %s", cli_operand(args, k),
			     names.len ? buf_str(&names) : "none");
		return NULL;
	}
	return json_incref(cli_operand(args, 0) ? named : all);
}

static enum exit_status build_each(struct client *client, const struct cli_args *args, json_t *body)
{
	struct error err;
	json_auto_t *kernels = choose_kernels(client, args, &err);
	json_auto_t *jobs = json_array();
	enum exit_status status = EXIT_DONE;
	const json_t *kernel;
	size_t i;

	if (!kernels)
		return cli_fail(&err);
	json_array_foreach(kernels, i, kernel) {
		if (!cli_operand(args, 0) && !field_is_true(kernel, "configured"))
			continue;
		json_object_set(body, "kernel", json_object_get(kernel, "name"));
		json_t *job = follow(client, client_post(client, "build-jobs", json_incref(body), &err), &err);

		if (!job)
			return cli_fail(&err);
		json_array_append_new(jobs, job);
		if (!cli_switch(args, "json"))
			kernel_print_job(job);
		enum exit_status outcome = conclude(job);

		status = MAX(status, outcome);
		if (field_is(job, "state", "stopped"))
			break;
	}
	if (!json_array_size(jobs)) {
		error_format(&err, ERROR_INPUT, "lab.conf has no [kernel]");
		return cli_fail(&err);
	}
	if (cli_switch(args, "json"))
		cli_print_json(json_pack("{s:O}", "kernels", jobs));
	return status;
}

static bool add_option(json_t *body, const char *key, const char *option, const char *value, struct error *err)
{
	return !value || (*value && json_object_set_new(body, key, json_string(value)) == 0) ||
	       error_set(err, ERROR_INPUT, "--%s needs a value in UTF-8", option);
}

static bool read_order(const struct cli_args *args, json_t *body, struct error *err)
{
	const char *tree = cli_value(args, "tree");
	/* With --url the folder is on another host. */
	SCOPED(freep) char *absolute = tree && !cli_switch(args, "url") ? realpath(tree, NULL) : NULL;

	if (tree && !absolute && !cli_switch(args, "url"))
		return error_errno(err, ERROR_INPUT, "--tree: %s", tree);
	return add_option(body, "tree", "tree", absolute ? absolute : tree, err) &&
	       add_option(body, "revision", "revision", cli_value(args, "revision"), err) &&
	       add_option(body, "component", "module", cli_value(args, "module"), err);
}

static enum exit_status run_build(const struct cli_args *args)
{
	json_auto_t *body = json_object();
	struct board_access access;
	struct error err;

	if (!read_order(args, body, &err))
		return cli_fail(&err);
	signals_block();
	return board_access_close(&access, board_access_open_lab(&access, args, &err)
						   ? build_each(access.client, args, body)
						   : cli_fail(&err));
}

static enum exit_status run_list(const struct cli_args *args)
{
	struct error err;
	SCOPED(client_closep) struct client *client = client_open(args, CLIENT_STORED_AND_ANY_SETTINGS, &err);
	json_auto_t *kernels = client ? choose_kernels(client, args, &err) : NULL;

	if (!kernels)
		return cli_fail(&err);
	if (cli_switch(args, "json"))
		cli_print_json(json_pack("{s:O}", "kernels", kernels));
	else
		kernel_print_list(kernels, cli_switch(args, "all"));
	return EXIT_DONE;
}

static enum exit_status run_log(const struct cli_args *args)
{
	SCOPED(freep) char *path = xasprintf("builds/%s/log", cli_operand(args, 0));
	SCOPED(buf_free) struct buf log = { 0 };
	struct error err;

	if (!client_check_id(args, "build", "kernel", &err))
		return cli_fail(&err);
	SCOPED(client_closep) struct client *client = client_open(args, CLIENT_STORED, &err);

	if (!client || !client_download(client, path, &log, &err))
		return cli_fail(&err);
	fputs(buf_str(&log), stdout);
	return EXIT_DONE;
}

static const struct command build_command = {
	.name = "kernel build",
	.operands = "[KERNEL...]",
	.summary = "Fetch and build kernels and their modules, and check their configuration",
	.options =
		(const struct cli_option[]){
			{ "revision", "REV", "try this branch, tag or commit, and leave the current build as it is" },
			{ "tree", "DIR", "likewise, try a working tree as it is now" },
			{ "module", "NAME", "the [module] that --revision or --tree is of" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.max_operands = SIZE_MAX,
	.run = run_build,
};

static const struct command list_command = {
	.name = "kernel list",
	.operands = "[KERNEL...]",
	.summary = "List each kernel's builds",
	.options = (const struct cli_option[]){ { "all", NULL,
						  "also trials, and builds that were pruned or failed earlier" },
						CLIENT_OPTIONS,
						{ 0 } },
	.json = true,
	.max_operands = SIZE_MAX,
	.run = run_list,
};

static const struct command log_command = {
	.name = "kernel log",
	.operands = "BUILD",
	.summary = "Print a build's log",
	.options = client_options,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_log,
};

const struct command *const kernel_commands[] = { &build_command, &list_command, &log_command, NULL };
