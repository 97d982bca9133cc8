/* labfuzz status */
#include "cli/board.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>

static const struct view_column board_columns[] = {
	{ "BOARD", "name", VIEW_TEXT },		 { "ARCH", "arch", VIEW_TEXT },
	{ "STATE", "state", VIEW_TEXT },	 { "BOOTS", "boots", VIEW_NUMBER },
	{ "PROGRAMS", "programs", VIEW_NUMBER }, { "PER SECOND", "programs_per_second", VIEW_NUMBER },
	{ "CAUSE", "cause", VIEW_TEXT },	 { 0 },
};

static const struct view_column campaign_columns[] = {
	{ "ID", "id", VIEW_NUMBER },
	{ "CAMPAIGN", "name", VIEW_TEXT },
	{ "PHASE", "phase", VIEW_TEXT },
	{ "ELAPSED", "seconds", VIEW_SECONDS },
	{ "OF", "duration_seconds", VIEW_SECONDS },
	{ "PROGRAMS", "programs", VIEW_NUMBER },
	{ "PER SECOND", "programs_per_second", VIEW_NUMBER },
	{ "COVERAGE", "coverage", VIEW_NUMBER },
	{ "CORPUS", "corpus", VIEW_NUMBER },
	{ 0 },
};

static void print_reload(const json_t *reload)
{
	const json_t *message;
	size_t i;

	if (!json_is_object(reload))
		return;
	bool applied = json_is_true(json_object_get(reload, "applied"));

	view_print(applied ? "\nlab.conf was reloaded at {@date}.\n"
			   : "\nlab.conf could not be reloaded at {@date}, so the old settings are in force:\n",
		   reload);
	json_array_foreach(json_object_get(reload, applied ? "warnings" : "errors"), i, message) {
		json_auto_t *line = json_pack("{s:O}", "text", message);

		view_print("  {text}\n", line);
	}
}

static void print_status(const json_t *status)
{
	const json_t *boards = json_object_get(status, "boards"), *campaigns = json_object_get(status, "campaigns");
	const json_t *board, *run;
	size_t i;

	if (json_is_object(json_object_get(status, "paused")))
		view_print("The lab has been paused since {@since}: {message}\n\n", json_object_get(status, "paused"));
	if (json_array_size(boards))
		view_print_table(board_columns, boards);
	else
		puts("The lab has no boards.");
	json_array_foreach(boards, i, board)
		if (json_array_size(json_object_get(board, "missing_fences")))
			view_print("The kernel on {name} lacks these fences: {missing_fences}\n", board);
	board_print_notes(boards);
	putchar('\n');
	if (json_array_size(campaigns))
		view_print_table(campaign_columns, campaigns);
	else
		puts("No campaign is running.");
	json_array_foreach(campaigns, i, run)
		if (*field_text(run, "waiting_for"))
			view_print("Run {id} is waiting for {waiting_for}.\n", run);
	view_print("\nBugs on file: {bugs}\n", status);
	print_reload(json_object_get(status, "reload"));
}

static enum exit_status run_status(const struct cli_args *args)
{
	return client_show(args, CLIENT_DAEMON, "status", print_status);
}

const struct command status_command = {
	.name = "status",
	.summary = "Show a running lab's boards and campaigns",
	.options = client_options,
	.json = true,
	.run = run_status,
};
