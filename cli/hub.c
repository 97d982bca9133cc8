/* labfuzz hub status */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>

static const struct view_column reproducer_columns[] = {
	{ "ID", "id", VIEW_NUMBER },	       { "FROM", "lab", VIEW_TEXT },
	{ "ARCH", "arch", VIEW_TEXT },	       { "RESULT", "result", VIEW_TEXT },
	{ "KERNEL", "kernel", VIEW_TEXT },     { "BUG", "bug", VIEW_NUMBER },
	{ "TITLE THERE", "title", VIEW_TEXT }, { 0 },
};

static void print_figures(const json_t *status)
{
	const json_t *sent = json_object_get(status, "sent"), *received = json_object_get(status, "received");
	const json_t *refused = json_object_get(status, "refused");

	view_print("Sent:         programs {programs}, reproducers {reproducers}\n", sent);
	if (field_integer(sent, "too_large"))
		view_print("              programs too large to send {too_large}\n", sent);
	view_print("Received:     programs {programs}, reproducers {reproducers}, bytes {bytes}\n", received);
	if (field_is_true(received, "full"))
		puts("              max-received is reached: raise it to go on reading");
	view_print("Refused:      messages {messages}, programs {programs}\n", refused);
	if (field_text(refused, "last")[0])
		view_print("              last: {last}\n", refused);
	view_print("Behind:       to send {to_send}, messages to read {to_read}\n", json_object_get(status, "behind"));
	if (field_integer(status, "refills"))
		view_print("Refills:      {refills}\n", status);
	view_print("Last contact: {@last_contact}\n", status);
	if (field_text(status, "last_error")[0])
		view_print("Last error:   {@last_error_date}: {last_error}\n", status);
}

static void print_reproducers(const json_t *reproducers)
{
	const json_t *reproducer;
	size_t i;

	if (!json_array_size(reproducers))
		return;
	putchar('\n');
	view_print_table(reproducer_columns, reproducers);
	json_array_foreach(reproducers, i, reproducer)
		if (field_text(reproducer, "note")[0])
			view_print("Reproducer {id} on {board}: {note}\n", reproducer);
}

static void print_status(const json_t *status)
{
	const json_t *settings = json_object_get(status, "settings");

	if (json_is_object(settings)) {
		view_print("Hub:          {url}, stream {stream}\n", settings);
		view_print("State:        {state}\n", status);
		view_print("This lab:     {name}", settings);
		view_print(" ({id})\n", status);
		view_print("Shares:       programs = {programs}, reproducers = {reproducers}\n", settings);
		print_figures(status);
	} else {
		puts("The lab shares nothing: it had no [hub] section when it was last started.");
	}
	print_reproducers(json_object_get(status, "reproducers"));
}

static enum exit_status run_status(const struct cli_args *args)
{
	return client_show(args, CLIENT_STORED, "hub", print_status);
}

static const struct command hub_status_command = {
	.name = "hub status",
	.summary = "Show what the lab has exchanged with other labs",
	.options = client_options,
	.json = true,
	.run = run_status,
};

const struct command *const hub_commands[] = { &hub_status_command, NULL };
