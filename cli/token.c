/* labfuzz token create, token list, token revoke, token log */
#include "base/log.h"
#include "cli/board.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <stdio.h>

static json_t *create(struct client *client, const struct cli_args *args, struct error *err)
{
	const char *role = cli_value(args, "role");
	json_t *body = json_pack("{s:o}", "name", json_text(cli_operand(args, 0)));

	if (role)
		json_object_set_new(body, "role", *role ? json_text(role) : json_string(""));
	return client_post(client, "tokens", body, err);
}

/* The secret alone goes to stdout, so that it can be sent into a file. */
static void print_created(const json_t *token)
{
	view_print("{token}\n", token);
	fflush(stdout);
	log_info("that is the %s token %s; it is not shown again", field_text(token, "role"),
		 field_text(token, "name"));
}

static json_t *revoke_named(struct client *client, const struct cli_args *args, struct error *err)
{
	json_auto_t *reply = client_get(client, "tokens", err);
	const char *name = cli_operand(args, 0);
	const json_t *token, *newest = NULL;
	size_t i;

	if (!reply)
		return NULL;
	json_array_foreach(json_object_get(reply, "tokens"), i, token)
		if (field_is(token, "name", name))
			newest = token;
	if (!newest) {
		error_format(err, ERROR_INPUT, "there is no token named '%.80s'; 'labfuzz token list' shows them",
			     name);
		return NULL;
	}
	SCOPED(freep) char *path = xasprintf("tokens/%" JSON_INTEGER_FORMAT "/revoke", field_integer(newest, "id"));

	return client_post(client, path, NULL, err);
}

static void print_revoked(const json_t *token)
{
	view_print("Token {name} is revoked.\n", token);
}

static enum exit_status change(const struct cli_args *args,
			       json_t *(*act)(struct client *client, const struct cli_args *args, struct error *err),
			       void (*print)(const json_t *token))
{
	struct board_access access;
	struct error err;

	signals_block();

	json_auto_t *token = board_access_open_briefly(&access, args, &err) ? act(access.client, args, &err) : NULL;

	if (!token)
		return board_access_close(&access, cli_fail(&err));
	if (cli_switch(args, "json"))
		cli_print_json(json_incref(token));
	else
		print(token);
	return board_access_close(&access, EXIT_DONE);
}

static enum exit_status run_create(const struct cli_args *args)
{
	return change(args, create, print_created);
}

static enum exit_status run_revoke(const struct cli_args *args)
{
	return change(args, revoke_named, print_revoked);
}

static void print_tokens(const json_t *reply)
{
	static const struct view_column columns[] = {
		{ "NAME", "name", VIEW_TEXT },
		{ "ROLE", "role", VIEW_TEXT },
		{ "CREATED", "created", VIEW_DATE },
		{ "BY", "creator", VIEW_TEXT },
		{ "LAST USED", "last_used", VIEW_DATE },
		{ "REVOKED", "revoked", VIEW_DATE },
		{ 0 },
	};

	if (json_array_size(json_object_get(reply, "tokens")))
		view_print_table(columns, json_object_get(reply, "tokens"));
	else
		puts("No tokens; 'labfuzz token create NAME' makes one.");
}

static enum exit_status run_list(const struct cli_args *args)
{
	return client_show(args, CLIENT_STORED, "tokens", print_tokens);
}

static void print_actions(const json_t *reply)
{
	static const struct view_column columns[] = {
		{ "DATE", "date", VIEW_DATE },	     { "WHO", "who", VIEW_TEXT },
		{ "FROM", "address", VIEW_TEXT },    { "STATUS", "status", VIEW_NUMBER },
		{ "REQUEST", "request", VIEW_TEXT }, { 0 },
	};
	json_auto_t *actions = json_deep_copy(json_object_get(reply, "actions"));
	json_t *action;
	size_t i;

	json_array_foreach(actions, i, action) {
		const json_t *details = json_object_get(action, "details");
		SCOPED(freep) char *text = json_object_size(details) ? json_dumps(details, 0) : NULL;
		SCOPED(freep)
		char *request = xasprintf("%s%s%s", field_text(action, "path"), text ? " " : "", text ? text : "");

		json_set_text(action, "request", request);
	}
	if (json_array_size(actions))
		view_print_table(columns, actions);
	else
		puts("Nothing has been changed yet.");
}

static enum exit_status run_log(const struct cli_args *args)
{
	return client_show(args, CLIENT_STORED, "actions", print_actions);
}

static const struct command token_create_command = {
	.name = "token create",
	.operands = "NAME",
	.summary = "Make a token for the dashboard and the API, and print it this once",
	.options = (const struct cli_option[]){ { "role", "viewer|operator", "a viewer only reads (viewer)" },
						CLIENT_OPTIONS,
						{ 0 } },
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_create,
};

static const struct command token_list_command = {
	.name = "token list",
	.summary = "List the tokens, with their roles and last use",
	.options = client_options,
	.json = true,
	.run = run_list,
};

static const struct command token_revoke_command = {
	.name = "token revoke",
	.operands = "NAME",
	.summary = "Make a token useless at once",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_revoke,
};

static const struct command token_log_command = {
	.name = "token log",
	.summary = "Show who changed what, newest first",
	.options = client_options,
	.json = true,
	.run = run_log,
};

const struct command *const token_commands[] = { &token_create_command, &token_list_command, &token_revoke_command,
						 &token_log_command, NULL };
