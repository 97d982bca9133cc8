/* labfuzz corpus import, corpus export */
#include "cli/commands.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/board.h"
#include "cli/corpus.h"
#include "cli/corpus_files.h"
#include "cli/view.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "prog/prog.h"

#include <stdio.h>
#include <string.h>

#define MAX_SOURCES 100000
#define MAX_SHOWN_SKIPS 10

static bool read_sources(struct corpus_files *files, const struct cli_args *args, struct error *err)
{
	for (size_t i = 0; cli_operand(args, i); i++)
		if (!corpus_files_read(files, cli_operand(args, i), err))
			return false;
	for (size_t i = 0; i < MIN(json_array_size(files->skipped), MAX_SHOWN_SKIPS); i++) {
		const json_t *skipped = json_array_get(files->skipped, i);

		log_warn("skipping %s: %s", field_text(skipped, "path"), field_text(skipped, "reason"));
	}
	return files->count || error_set(err, ERROR_INPUT, "%s%s no program", cli_operand(args, 0),
					 cli_operand(args, 1) ? " and the rest hold" : " holds");
}

/* The lab knows a program only by its position. */
static void add_origins(json_t *reply, const struct corpus_files *files)
{
	json_t *arch, *rejection;
	size_t i, k;

	json_array_foreach(json_object_get(reply, "arches"), i, arch) {
		json_array_foreach(json_object_get(arch, "rejections"), k, rejection) {
			size_t index = json_integer_value(json_object_get(rejection, "index"));

			json_set_text(rejection, "origin", index < files->count ? files->origins[index] : NULL);
		}
	}
	json_object_set(reply, "skipped", files->skipped);
}

static void print_import(const json_t *reply)
{
	const json_t *arch, *rejection;
	size_t i, k;

	view_print("Programs read: {programs}\n", reply);
	if (json_array_size(json_object_get(reply, "skipped")))
		printf("Files skipped: %zu\n", json_array_size(json_object_get(reply, "skipped")));
	json_array_foreach(json_object_get(reply, "arches"), i, arch) {
		view_print(
			"\n{arch}: {added} added, {known} known already, {rejected} rejected; {repaired} needed repair\n",
			arch);
		for (k = 0; k < PROG_REPAIRS; k++) {
			const json_t *count =
				json_object_get(json_object_get(arch, "repairs"), prog_repair_kinds[k].key);

			if (json_integer_value(count))
				printf("%8lld %s\n", json_integer_value(count), prog_repair_kinds[k].text);
		}
		json_array_foreach(json_object_get(arch, "rejections"), k, rejection)
			view_print("  rejected {origin}: {reason}\n", rejection);
	}
	puts("\nBoards try them while they fuzz. One joins the corpus once it has shown new coverage.");
}

static enum exit_status import(struct client *client, const struct cli_args *args, const struct corpus_files *files)
{
	json_t *body = json_pack("{s:o, s:o, s:O}", "kernel", json_text(cli_value(args, "kernel")), "arch",
				 json_text(cli_value(args, "arch")), "programs", files->texts);
	struct error err;
	json_auto_t *reply = client_post(client, "corpus/import", body, &err);

	if (!reply)
		return cli_fail(&err);
	add_origins(reply, files);
	if (cli_switch(args, "json"))
		cli_print_json(json_incref(reply));
	else
		print_import(reply);
	return EXIT_DONE;
}

static enum exit_status run_import(const struct cli_args *args)
{
	SCOPED(corpus_files_free) struct corpus_files files = { 0 };
	struct board_access access;
	enum arch arch;
	struct error err;

	if (!cli_check_not_empty(args, (const char *const[]){ "kernel", NULL }, &err) || !cli_arch(args, &arch, &err) ||
	    !read_sources(&files, args, &err))
		return cli_fail(&err);
	return board_access_close(&access, board_access_open_briefly(&access, args, &err)
						   ? import(access.client, args, &files)
						   : cli_fail(&err));
}

static const char *const format_names[] = { [CORPUS_DB] = "db", [CORPUS_FOLDER] = "folder", [CORPUS_TEXT] = "text" };

static bool choose_format(const struct cli_args *args, enum corpus_format *format, struct error *err)
{
	const char *name = cli_value(args, "format"), *path = cli_operand(args, 0);
	bool to_stdout = strcmp(path, "-") == 0;

	*format = text_ends_with(path, ".db")		      ? CORPUS_DB
		  : to_stdout || text_ends_with(path, ".txt") ? CORPUS_TEXT
							      : CORPUS_FOLDER;
	for (size_t i = 0; name && i < ARRAY_LEN(format_names); i++) {
		if (strcmp(name, format_names[i]) == 0) {
			*format = i;
			name = NULL;
		}
	}
	if (name)
		return error_set(err, ERROR_INPUT, "--format: '%s' is not db, folder or text", name);
	if (!*path)
		return error_set(err, ERROR_INPUT, "the destination's name is empty");
	if (cli_switch(args, "harness") && *format == CORPUS_DB)
		return error_set(err, ERROR_INPUT, "a harness's inputs go into a folder or a text, not a corpus.db");
	if (to_stdout && (*format == CORPUS_FOLDER || cli_switch(args, "json")))
		return error_set(err, ERROR_INPUT, "%s needs a destination other than standard output",
				 *format == CORPUS_FOLDER ? "--format folder" : "--json");
	return true;
}

static json_t *fetch_programs(const struct cli_args *args, struct error *err)
{
	SCOPED(client_closep) struct client *client = client_open(args, CLIENT_STORED_AND_ANY_SETTINGS, err);
	SCOPED(buf_free) struct buf path = { 0 };

	buf_printf(&path, "corpus/export?confirmed=%s", cli_switch(args, "confirmed") ? "true" : "false");
	client_add_variable(&path, "kernel", cli_value(args, "kernel"));
	client_add_variable(&path, "harness", cli_value(args, "harness"));
	client_add_variable(&path, "arch", cli_value(args, "arch"));

	json_auto_t *reply = client ? client_get(client, buf_str(&path), err) : NULL;
	json_t *programs = json_object_get(reply, "programs");
	bool ok = json_is_array(programs);

	for (size_t i = 0; i < json_array_size(programs); i++)
		ok &= json_is_string(json_array_get(programs, i));
	if (reply && !ok)
		error_format(err, ERROR_LAB, "the daemon's reply is not a list of programs");
	return ok ? json_incref(programs) : NULL;
}

static enum exit_status run_export(const struct cli_args *args)
{
	const char *path = cli_operand(args, 0);
	json_auto_t *programs = NULL;
	enum corpus_format format;
	struct error err;

	if (!choose_format(args, &format, &err) || !(programs = fetch_programs(args, &err)) ||
	    !corpus_files_write(programs, path,
				format == CORPUS_FOLDER && cli_switch(args, "harness") ? CORPUS_INPUTS : format,
				cli_switch(args, "force"), &err))
		return cli_fail(&err);

	json_auto_t *result = json_pack("{s:I, s:o, s:s}", "programs", (json_int_t)json_array_size(programs), "path",
					json_text(path), "format", format_names[format]);

	if (cli_switch(args, "json"))
		cli_print_json(json_incref(result));
	else if (strcmp(path, "-") != 0)
		view_print("Programs written to {path}: {programs}\n", result);
	return EXIT_DONE;
}

static const struct command corpus_import_command = {
	.name = "corpus import",
	.operands = "CORPUS.DB|DIR|FILE|-...",
	.summary = "Store programs for the boards to try",
	.options =
		(const struct cli_option[]){
			{ "kernel", "NAME", "only for this kernel (default: for all)" },
			{ "arch", "ARCH", "only for this architecture (default: those of the lab's kernels)" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.min_operands = 1,
	.max_operands = MAX_SOURCES,
	.run = run_import,
};

static const struct command corpus_export_command = {
	.name = "corpus export",
	.operands = "FILE.db|DIR|FILE.txt|-",
	.summary = "Write the lab's programs as a corpus.db, a folder or a text",
	.options =
		(const struct cli_option[]){
			{ "kernel", "NAME", "only this kernel's (default: all)" },
			{ "arch", "ARCH", "only this architecture's (default: all)" },
			{ "harness", "NAME",
			  "this harness's inputs, in place of programs; in a folder, as their bytes" },
			{ "confirmed", NULL, "leave out imported programs that have not joined a corpus" },
			{ "format", "FORMAT", "db, folder or text (default: by the name)" },
			{ "force", NULL, "replace the file if it exists" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_export,
};

const struct command *const corpus_commands[] = {
	&corpus_import_command,	  &corpus_export_command,   &corpus_audit_command,
	&corpus_minimize_command, &corpus_coverage_command, NULL,
};
