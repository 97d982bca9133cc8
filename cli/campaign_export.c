/* labfuzz campaign export */
#include "cli/campaign.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "daemon/export/export.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool download(const struct cli_args *args, struct buf *out, struct error *err)
{
	const char *format = cli_value(args, "format"), *origin = cli_value(args, "origin");
	struct export_request request;

	/* It also keeps anything odd out of the query. */
	if (!export_read_request(format, origin, &request, err))
		return false;
	if (cli_switch(args, "json") && request.format == EXPORT_JUNIT)
		return error_set(err, ERROR_INPUT, "--json and --format junit each choose the output: give only one");

	SCOPED(client_closep) struct client *client = client_open(args, CLIENT_STORED, err);
	int64_t id = client ? campaign_find_run(client, cli_operand(args, 0), err) : 0;
	SCOPED(freep)
	char *path = xasprintf("campaigns/%" PRId64 "/export?format=%s%s%s", id, format ? format : "json",
			       origin ? "&origin=" : "", origin ? origin : "");

	return id && client_download(client, path, out, err);
}

static enum exit_status run_export(const struct cli_args *args)
{
	const char *file = cli_operand(args, 1);
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	if (!download(args, &text, &err))
		return cli_fail(&err);
	if (file && strcmp(file, "-") != 0)
		return output_write(file, text.data, text.len, 0666, &err) ? EXIT_DONE : cli_fail(&err);
	fputs(buf_str(&text), stdout);
	return EXIT_DONE;
}

static const struct command campaign_export_command = {
	.name = "campaign export",
	.operands = "NAME|RUN [FILE|-]",
	.summary = "Write a run, or a campaign's latest, as JSON, JUnit or KCIDB",
	.options = (const struct cli_option[]){ { "format", "FORMAT", "json (the default), junit or kcidb" },
						{ "origin", "NAME", "the lab's name in KCIDB, in place of 'labfuzz'" },
						CLIENT_OPTIONS,
						{ 0 } },
	.json = true,
	.min_operands = 1,
	.max_operands = 2,
	.run = run_export,
};

const struct command *const export_commands[] = { &campaign_export_command, NULL };
