/* labfuzz db backup and verify. They read the state directory itself, whether or not a daemon holds it. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/settings.h"
#include "cli/view.h"
#include "daemon/data/backup.h"
#include "daemon/data/verify.h"
#include "daemon/fields.h"

#define STATE_OPTION \
	{ \
		"state", "DIR", "a state directory, such as a backup, in place of -c" \
	}

/* The caller frees it. */
static char *find_state_dir(const struct cli_args *args, struct error *err)
{
	if (!client_check_options(args, err))
		return NULL;
	if (cli_switch(args, "state"))
		return xstrdup(cli_value(args, "state"));

	SCOPED(config_freep) struct config *config = settings_load(args, err);

	return config ? xstrdup(config->state_dir) : NULL;
}

/* It takes the result. */
static enum exit_status show(const struct cli_args *args, json_t *result, const char *if_whole, const char *if_not)
{
	bool ok = field_is_true(result, "ok");
	const json_t *finding;
	size_t i;

	if (cli_switch(args, "json")) {
		cli_print_json(result);
		return ok ? EXIT_DONE : EXIT_FINDING;
	}
	view_print(ok ? if_whole : if_not, result);
	json_array_foreach(json_object_get(result, "findings"), i, finding)
		view_print(*field_text(finding, "needed_by") ? "  {path}, of {needed_by}: {problem}\n"
							     : "  {path}: {problem}\n",
			   finding);
	json_decref(result);
	return ok ? EXIT_DONE : EXIT_FINDING;
}

static enum exit_status run_backup(const struct cli_args *args)
{
	struct error err;
	SCOPED(freep) char *state_dir = find_state_dir(args, &err);
	json_t *result =
		state_dir ? data_backup(state_dir, cli_operand(args, 0), !cli_switch(args, "no-builds"), &err) : NULL;

	return result ? show(args, result, "The backup in {state} is whole, and has {bytes} bytes.\n",
			     "The backup in {state} was made, but is not whole. See whether the lab is, with 'labfuzz db verify'.\n")
		      : cli_fail(&err);
}

static enum exit_status run_verify(const struct cli_args *args)
{
	struct error err;
	SCOPED(freep) char *state_dir = find_state_dir(args, &err);
	json_t *result = state_dir ? data_verify(state_dir, &err) : NULL;

	return result ? show(args, result, "{state} is whole. Files checked beside the database: {files}\n",
			     "{state} is damaged:\n")
		      : cli_fail(&err);
}

static const struct command backup_command = {
	.name = "db backup",
	.operands = "DIR",
	.summary = "Copy the database and the files that it refers to into a new folder, even while a daemon runs",
	.options = (const struct cli_option[]){ STATE_OPTION,
						{ "no-builds", NULL,
						  "leave out the built kernels and their repositories" },
						{ 0 } },
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_backup,
};

static const struct command verify_command = {
	.name = "db verify",
	.summary = "Check the database and the files that it refers to",
	.options = (const struct cli_option[]){ STATE_OPTION, { 0 } },
	.json = true,
	.run = run_verify,
};

const struct command *const db_commands[] = { &backup_command, &verify_command, NULL };
