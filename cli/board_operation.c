/* labfuzz board power, board deploy, board test */
#include "cli/board.h"

#include "base/log.h"
#include "board-agents/rig.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <stdio.h>
#include <string.h>

#define FIRST_POLL_MS 20
#define LAST_POLL_MS 320

static void print_new_steps(const json_t *operation, size_t *printed)
{
	for (const json_t *step; (step = json_array_get(json_object_get(operation, "steps"), *printed)); ++*printed) {
		SCOPED(buf_free) struct buf name = { 0 };

		view_add(&name, step, "name", VIEW_TEXT);
		log_progress("");
		printf("%-7s %-11s ",
		       field_is(step, "result", "passed")   ? "ok"
		       : field_is(step, "result", "failed") ? "FAILED"
							    : "skipped",
		       buf_str(&name));
		view_print("{detail}\n", step);
		if (field_text(step, "fix")[0])
			view_print("        to fix: {fix}\n", step);
	}
	fflush(stdout);
}

json_t *board_follow(struct client *client, json_t *operation, bool quiet, struct error *err)
{
	json_int_t id = json_integer_value(json_object_get(operation, "id"));
	SCOPED(freep) char *path = xasprintf("operations/%" JSON_INTEGER_FORMAT, id);
	SCOPED(freep) char *stop_path = xasprintf("%s/stop", path);
	size_t printed = 0;

	for (unsigned wait_ms = FIRST_POLL_MS; operation; wait_ms = MIN(2 * wait_ms, LAST_POLL_MS)) {
		SCOPED(buf_free) struct buf progress = { 0 };

		if (!quiet)
			print_new_steps(operation, &printed);
		if (!field_is(operation, "state", "running"))
			break;
		view_format(&progress, "{board}: {kind}, {~seconds}", operation);
		if (json_is_object(json_object_get(operation, "progress")))
			view_format(&progress, ", {done} of {total}", json_object_get(operation, "progress"));
		log_progress(buf_str(&progress));
		json_decref(operation);
		operation = signals_wait(wait_ms) ? client_post(client, stop_path, NULL, err)
						  : client_get(client, path, err);
	}
	log_progress("");
	return operation;
}

static bool has_failed_step(const json_t *operation)
{
	const json_t *step;
	size_t i;

	json_array_foreach(json_object_get(operation, "steps"), i, step)
		if (field_is(step, "result", "failed"))
			return true;
	return false;
}

static enum exit_status conclude(json_t *operation, bool json)
{
	bool failed_step = has_failed_step(operation);
	struct error err;

	if (json)
		cli_print_json(json_incref(operation));
	if (!field_is(operation, "state", "done")) {
		error_format(&err, ERROR_LAB, "%s %s: %s", field_text(operation, "kind"),
			     field_text(operation, "state"), field_text(operation, "error"));
		return cli_fail(&err);
	}
	if (json)
		return failed_step ? EXIT_FINDING : EXIT_DONE;
	if (field_is(operation, "kind", "power"))
		view_print("{power}\n", operation);
	else if (field_is(operation, "kind", "deploy"))
		view_print("{board} runs {kernel}: booted and proved in {~seconds}\n", operation);
	else
		view_print(failed_step ? "\n{board} is not ready to fuzz {kernel}.\n"
				       : "\n{board} is ready to fuzz {kernel}.\n",
			   operation);
	return failed_step ? EXIT_FINDING : EXIT_DONE;
}

static void warn_if_fleeting(struct board_access *access, const json_t *operation)
{
	struct error err;
	struct board *board = access->service.lab ? lab_board(access->service.lab, access->name, &err) : NULL;
	const struct conf_section *section = board ? board_config(board)->section : NULL;

	if (field_is(operation, "state", "done") && !field_is(operation, "kind", "test") &&
	    !field_is(operation, "action", "status") && section && rig_needs_holder(section))
		log_warn("board %s: with power = %s, only a running daemon is sure to keep it that way", access->name,
			 conf_text(section, "power"));
}

static enum exit_status operate(const struct cli_args *args, const char *route, const char *key)
{
	const char *word = cli_operand(args, 1);
	bool json = cli_switch(args, "json");
	struct board_access access;
	struct error err;

	signals_block();
	if (!board_access_open(&access, args, &err))
		return board_access_close(&access, cli_fail(&err));

	json_t *begun = board_post(&access, route, json_pack("{s:o}", key, json_text(word)), &err);
	json_auto_t *ended = board_follow(access.client, begun, json, &err);

	warn_if_fleeting(&access, ended);
	return board_access_close(&access, ended ? conclude(ended, json) : cli_fail(&err));
}

static enum exit_status run_power(const struct cli_args *args)
{
	return operate(args, "/power", "action");
}

static enum exit_status run_deploy(const struct cli_args *args)
{
	return operate(args, "/deploy", "kernel");
}

static enum exit_status run_test(const struct cli_args *args)
{
	return operate(args, "/test", "kernel");
}

const struct command board_power_command = {
	.name = "board power",
	.operands = "NAME on|off|cycle|reset|status",
	.summary = "Switch a board, or read its switch",
	.options = client_options,
	.json = true,
	.min_operands = 2,
	.max_operands = 2,
	.run = run_power,
};

const struct command board_deploy_command = {
	.name = "board deploy",
	.operands = "NAME [KERNEL]",
	.summary = "Boot a kernel on a board, prove the boot and leave it up",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 2,
	.run = run_deploy,
};

const struct command board_test_command = {
	.name = "board test",
	.operands = "NAME [KERNEL]",
	.summary = "Check a board step by step, from power to crash capture, and say what to fix",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 2,
	.run = run_test,
};
