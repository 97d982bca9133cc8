/* labfuzz harness pack, harness header */
#include "cli/commands.h"

#include "base/embed.h"
#include "board-agents/harness/gather.h"
#include "cli/output.h"
#include "cli/view.h"
#include "daemon/json.h"

#include <stdio.h>

static json_t *describe(const struct kit *kit, const char *path)
{
	json_t *files = json_array(), *argv = json_array();

	for (size_t i = 0; i < kit->nfiles; i++)
		json_array_append_new(files, json_text(kit->files[i].path));
	for (size_t i = 0; i < kit->argv.count; i++)
		json_array_append_new(argv, *kit->argv.at[i] ? json_text(kit->argv.at[i]) : json_string(""));
	return json_pack("{s:o, s:s, s:s, s:o, s:o}", "path", json_text(path), "arch", arch_names[kit->arch], "input",
			 kit_input_names[kit->input], "argv", argv, "files", files);
}

static bool gather(struct kit *kit, const struct cli_args *args, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	size_t count = 0;

	while (cli_operand(args, count))
		count++;
	const char **argv = arena_array(&arena, count + 1, sizeof(*argv));

	for (size_t i = 0; i < count; i++)
		argv[i] = cli_operand(args, i);

	const struct gather_order order = {
		argv,
		cli_value(args, "input"),
		cli_list(args, "tools", ",", &arena),
		cli_list(args, "data", ",", &arena),
		cli_list(args, "libs", ",", &arena),
		cli_value(args, "sysroot"),
	};

	return gather_kit(kit, &order, err);
}

static enum exit_status run_pack(const struct cli_args *args)
{
	SCOPED(freep) char *usual = xasprintf("%s.pack", cli_operand(args, 0));
	const char *path = cli_switch(args, "output") ? cli_value(args, "output") : usual;
	SCOPED(kit_free) struct kit kit = { 0 };
	SCOPED(buf_free) struct buf pack = { 0 };
	struct error err;

	if (!cli_check_output(args, "output", &err) || !gather(&kit, args, &err) ||
	    !kit_write(&kit, false, &pack, &err) || !output_replace(path, pack.data, pack.len, 0644, &err))
		return cli_fail(&err);
	json_auto_t *result = describe(&kit, path);

	if (cli_switch(args, "json"))
		cli_print_json(json_incref(result));
	else
		view_print("Wrote {path} for {arch}, with input by {input}: {files}\n", result);
	return EXIT_DONE;
}

static enum exit_status run_header(const struct cli_args *args)
{
	fputs(embed_find("include/labfuzz.h")->data, stdout);
	return EXIT_DONE;
}

static const struct command pack_command = {
	.name = "harness pack",
	.operands = "PROGRAM [-- ARGUMENT...]",
	.summary = "Bundle a harness with its libraries and data; @@ stands for the input's file",
	.options =
		(const struct cli_option[]){
			{ "output", "FILE", "the pack (default: PROGRAM.pack)" },
			{ "input", "HOW", "memory, stdin or file (default: as the program and its arguments suggest)" },
			{ "data", "LIST", "files and folders that it reads, with commas between them" },
			{ "tools", "LIST", "further programs, each PATH or NAME=PATH" },
			{ "libs", "LIST", "folders in which to look for libraries first" },
			{ "sysroot", "DIR", "the board's root, searched in place of this machine's" },
			{ 0 },
		},
	.json = true,
	.min_operands = 1,
	.max_operands = WIRE_MAX_HARNESS_ARGS,
	.run = run_pack,
};

static const struct command header_command = {
	.name = "harness header",
	.summary = "Print labfuzz.h, which harnesses include",
	.run = run_header,
};

const struct command *const harness_commands[] = { &pack_command, &header_command, NULL };
