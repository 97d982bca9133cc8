/* labfuzz bug bisect, bug test */
#include "base/log.h"
#include "cli/board.h"
#include "cli/bug.h"
#include "cli/bug_inquiry_files.h"
#include "cli/bug_inquiry_print.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>
#include <unistd.h>

#define POLL_MS 250

static bool is_open(const json_t *inquiry)
{
	return field_is(inquiry, "state", "queued") || field_is(inquiry, "state", "running");
}

static void show_progress(const json_t *inquiry, size_t *shown)
{
	SCOPED(buf_free) struct buf line = { 0 };

	for (const json_t *step; (step = json_array_get(json_object_get(inquiry, "steps"), *shown)); ++*shown) {
		inquiry_format_step(&line, step);
		if (isatty(STDERR_FILENO))
			log_info("%s", buf_str(&line));
		line.len = 0;
	}
	view_format(&line, field_text(inquiry, "activity")[0] ? "{activity}" : "{state}", inquiry);
	if (field_integer(inquiry, "suspects"))
		view_format(&line, "; {suspects} commits left", inquiry);
	log_progress(buf_str(&line));
}

/* Takes over the inquiry as it began, and returns it as it ended. A signal stops it. */
static json_t *follow(struct client *client, json_t *inquiry, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("inquiries/%" JSON_INTEGER_FORMAT, field_integer(inquiry, "id"));
	SCOPED(freep) char *stop_path = xasprintf("%s/stop", path);
	size_t shown = 0;

	while (is_open(inquiry)) {
		show_progress(inquiry, &shown);
		json_decref(inquiry);
		inquiry = signals_wait(POLL_MS) ? client_post(client, stop_path, NULL, err)
						: client_get(client, path, err);
	}
	log_progress("");
	return inquiry;
}

static enum exit_status status_of(const json_t *result)
{
	static const struct {
		const char *verdict;
		enum exit_status status;
	} statuses[] = {
		{ "commit", EXIT_DONE },	{ "range", EXIT_FINDING },     { "oldest", EXIT_FINDING },
		{ "good-fires", EXIT_FINDING }, { "unrelated", EXIT_FINDING }, { "passed", EXIT_DONE },
		{ "fires", EXIT_FINDING },	{ "other", EXIT_FINDING },     { "inapplicable", EXIT_USAGE },
	};

	for (size_t i = 0; i < ARRAY_LEN(statuses); i++)
		if (field_is(result, "verdict", statuses[i].verdict))
			return statuses[i].status;
	return EXIT_LAB;
}

/* The report or the log of the step that a test, or a bisection that could not start, has foundered on. */
static void print_evidence(const json_t *inquiry)
{
	const json_t *steps = json_object_get(inquiry, "steps"),
		     *last = json_array_get(steps, json_array_size(steps) - 1);

	if (field_text(last, "output")[0] &&
	    (field_is(inquiry, "kind", "test") ||
	     field_is(json_object_get(inquiry, "result"), "verdict", "unusable-end"))) {
		putchar('\n');
		view_print_block(last, "output");
	}
}

static enum exit_status conclude(json_t *inquiry, bool json)
{
	bool done = field_is(inquiry, "state", "done");
	struct error err;

	if (json) {
		cli_print_json(json_incref(inquiry));
	} else if (done) {
		inquiry_print(inquiry);
		print_evidence(inquiry);
	} else if (is_open(inquiry)) {
		view_print("The daemon has it; 'labfuzz bug show {bug}' shows how far it is.\n", inquiry);
	}
	fflush(stdout);
	if (done || is_open(inquiry))
		return done ? status_of(json_object_get(inquiry, "result")) : EXIT_DONE;
	error_format(&err, field_is(inquiry, "fault", "input") ? ERROR_INPUT : ERROR_LAB, "%s%s",
		     field_is(inquiry, "state", "failed") ? field_text(inquiry, "error") : "interrupted",
		     !field_is(inquiry, "kind", "test") && json_array_size(json_object_get(inquiry, "steps"))
			     ? "; the same command goes on from here"
			     : "");
	return cli_fail(&err);
}

/* Copies each of the options that was given into the body, under its own name. */
static bool add_options(json_t *body, const struct cli_args *args, const char *const *names, struct error *err)
{
	for (; *names; names++)
		if (cli_value(args, *names) && json_object_set_new(body, *names, json_string(cli_value(args, *names))))
			return error_set(err, ERROR_INPUT, "--%s is not valid UTF-8", *names);
	return true;
}

static json_t *ask(struct board_access *access, const struct cli_args *args, const char *route, json_t *body,
		   struct error *err)
{
	SCOPED(freep) char *path = bug_path(args, route, err);
	bool wait = !cli_switch(args, "no-wait");

	if (!path || !add_options(body, args, (const char *const[]){ "kernel", "component", "board", NULL }, err))
		return NULL;
	signals_block();
	/* Like a `board` command, it has a lab of its own unless a daemon has the boards. */
	if (!wait)
		access->client = client_open(args, CLIENT_DAEMON, err);
	if (wait ? !board_access_open_lab(access, args, err) : !access->client)
		return NULL;

	json_t *inquiry = client_post(access->client, path, json_incref(body), err);

	return wait ? follow(access->client, inquiry, err) : inquiry;
}

static enum exit_status inquire(const struct cli_args *args, const char *route, json_t *body)
{
	struct board_access access = { 0 };
	struct error err;
	json_auto_t *inquiry = ask(&access, args, route, body, &err);

	return board_access_close(&access, inquiry ? conclude(inquiry, cli_switch(args, "json")) : cli_fail(&err));
}

static enum exit_status run_bisect(const struct cli_args *args)
{
	json_auto_t *body = json_pack("{s:b, s:b}", "fix", cli_switch(args, "fix"), "fresh", cli_switch(args, "fresh"));
	struct error err;

	if (!add_options(body, args, (const char *const[]){ "good", "bad", NULL }, &err))
		return cli_fail(&err);
	return inquire(args, "/bisect", body);
}

static bool describe_change(const struct cli_args *args, json_t *body, struct error *err)
{
	const char *patch = cli_value(args, "patch"), *repository = cli_value(args, "repository");
	/* The daemon has another working directory. */
	SCOPED(freep) char *folder = repository && !cli_switch(args, "url") ? realpath(repository, NULL) : NULL;

	if (!patch && !cli_switch(args, "branch"))
		return error_set(err, ERROR_INPUT, "say what to test with --patch or --branch");
	if (repository && !cli_switch(args, "branch"))
		return error_set(err, ERROR_INPUT, "--repository needs --branch");
	if (!add_options(body, args, (const char *const[]){ "branch", "repository", NULL }, err))
		return false;
	if (folder && json_object_set_new(body, "repository", json_string(folder)))
		return error_set(err, ERROR_INPUT, "the path of --repository is not valid UTF-8");
	return !patch || json_object_set_new(body, "patches", inquiry_read_patches(patch, err)) == 0;
}

static enum exit_status run_test(const struct cli_args *args)
{
	json_auto_t *body = json_object();
	struct error err;

	return describe_change(args, body, &err) ? inquire(args, "/test", body) : cli_fail(&err);
}

#define INQUIRY_OPTIONS \
	{ "component", "NAME", "the [kernel] or [module] to work on, where labfuzz would choose another" }, \
		{ "kernel", "NAME", "another [kernel] than the reproducer's" }, \
		{ "board", "NAME", "use this board, not any of the reproducer's model" }, \
		{ "no-wait", NULL, "leave it to the daemon" }, CLIENT_OPTIONS

static const struct cli_option bisect_options[] = {
	{ "fix", NULL, "look for the commit that fixed it" },
	{ "good", "REV", "a commit without the bug (found by itself; with --fix, the newest)" },
	{ "bad", "REV", "a commit with the bug (the one that crashed last)" },
	{ "fresh", NULL, "use no step of an earlier bisection" },
	INQUIRY_OPTIONS,
	{ 0 },
};

static const struct cli_option test_options[] = {
	{ "patch", "FILE", "a diff, a mail, a mailbox, a folder with a series, or - for standard input" },
	{ "branch", "REF", "a branch, tag or commit; with --patch, what to apply that to" },
	{ "repository", "URL", "take --branch from this repository" },
	INQUIRY_OPTIONS,
	{ 0 },
};

static const struct command bug_bisect_command = {
	.name = "bug bisect",
	.operands = "ID",
	.summary = "Find the commit that caused a bug, or fixed it",
	.options = bisect_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_bisect,
};

static const struct command bug_test_command = {
	.name = "bug test",
	.operands = "ID",
	.summary = "Run a bug's reproducer against a patch or a branch, and without it as the control",
	.options = test_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_test,
};

const struct command *const inquiry_commands[] = { &bug_bisect_command, &bug_test_command, NULL };
