/* labfuzz corpus coverage */
#include "cli/corpus.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/output.h"
#include "cli/view.h"
#include "daemon/coverage/source_view.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <stdio.h>

/* The first request for a build makes its source map, perhaps after another build's. */
#define MAP_SECONDS 600

static void add_share(json_t *row, const char *key)
{
	SCOPED(freep) char *covered_key = xasprintf("%s_covered", key);
	json_int_t all = field_integer(row, key), covered = field_integer(row, covered_key);
	SCOPED(freep) char *text = xasprintf("%lld/%lld (%lld%%)", covered, all, 100 * covered / MAX(all, 1));

	json_set_text(row, key, text);
}

static void add_shares(json_t *row)
{
	add_share(row, "blocks");
	add_share(row, "lines");
	add_share(row, "functions");
}

static void print_coverage(json_t *reply)
{
	static const struct view_column of_files[] = {
		{ "PATH", "path", VIEW_TEXT },
		{ "BLOCKS", "blocks", VIEW_TEXT },
		{ "LINES", "lines", VIEW_TEXT },
		{ "FUNCTIONS", "functions", VIEW_TEXT },
		{ 0 },
	};
	static const struct view_column in_files[] = {
		{ "PATH", "path", VIEW_TEXT },
		{ "LINE", "line", VIEW_NUMBER },
		{ "FUNCTION", "function", VIEW_TEXT },
		{ "BLOCKS", "blocks", VIEW_TEXT },
		{ 0 },
	};
	json_t *rows = json_object_get(reply, "rows"), *total = json_object_get(reply, "total"), *each;
	size_t i;

	json_array_foreach(rows, i, each)
		add_shares(each);
	add_shares(total);
	view_print_table(field_is(reply, "by", "folder") || field_is(reply, "by", "file") ? of_files : in_files, rows);
	view_print("\nThe {entries} programs of kernel {kernel} cover ", reply);
	view_print("{blocks} blocks, {lines} lines and {functions} functions.\n", total);
	json_array_foreach(json_object_get(reply, "programs"), i, each) {
		json_auto_t *holder = json_pack("{s:O}", "program", each);

		puts("\nReached by:");
		view_print_block(holder, "program");
	}
}

/* Cuts ":LINE" off the end of the path, and gives the digits, or NULL. */
static const char *cut_line(char *path)
{
	char *colon = strrchr(path, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return NULL;
	*colon = '\0';
	return colon + 1;
}

static bool check_lcov(const struct cli_args *args, const char *line, struct error *err)
{
	const char *path = cli_value(args, "lcov");

	if (!*path)
		return error_set(err, ERROR_INPUT, "--lcov needs a file's name");
	if (line || cli_switch(args, "by"))
		return error_set(err, ERROR_INPUT, "--lcov takes whole files, and neither a line nor --by");
	return strcmp(path, "-") != 0 || !cli_switch(args, "json") ||
	       error_set(err, ERROR_INPUT, "--json needs a destination other than standard output");
}

static void warn_of_left_out(const char *tracefile)
{
	const char *first = strstr(tracefile, SOURCE_LEFT_OUT);
	SCOPED(buf_free) struct buf name = { 0 };
	size_t count = 0;

	if (!first)
		return;
	for (const char *at = first; at; at = strstr(at + 1, SOURCE_LEFT_OUT))
		count++;
	first += strlen(SOURCE_LEFT_OUT);
	text_add_printable(&name, first, strcspn(first, "\n"), false);
	log_warn("leaving out %zu files whose source the lab host lacks, such as %s; name their folder to export them",
		 count, buf_str(&name));
}

static bool export_lcov(struct client *client, const char *route, const struct cli_args *args, struct error *err)
{
	const char *path = cli_value(args, "lcov");
	SCOPED(buf_free) struct buf text = { 0 };

	if (!client_download(client, route, &text, err))
		return false;
	warn_of_left_out(buf_str(&text));
	if (strcmp(path, "-") == 0)
		return fwrite(buf_str(&text), 1, text.len, stdout) == text.len ||
		       error_errno(err, ERROR_LAB, "standard output");
	if (!output_replace(path, text.data, text.len, 0644, err))
		return false;
	json_auto_t *result = json_pack("{s:o, s:I}", "path", json_text(path), "bytes", (json_int_t)text.len);

	if (cli_switch(args, "json"))
		cli_print_json(json_incref(result));
	else
		view_print("Coverage written to {path}\n", result);
	return true;
}

static enum exit_status run_coverage(const struct cli_args *args)
{
	SCOPED(freep) char *path = xstrdup(cli_operand(args, 0) ? cli_operand(args, 0) : "");
	SCOPED(buf_free) struct buf route = { 0 };
	const char *line = cut_line(path);
	bool lcov = cli_switch(args, "lcov");
	struct error err;

	buf_puts(&route, lcov ? "corpus/lcov?" : "corpus/coverage?");
	client_add_variable(&route, "kernel", cli_value(args, "kernel"));
	client_add_variable(&route, "path", *path ? path : NULL);
	client_add_variable(&route, "line", line);
	client_add_variable(&route, "by", cli_value(args, "by"));
	if (lcov && !check_lcov(args, line, &err))
		return cli_fail(&err);
	SCOPED(client_closep) struct client *client = client_open(args, CLIENT_STORED_AND_ANY_SETTINGS, &err);

	if (!client)
		return cli_fail(&err);
	client_wait_longer(client, MAP_SECONDS);
	if (lcov)
		return export_lcov(client, buf_str(&route), args, &err) ? EXIT_DONE : cli_fail(&err);

	json_auto_t *reply = client_get(client, buf_str(&route), &err);

	if (!reply)
		return cli_fail(&err);
	if (cli_switch(args, "json"))
		cli_print_json(json_incref(reply));
	else
		print_coverage(reply);
	return EXIT_DONE;
}

const struct command corpus_coverage_command = {
	.name = "corpus coverage",
	.operands = "[FOLDER|FILE[:LINE]]",
	.summary = "Show what the corpus covers of the source, or which programs reach a line",
	.options =
		(const struct cli_option[]){
			{ "kernel", "NAME", "the kernel (default: the only one)" },
			{ "by", "UNIT", "a row for each folder, file, function or line" },
			{ "lcov", "FILE", "write a tracefile for genhtml instead; - is standard output" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.max_operands = 1,
	.run = run_coverage,
};
