/* labfuzz board list, board discover, board hold, board release */
#include "cli/board.h"

#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/user.h"
#include "cli/view.h"
#include "daemon/discover.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "web/api.h"

#include <stdio.h>

static void print_hold(const json_t *board)
{
	view_print("{name} is held by ", board);
	view_print("{holder} until {@until}: {reason}\n", json_object_get(board, "hold"));
}

void board_print_notes(const json_t *boards)
{
	const json_t *board;
	size_t i;

	json_array_foreach(boards, i, board) {
		if (json_is_object(json_object_get(board, "hold")))
			print_hold(board);
		else if (json_is_true(json_object_get(board, "quarantined")))
			view_print("{name} is in quarantine until it boots again.\n", board);
		else if (json_is_true(json_object_get(board, "kernel_at_fault")))
			view_print("{name} is not to blame: no board of its model has booted this build of {kernel}.\n",
				   board);
	}
}

static void print_boards(const json_t *reply)
{
	static const struct view_column columns[] = {
		{ "BOARD", "name", VIEW_TEXT },
		{ "ARCH", "arch", VIEW_TEXT },
		{ "TAGS", "tags", VIEW_TEXT },
		{ "STATE", "state", VIEW_TEXT },
		{ "KERNEL", "kernel", VIEW_TEXT },
		{ "CAUSE", "cause", VIEW_TEXT },
		{ 0 },
	};
	const json_t *boards = json_object_get(reply, "boards");

	if (json_array_size(boards))
		view_print_table(columns, boards);
	else
		puts("The lab has no boards.");
	board_print_notes(boards);
}

static enum exit_status show(const struct cli_args *args, json_t *reply, void (*print)(const json_t *reply),
			     const struct error *err)
{
	if (!reply)
		return cli_fail(err);
	if (cli_switch(args, "json"))
		cli_print_json(json_incref(reply));
	else
		print(reply);
	json_decref(reply);
	return EXIT_DONE;
}

static enum exit_status run_list(const struct cli_args *args)
{
	return client_show(args, CLIENT_STORED_AND_SETTINGS, "boards", print_boards);
}

static void print_discovered(const json_t *reply)
{
	const json_t *driver;
	size_t i;

	json_array_foreach(json_object_get(reply, "drivers"), i, driver) {
		const char *lines = field_text(driver, "lines");

		if (lines[0])
			printf("%s\n", lines);
		if (field_text(driver, "error")[0])
			view_print("# {kind} = {driver}: {error}\n", driver);
		else if (!lines[0])
			view_print("# {kind} = {driver}: none found\n", driver);
	}
}

static enum exit_status run_discover(const struct cli_args *args)
{
	return show(args, discover_hardware(), print_discovered, NULL);
}

static json_t *read_hold(const struct cli_args *args, struct error *err)
{
	const char *reason = cli_value(args, "reason"), *duration = cli_value(args, "for");
	SCOPED(freep) char *user = user_name();
	const char *holder = cli_switch(args, "holder") ? cli_value(args, "holder") : user;
	uint64_t ms;

	if (!reason || !duration)
		error_format(err, ERROR_INPUT, "a hold needs --reason TEXT and --for DURATION, such as --for 2h");
	else if (!conf_parse_duration(duration, &ms, err))
		error_format_prefix(err, "--for");
	else if (ms < 1000 || ms / 1000 > API_MAX_HOLD_SECONDS)
		error_format(err, ERROR_INPUT, "--for: '%s' is not between 1s and 366d", duration);
	else
		return json_pack("{s:o, s:o, s:I}", "holder", json_text(holder), "reason", json_text(reason),
				 "duration_seconds", (json_int_t)(ms / 1000));
	return NULL;
}

static enum exit_status post(const struct cli_args *args, const char *route, json_t *body,
			     void (*print)(const json_t *reply))
{
	struct board_access access;
	struct error err;

	signals_block();
	json_t *reply =
		board_access_open(&access, args, &err) ? board_post(&access, route, json_incref(body), &err) : NULL;

	return board_access_close(&access, show(args, reply, print, &err));
}

static enum exit_status run_hold(const struct cli_args *args)
{
	struct error err;
	json_auto_t *hold = read_hold(args, &err);

	return hold ? post(args, "/hold", hold, print_hold) : cli_fail(&err);
}

static void print_released(const json_t *board)
{
	bool wanted = json_is_number(json_object_get(board, "campaign"));

	view_print(wanted ? "{name} is not held, and goes back to its campaign.\n" : "{name} is not held.\n", board);
}

static enum exit_status run_release(const struct cli_args *args)
{
	return post(args, "/release", NULL, print_released);
}

const struct command board_list_command = {
	.name = "board list",
	.summary = "List the boards, with their holds and faults",
	.options = client_options,
	.json = true,
	.run = run_list,
};

const struct command board_discover_command = {
	.name = "board discover",
	.summary = "List this host's serial adapters, GPIO chips and relays as lines for lab.conf",
	.json = true,
	.run = run_discover,
};

const struct command board_hold_command = {
	.name = "board hold",
	.operands = "NAME",
	.summary = "Take a board out of its campaigns for a time",
	.options = (const struct cli_option[]){ { "reason", "TEXT", "what it is needed for" },
						{ "for", "DURATION", "how long, such as 30m or 2d" },
						{ "holder", "NAME", "who has it (your user name)" },
						CLIENT_OPTIONS,
						{ 0 } },
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_hold,
};

const struct command board_release_command = {
	.name = "board release",
	.operands = "NAME",
	.summary = "End a board's hold",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_release,
};
