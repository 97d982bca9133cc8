/* What prog run, prog minimize and prog analyze print. */
#include "cli/prog.h"

#include "cli/view.h"
#include "daemon/fields.h"
#include "report/report.h"

#include <stdio.h>
#include <string.h>

static void print_calls(const json_t *calls)
{
	static const struct view_column columns[] = {
		{ "PROGRAM", "program", VIEW_NUMBER },	 { "CALL", "index", VIEW_NUMBER },
		{ "NAME", "call", VIEW_TEXT },		 { "RESULT", "result", VIEW_TEXT },
		{ "COVERAGE", "coverage", VIEW_NUMBER }, { 0 },
	};
	json_auto_t *rows = json_deep_copy(calls);
	bool is_one_program = !field_integer(json_array_get(rows, json_array_size(rows) - 1), "program");
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		SCOPED(buf_free) struct buf text = { 0 };

		view_format(&text,
			    !field_is(row, "state", "returned") ? "{state}"
			    : *field_text(row, "error")		? "{error}"
			    : field_integer(row, "errno")	? "error {errno}"
								: "ok",
			    row);
		json_object_set_new(row, "result", json_string(buf_str(&text)));
	}
	view_print_table(columns + is_one_program, rows);
}

static void print_block(const json_t *result, const char *key, const char *heading)
{
	if (!*field_text(result, key))
		return;
	printf("\n%s:\n", heading);
	view_print_block(result, key);
}

static const char *line_above(const char *text, const char *line)
{
	const char *newline = line > text ? memrchr(text, '\n', line - 1 - text) : NULL;

	return newline ? newline + 1 : text;
}

/* How much of the console comes before its first kernel report. */
static size_t len_before_report(const char *console)
{
	struct report_parser *parser = report_parser_new();
	struct crash *start = NULL;
	const char *at = console;

	for (const char *end; !start && *at; at = end + (*end == '\n')) {
		end = strchrnul(at, '\n');
		report_parser_feed(parser, at, end - at);
		report_parser_feed(parser, "\n", 1);
		report_parser_flush(parser);
		start = report_parser_take(parser);
	}
	/* That report has the header, and the lines that led in to it. */
	for (const char *newline = start ? start->text : ""; (newline = strchr(newline, '\n')); newline++)
		at = line_above(console, at);
	crash_free(start);
	report_parser_free(parser);
	return at - console;
}

/* A report is printed by itself. */
static void print_console(const char *console, bool has_report)
{
	json_auto_t *before =
		json_pack("{s:s%}", "console", console, has_report ? len_before_report(console) : strlen(console));

	print_block(before, "console", "Console");
}

void prog_print_run(const json_t *result)
{
	static const struct view_column columns[] = { { "FUNCTION", "function", VIEW_TEXT },
						      { "FILE", "file", VIEW_TEXT },
						      { 0 } };
	const json_t *crash = json_object_get(result, "crash"), *functions = json_object_get(result, "functions");

	view_print("Kernel {kernel} on {board}: coverage {coverage}, from {feedback}\n\n", result);
	print_calls(json_object_get(result, "calls"));
	if (json_array_size(functions)) {
		putchar('\n');
		view_print_table(columns, functions);
	}
	print_block(result, "log", "The harness's log");
	print_console(field_text(result, "console"), json_is_object(crash));
	print_block(crash, "report", "Report");
	if (json_is_object(crash))
		view_print(field_integer(crash, "bug") ? "\nCrashed: {title} (bug {bug})\n" : "\nCrashed: {title}\n",
			   crash);
}

static void print_aim(const json_t *result)
{
	view_print(field_is(result, "keep", "crash")
			   ? "Kernel {kernel} on {board}, {runs} runs, for the crash: {crash}\n"
			   : "Kernel {kernel} on {board}, {runs} runs, for a coverage of {coverage}\n",
		   result);
}

void prog_print_minimization(const json_t *result, bool with_program)
{
	print_aim(result);
	view_print(json_object_get(result, "bytes") ? "Bytes left: {bytes}\n"
						    : "Calls left: {calls} of {calls_before}\n",
		   result);
	if (*field_text(result, "unfinished"))
		view_print("Not finished, and not tried on a fresh boot: {unfinished}\n", result);
	else if (!field_is_true(result, "confirmed"))
		puts("It does NOT do the same on a fresh boot: it needs something that earlier runs left behind.");
	if (with_program)
		print_block(result, "program", "Result");
}

static const char *effect_of(const json_t *part)
{
	return field_is(part, "effect", "none")	   ? "no effect"
	       : field_is(part, "effect", "crash") ? "changes the crash"
						   : "changes the coverage";
}

/* A single range adds nothing, unless the work stopped inside the buffer. */
static void print_argument(const json_t *argument, bool may_be_partial)
{
	const json_t *ranges = json_object_get(argument, "bytes"), *range;
	size_t i;

	view_print(*field_text(argument, "value") ? "    {name} = {value}" : "    {name}", argument);
	printf(": %s\n", effect_of(argument));
	for (i = 0; (may_be_partial || json_array_size(ranges) > 1) && (range = json_array_get(ranges, i)); i++)
		printf("      bytes %lld to %lld: %s\n", field_integer(range, "offset"),
		       field_integer(range, "offset") + field_integer(range, "length") - 1, effect_of(range));
}

void prog_print_analysis(const json_t *result)
{
	const json_t *call, *argument;
	bool is_unfinished = *field_text(result, "unfinished");
	size_t i, k;

	print_aim(result);
	json_array_foreach(json_object_get(result, "calls"), i, call) {
		if (!field_integer(call, "index"))
			view_print("\nProgram {program}\n", call);
		view_print("  {index} {call}", call);
		puts(field_is(call, "effect", "none") ? ": not needed" : ": needed");
		json_array_foreach(json_object_get(call, "arguments"), k, argument)
			print_argument(argument, is_unfinished);
	}
	if (is_unfinished)
		view_print("\nNot finished, so nothing is known of the rest: {unfinished}\n", result);
}
