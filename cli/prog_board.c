/* prog run, prog minimize and prog analyze: the tools that take one input to a board. */
#include "cli/prog.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/board.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/repro/recipe.h"
#include "prog/input.h"

#define MAX_TEXT_BYTES (4U << 20)

#define INPUT_OPTIONS \
	{ "bug", "ID", "take this bug's reproducer, in place of a file" }, \
		{ "harness", "NAME", "the file is an input of this harness" }, \
		{ "kernel", "NAME", "the kernel to boot (default: the only one that fits)" }, \
	{ \
		"board", "NAME", "the board to use (default: a free one, or one that a campaign lends)" \
	}
#define KEEP_OPTIONS \
	{ "keep", "WHAT", "crash or coverage (default: the crash, if there is one)" }, \
	{ \
		"function", "NAME", "keep only the coverage in this kernel function" \
	}

struct board_tool {
	const char *route;
	enum exit_status (*conclude)(json_t *result, const struct cli_args *args);
};

/* A harness's reproducer of several inputs is text, and everything else that a harness gets is bytes. */
static json_t *read_input(const struct cli_args *args, struct error *err)
{
	SCOPED(buf_free) struct buf file = { 0 }, text = { 0 }, program = { 0 };
	const char *path = cli_operand(args, 0);

	if (!file_read(path, MAX_TEXT_BYTES, &file, err))
		return NULL;
	buf_add(&text, buf_str(&file), file.len);
	text_normalize(&text);
	if (!cli_switch(args, "harness") && memchr(buf_str(&text), '\0', text.len)) {
		error_format(err, ERROR_INPUT, "%s is not text; if it is the input of a harness, add --harness NAME",
			     path);
		return NULL;
	}
	if (!cli_switch(args, "harness") || text_starts_with(buf_str(&text), RECIPE_OPTIONS_MARK)) {
		text_add_printable(&program, buf_str(&text), text.len, true);
	} else if (file.len <= WIRE_MAX_INPUT_BYTES) {
		SCOPED(prog_freep) struct prog *prog = input_prog(ARCH_X86_64, file.data, file.len);

		prog_format(prog, &program);
	} else {
		error_format(err, ERROR_INPUT, "%s is longer than the %d bytes that a harness takes", path,
			     WIRE_MAX_INPUT_BYTES);
		return NULL;
	}
	return json_string(buf_str(&program));
}

static bool fill_request(json_t *body, const struct cli_args *args, struct error *err)
{
	static const char *const texts[] = { "kernel", "board", "harness", "keep", "function", NULL };
	uint64_t bug = 0;

	if (!cli_number(args, "bug", 1, INT64_MAX, &bug, err) || !cli_check_not_empty(args, texts, err))
		return false;
	if (!bug == !cli_operand(args, 0))
		return error_set(err, ERROR_INPUT, "give either a file or --bug");
	for (const char *const *name = texts; *name; name++)
		if (cli_switch(args, *name))
			json_set_text(body, *name, cli_value(args, *name));
	if (cli_switch(args, "functions"))
		json_object_set_new(body, "functions", json_true());
	return json_object_set_new(body, bug ? "bug" : "program",
				   bug ? json_integer((json_int_t)bug) : read_input(args, err)) == 0;
}

static enum exit_status ask(struct client *client, const struct cli_args *args, const struct board_tool *tool,
			    json_t *body)
{
	struct error err;
	json_auto_t *operation =
		board_follow(client, client_post(client, tool->route, json_incref(body), &err), true, &err);
	json_t *result = json_object_get(operation, "result");

	if (operation && !json_is_object(result))
		error_format(&err, field_is_true(operation, "bad_input") ? ERROR_INPUT : ERROR_LAB, "%s",
			     field_text(operation, "error"));
	if (!json_is_object(result))
		return cli_fail(&err);
	json_object_set(result, "kernel", json_object_get(operation, "kernel"));
	json_object_set(result, "board", json_object_get(operation, "board"));
	if (cli_switch(args, "json"))
		cli_print_json(json_incref(result));
	return tool->conclude(result, args);
}

static enum exit_status use(const struct cli_args *args, const struct board_tool *tool)
{
	json_auto_t *body = json_object();
	struct board_access access;
	struct error err;

	if (!fill_request(body, args, &err))
		return cli_fail(&err);
	signals_block();
	return board_access_close(&access, board_access_open_lab(&access, args, &err)
						   ? ask(access.client, args, tool, body)
						   : cli_fail(&err));
}

static enum exit_status conclude_run(json_t *result, const struct cli_args *args)
{
	if (!cli_switch(args, "json"))
		prog_print_run(result);
	return json_is_object(json_object_get(result, "crash")) ? EXIT_FINDING : EXIT_DONE;
}

static enum exit_status conclude_minimization(json_t *result, const struct cli_args *args)
{
	const char *program = field_text(result, "program"), *path = cli_value(args, "output");
	SCOPED(buf_free) struct buf out = { 0 };
	bool is_bytes = *field_text(result, "harness") && recipe_sole_input(program, &out);
	struct error err;

	if (is_bytes)
		json_object_set_new(result, "bytes", json_integer((json_int_t)out.len));
	else
		buf_puts(&out, program);
	bool saved = path && output_replace(path, out.data, out.len, 0644, &err);

	if (!cli_switch(args, "json"))
		prog_print_minimization(result, !saved);
	if (path && !saved)
		return cli_fail(&err);
	return field_is_true(result, "confirmed") ? EXIT_DONE : EXIT_LAB;
}

static enum exit_status conclude_analysis(json_t *result, const struct cli_args *args)
{
	if (!cli_switch(args, "json"))
		prog_print_analysis(result);
	return *field_text(result, "unfinished") ? EXIT_LAB : EXIT_DONE;
}

static enum exit_status run(const struct cli_args *args)
{
	return use(args, &(struct board_tool){ "programs/run", conclude_run });
}

static enum exit_status minimize(const struct cli_args *args)
{
	struct error err;

	if (!cli_check_output(args, "output", &err))
		return cli_fail(&err);
	return use(args, &(struct board_tool){ "programs/minimize", conclude_minimization });
}

static enum exit_status analyze(const struct cli_args *args)
{
	return use(args, &(struct board_tool){ "programs/analyze", conclude_analysis });
}

const struct command prog_run_command = {
	.name = "prog run",
	.operands = "[FILE|-]",
	.summary = "Run one input on a board, and show its results, coverage and console",
	.options =
		(const struct cli_option[]){
			INPUT_OPTIONS,
			{ "functions", NULL, "list the kernel functions that it reached" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.max_operands = 1,
	.run = run,
};

const struct command prog_minimize_command = {
	.name = "prog minimize",
	.operands = "[FILE|-]",
	.summary = "Shrink one input on a board, keeping its crash or its coverage",
	.options =
		(const struct cli_option[]){
			INPUT_OPTIONS,
			KEEP_OPTIONS,
			{ "output", "FILE", "save the result here; a harness's input as its bytes" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.max_operands = 1,
	.run = minimize,
};

const struct command prog_analyze_command = {
	.name = "prog analyze",
	.operands = "[FILE|-]",
	.summary = "Show which calls, arguments and bytes of one input matter",
	.options = (const struct cli_option[]){ INPUT_OPTIONS, KEEP_OPTIONS, CLIENT_OPTIONS, { 0 } },
	.json = true,
	.max_operands = 1,
	.run = analyze,
};
