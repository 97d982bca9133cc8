/* labfuzz notify list, notify test, notify drop */
#include "cli/notify.h"

#include "cli/board.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/lab_notices.h"

#include <stdio.h>

#define POLL_MS 200

static const struct view_column columns[] = {
	{ "ID", "id", VIEW_NUMBER },
	{ "TO", "endpoint", VIEW_TEXT },
	{ "DATE", "date", VIEW_DATE },
	{ "STATE", "state", VIEW_TEXT },
	{ "TRIES", "attempts", VIEW_NUMBER },
	{ "SUBJECT", "subject", VIEW_TEXT },
	{ 0 },
};

static bool is_unsignalled(void *service, struct error *err)
{
	return !service_wait(service, 0) || error_set(err, ERROR_LAB, "interrupted");
}

void notify_before_exit(struct service *service)
{
	lab_notices_drain(service->lab, &(struct interrupt){ is_unsignalled, service });
}

static void print_list(const json_t *reply)
{
	const json_t *notices = json_object_get(reply, "notices"), *notice;
	size_t errors = 0, i;

	if (json_array_size(notices))
		view_print_table(columns, notices);
	else
		puts("No notices.");
	json_array_foreach(notices, i, notice) {
		if (!field_text(notice, "error")[0] || field_is(notice, "state", "dropped"))
			continue;
		printf("%s", errors++ ? "" : "\n");
		view_print(field_is(notice, "state", "waiting") ? "Notice {id}: {error}; next try at {@next_try}\n"
								: "Notice {id}: {error}\n",
			   notice);
	}
}

static enum exit_status run_list(const struct cli_args *args)
{
	return client_show(args, CLIENT_STORED, "notices", print_list);
}

/* Takes over the notice as it was queued, and returns it as it is after its one try. */
static json_t *follow(struct client *client, json_t *notice, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("notices/%" JSON_INTEGER_FORMAT, field_integer(notice, "id"));

	while (field_is(notice, "state", "waiting")) {
		json_decref(notice);
		if (signals_wait(POLL_MS)) {
			error_format(err, ERROR_LAB, "interrupted");
			return NULL;
		}
		notice = client_get(client, path, err);
	}
	return notice;
}

static enum exit_status test_through(struct board_access *access, bool json)
{
	struct error err;
	json_t *body = json_pack("{s:o}", "endpoint", json_text(access->name));
	json_auto_t *notice = follow(access->client, client_post(access->client, "notices/test", body, &err), &err);

	if (!notice)
		return cli_fail(&err);
	if (json)
		cli_print_json(json_incref(notice));
	if (!field_is(notice, "state", "sent")) {
		error_format(&err, ERROR_LAB, "notify %s: %s", access->name,
			     field_text(notice, field_text(notice, "error")[0] ? "error" : "state"));
		return cli_fail(&err);
	}
	if (!json)
		view_print("{endpoint} took the test message {message_id}\n", notice);
	fflush(stdout);
	if (access->service.lab)
		notify_before_exit(&access->service);
	return EXIT_DONE;
}

static enum exit_status drop_through(struct board_access *access, bool json)
{
	struct error err;
	SCOPED(freep) char *path = xasprintf("notices/%s/drop", access->name);
	json_auto_t *notice = client_post(access->client, path, NULL, &err);

	if (!notice)
		return cli_fail(&err);
	if (json)
		cli_print_json(json_incref(notice));
	else
		view_print(field_is(notice, "state", "dropped") ? "Notice {id} is dropped: {subject}\n"
								: "Notice {id} had already ended as {state}\n",
			   notice);
	return EXIT_DONE;
}

/* Like a `board` command, it has a lab of its own unless a daemon has the state directory. */
static enum exit_status run_in_lab(const struct cli_args *args,
				   enum exit_status (*act)(struct board_access *access, bool json))
{
	struct board_access access;
	struct error err;

	signals_block();
	if (!board_access_open_lab(&access, args, &err))
		return board_access_close(&access, cli_fail(&err));
	return board_access_close(&access, act(&access, cli_switch(args, "json")));
}

static enum exit_status run_test(const struct cli_args *args)
{
	return run_in_lab(args, test_through);
}

static enum exit_status run_drop(const struct cli_args *args)
{
	struct error err;

	return client_check_id(args, "notice", "notify", &err) ? run_in_lab(args, drop_through) : cli_fail(&err);
}

static const struct command notify_list_command = {
	.name = "notify list",
	.summary = "List the queued and the latest mail and webhooks, with their errors",
	.options = client_options,
	.json = true,
	.run = run_list,
};

static const struct command notify_test_command = {
	.name = "notify test",
	.operands = "NAME",
	.summary = "Send a test message through a [notify] section, and then what is queued for it",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_test,
};

static const struct command notify_drop_command = {
	.name = "notify drop",
	.operands = "ID",
	.summary = "Give up a queued mail or webhook",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_drop,
};

const struct command *const notify_commands[] = { &notify_list_command, &notify_test_command, &notify_drop_command,
						  NULL };
