/* labfuzz bug list, bug show */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"

#include <stdio.h>
#include <string.h>

static const struct cli_option options[] = { CLIENT_OPTIONS, { 0 } };

static void print_bugs(const json_t *reply)
{
	static const struct view_column columns[] = {
		{ "ID", "id", VIEW_NUMBER },
		{ "CRASHES", "crashes", VIEW_NUMBER },
		{ "FIRST SEEN", "first_seen", VIEW_DATE },
		{ "LAST SEEN", "last_seen", VIEW_DATE },
		{ "TITLE", "title", VIEW_TEXT },
		{ 0 },
	};
	const json_t *bugs = json_object_get(reply, "bugs");

	if (json_array_size(bugs))
		view_print_table(columns, bugs);
	else
		puts("No bugs on file.");
}

/* The newest sample whose report is whole, or else the newest. */
static const json_t *best_sample(const json_t *samples)
{
	const json_t *sample;
	size_t i;

	json_array_foreach(samples, i, sample)
		if (!json_is_true(json_object_get(sample, "corrupted")))
			return sample;
	return json_array_get(samples, 0);
}

static void print_bug(const json_t *bug)
{
	static const struct view_column columns[] = {
		{ "SAMPLE", "date", VIEW_DATE },
		{ "BOARD", "board", VIEW_TEXT },
		{ "KERNEL", "kernel", VIEW_TEXT },
		{ "CORRUPTED", "corrupted", VIEW_TEXT },
		{ 0 },
	};
	const json_t *samples = json_object_get(bug, "samples"), *sample = best_sample(samples);

	view_print("Bug {id}: {title}\n\nKind:       {kind}\nCrashes:    {crashes}\n"
		   "First seen: {@first_seen}\nLast seen:  {@last_seen}\n",
		   bug);
	if (!sample)
		return;
	putchar('\n');
	view_print_table(columns, samples);
	view_print("\nReport from {board} at {@date}:\n\n", sample);
	view_print_block(sample, "report");
	if (view_string(sample, "program")[0]) {
		puts("\nThe program that was running:\n");
		view_print_block(sample, "program");
	}
}

static enum exit_status run_list(const struct cli_args *args)
{
	return client_show(args, CLIENT_STORED, "bugs", print_bugs);
}

static enum exit_status run_show(const struct cli_args *args)
{
	const char *id = cli_operand(args, 0);
	SCOPED(freep) char *path = xasprintf("bugs/%s", id);
	struct error err;

	if (id[0] && !id[strspn(id, "0123456789")])
		return client_show(args, CLIENT_STORED, path, print_bug);
	error_format(&err, ERROR_INPUT, "'%s' is not a bug's number; 'labfuzz bug list' shows them", id);
	return cli_fail(&err);
}

static const struct command bug_list_command = {
	.name = "bug list",
	.summary = "List the bugs on file",
	.options = options,
	.json = true,
	.run = run_list,
};

static const struct command bug_show_command = {
	.name = "bug show",
	.operands = "ID",
	.summary = "Show a bug with its report",
	.options = options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_show,
};

const struct command *const bug_commands[] = {
	&bug_list_command,
	&bug_show_command,
	NULL,
};
