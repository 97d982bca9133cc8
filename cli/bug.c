/* labfuzz bug list, bug show, bug repro, bug export */
#include "cli/bug.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/board.h"
#include "cli/bug_print.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/lab_bugs.h"
#include "daemon/repro/recipe.h"

#include <stdio.h>
#include <unistd.h>

#define POLL_MS 500
#define MAX_STATES 8

char *bug_path(const struct cli_args *args, const char *rest, struct error *err)
{
	return client_check_id(args, "bug", "bug", err) ? xasprintf("bugs/%s%s", cli_operand(args, 0), rest) : NULL;
}

static enum exit_status run_list(const struct cli_args *args)
{
	SCOPED(buf_free) struct buf path = { 0 };
	struct error err;
	const char *state;

	buf_puts(&path, "bugs");
	for (size_t i = 0; (state = cli_operand(args, i)); i++) {
		if (!lab_bugs_check_state(state, &err))
			return cli_fail(&err);
		buf_printf(&path, "%s%s", i ? "," : "?state=", state);
	}
	return client_show(args, CLIENT_STORED, buf_str(&path),
			   cli_operand(args, 0) ? bug_print_chosen : bug_print_list);
}

static bool print_reproducer(const struct cli_args *args, const char *path, struct error *err)
{
	bool wants_c = cli_switch(args, "c");

	if (wants_c + cli_switch(args, "input") + cli_switch(args, "json") > 1)
		return error_set(err, ERROR_INPUT, "--c, --input and --json each choose the output: give only one");
	if (!wants_c && isatty(STDOUT_FILENO))
		return error_set(err, ERROR_INPUT, "an input is not for a terminal: send it to a file");

	SCOPED(client_closep) struct client *client = client_open(args, CLIENT_STORED, err);
	json_auto_t *bug = client ? client_get(client, path, err) : NULL;
	const json_t *reproducer = json_object_get(json_object_get(bug, "repro"), "reproducer");
	const char *c = field_text(reproducer, "c");
	SCOPED(buf_free) struct buf out = { 0 };

	if (!bug)
		return false;
	if (wants_c ? !c[0] : !recipe_sole_input(field_text(reproducer, "program"), &out))
		return error_set(err, ERROR_INPUT, "bug %s has no %s; 'labfuzz bug repro' looks for one",
				 cli_operand(args, 0), wants_c ? "C file" : "single input of a harness");
	if (wants_c)
		text_add_printable(&out, c, strlen(c), true);
	fwrite(buf_str(&out), 1, out.len, stdout);
	return true;
}

static enum exit_status run_show(const struct cli_args *args)
{
	struct error err;
	SCOPED(freep) char *path = bug_path(args, "", &err);

	if (path && !cli_switch(args, "c") && !cli_switch(args, "input"))
		return client_show(args, CLIENT_STORED, path, bug_print);
	return path && print_reproducer(args, path, &err) ? EXIT_DONE : cli_fail(&err);
}

static void show_progress(const json_t *repro)
{
	SCOPED(buf_free) struct buf line = { 0 };

	view_format(&line,
		    field_is(repro, "state", "running")	 ? "{board}: {stage}, {boots} boots"
		    : field_is(repro, "state", "queued") ? "waiting for a board like {model}"
							 : "replaying on the other models",
		    repro);
	log_progress(buf_str(&line));
}

/* Takes over the bug as it was when it was asked for, and returns it as it is when the lab has done all it can. */
static json_t *follow(struct board_access *access, const char *path, json_t *bug, struct error *err)
{
	while (field_is_true(json_object_get(bug, "repro"), "requested")) {
		show_progress(json_object_get(bug, "repro"));
		json_decref(bug);
		bug = NULL;
		if (signals_wait(POLL_MS))
			error_format(err, ERROR_LAB, "interrupted; %s",
				     access->service.lab ? "the next 'bug repro' or campaign goes on from here"
							 : "the daemon goes on with it");
		else
			bug = client_get(access->client, path, err);
	}
	log_progress("");
	return bug;
}

static enum exit_status conclude(json_t *bug, bool json)
{
	const json_t *repro = json_object_get(bug, "repro");
	struct error err;

	if (json)
		cli_print_json(json_incref(bug));
	else
		bug_print_repro(bug);
	fflush(stdout);
	if (field_is(repro, "state", "done"))
		return field_is(repro, "result", "none") ? EXIT_FINDING : EXIT_DONE;
	error_format(&err, ERROR_LAB, "no board could do the search, so it stays queued: %s",
		     field_text(repro, "note"));
	return cli_fail(&err);
}

static enum exit_status run_repro(const struct cli_args *args)
{
	struct board_access access;
	struct error err;
	SCOPED(freep) char *path = bug_path(args, "", &err);
	SCOPED(freep) char *repro_path = bug_path(args, "/repro", &err);

	if (!path || !cli_check_not_empty(args, (const char *const[]){ "board", NULL }, &err))
		return cli_fail(&err);
	signals_block();
	/* Like a `board` command, it has a lab of its own unless a daemon has the boards. */
	if (!board_access_open_lab(&access, args, &err))
		return board_access_close(&access, cli_fail(&err));

	json_t *body = json_pack("{s:o}", "board", json_text(cli_value(args, "board")));
	json_auto_t *bug = follow(&access, path, client_post(access.client, repro_path, body, &err), &err);

	return board_access_close(&access, bug ? conclude(bug, cli_switch(args, "json")) : cli_fail(&err));
}

static bool save(const char *file, const struct buf *bundle, struct error *err)
{
	if (strcmp(file, "-") != 0)
		return output_replace(file, bundle->data, bundle->len, 0600, err);
	if (isatty(STDOUT_FILENO))
		return error_set(err, ERROR_INPUT, "a bundle is an archive, and standard output is a terminal");
	return file_write_all(STDOUT_FILENO, bundle->data, bundle->len) ||
	       error_errno(err, ERROR_LAB, "standard output");
}

static enum exit_status run_export(const struct cli_args *args)
{
	struct error err;
	SCOPED(freep) char *path = bug_path(args, "/bundle", &err);
	SCOPED(freep) char *usual = xasprintf("bug-%s.tar.gz", cli_operand(args, 0));
	SCOPED(client_closep) struct client *client = path ? client_open(args, CLIENT_STORED, &err) : NULL;
	SCOPED(buf_free) struct buf bundle = { 0 };
	const char *file = cli_operand(args, 1) ? cli_operand(args, 1) : usual;

	if (!client || !client_download(client, path, &bundle, &err) || !save(file, &bundle, &err))
		return cli_fail(&err);
	if (strcmp(file, "-") != 0)
		log_info("wrote %s", file);
	return EXIT_DONE;
}

static const struct command bug_list_command = {
	.name = "bug list",
	.operands = "[STATE...]",
	.summary = "List the bugs on file, or those that are open, fixed, invalid, duplicate, stopped ...",
	.options = client_options,
	.json = true,
	.max_operands = MAX_STATES,
	.run = run_list,
};

static const struct command bug_show_command = {
	.name = "bug show",
	.operands = "ID",
	.summary = "Show a bug with its state, history, report and reproducer",
	.options =
		(const struct cli_option[]){
			{ "c", NULL, "print only the C reproducer" },
			{ "input", NULL, "write only the bytes of the harness's input" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_show,
};

static const struct command bug_repro_command = {
	.name = "bug repro",
	.operands = "ID",
	.summary = "Look for a bug's reproducer now, and replay it on the other board models",
	.options = (const struct cli_option[]){ { "board", "NAME",
						  "search on this board's model, not the one that crashed" },
						CLIENT_OPTIONS,
						{ 0 } },
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_repro,
};

static const struct command bug_export_command = {
	.name = "bug export",
	.operands = "ID [FILE|-]",
	.summary = "Pack a bug's report, log, reproducers, kernel config and a mail into bug-ID.tar.gz",
	.options = client_options,
	.min_operands = 1,
	.max_operands = 2,
	.run = run_export,
};

const struct command *const bug_commands[] = {
	&bug_list_command, &bug_show_command, &bug_set_command, &bug_repro_command, &bug_export_command, NULL,
};
