#include "base/log.h"
#include "cli/commands.h"
#include "report/saved.h"
#include "report/symbolizer.h"

#include <stdio.h>

struct listing {
	bool json;
	struct symbolizer *symbolizer; /* or NULL */
	size_t count, refused;
};

static json_t *strings_to_json(const struct strings *strings)
{
	json_t *array = json_array();

	for (size_t i = 0; i < strings->count; i++)
		json_array_append_new(array, json_string(strings->at[i]));
	return array;
}

static void print_json(const struct crash *crash, bool first, bool symbolized)
{
	json_t *json = json_pack("{ss ss sb ss? ss? ss? so so sb so so ss}", "title", crash->title, "kind", crash->kind,
				 "corrupted", crash->corrupted, "guilty_file", crash->guilty_file, "task", crash->task,
				 "syscall", crash->syscall, "alt_titles", strings_to_json(&crash->alt_titles), "frames",
				 strings_to_json(&crash->frames), "symbolized", symbolized, "maintainers",
				 strings_to_json(&crash->maintainers), "lists", strings_to_json(&crash->lists), "text",
				 crash->text);

	fputs(first ? "{\"crashes\": [\n" : ",\n", stdout);
	json_dumpf(json, stdout, 0);
	json_decref(json);
}

static void print_field(const char *name, const char *value)
{
	if (value)
		printf("  %-12s %s\n", name, value);
}

static void print_fields(const char *name, const struct strings *values)
{
	for (size_t i = 0; i < values->count; i++)
		print_field(i ? "" : name, values->at[i]);
}

static void print_text(const struct crash *crash, bool first, bool symbolized)
{
	printf("%s%s\n", first ? "" : "\n", crash->title);
	print_field("kind", crash->kind);
	print_field("corrupted", crash->corrupted ? "yes: the report is damaged, so the title may be wrong" : NULL);
	print_field("guilty file", crash->guilty_file);
	print_field("task", crash->task);
	print_field("system call", crash->syscall);
	print_fields("maintainers", &crash->maintainers);
	print_fields("lists", &crash->lists);
	if (symbolized)
		printf("\n%s", crash->text);
}

static bool symbolize(struct listing *listing, struct crash *crash)
{
	struct error err;

	if (!symbolizer_annotate(listing->symbolizer, crash, &err)) {
		log_error("no source lines for \"%s\": %s", crash->title, err.text);
		listing->refused++;
		return false;
	}
	for (size_t i = 0; i < crash->missing_modules.count; i++)
		log_warn("no source lines for module %s: name its .ko file with --modules",
			 crash->missing_modules.at[i]);
	return true;
}

/* Crashes are printed as they are found, so that a long log needs no more memory than a short one. */
static void list_crash(void *context, struct crash *crash)
{
	struct listing *listing = context;
	bool symbolized = listing->symbolizer && symbolize(listing, crash);

	(listing->json ? print_json : print_text)(crash, !listing->count++, symbolized);
}

static bool open_objects(const struct cli_args *args, struct listing *listing, struct error *err)
{
	const char *modules = cli_value(args, "modules");
	struct symbolizer_paths paths = { .objects = cli_value(args, "kernel-obj"),
					  .source = cli_value(args, "kernel-src"),
					  .modules = &modules,
					  .module_count = modules != NULL };

	if (!paths.objects)
		return (!paths.source && !modules) ||
		       error_set(err, ERROR_INPUT, "--%s needs --kernel-obj", modules ? "modules" : "kernel-src");
	listing->symbolizer = symbolizer_open(&paths, err);
	if (listing->symbolizer && !symbolizer_tree(listing->symbolizer))
		log_warn("no maintainers: the source of %s was not found; name it with --kernel-src", paths.objects);
	return listing->symbolizer;
}

static enum exit_status run_report(const struct cli_args *args)
{
	struct listing listing = { .json = cli_switch(args, "json") };
	struct error err = { 0 };
	bool ok = open_objects(args, &listing, &err) &&
		  report_read_saved(cli_operand(args, 0), list_crash, &listing, &err);

	symbolizer_close(listing.symbolizer);
	if (listing.json && listing.count)
		puts("\n]}");
	else if (ok && !listing.count)
		puts(listing.json ? "{\"crashes\": []}" : "no crash found");
	if (!ok)
		return cli_fail(&err);
	return listing.refused ? EXIT_USAGE : EXIT_DONE;
}

const struct command report_command = {
	.name = "report",
	.operands = "FILE|-",
	.summary = "List the kernel crashes in a console log",
	.options =
		(const struct cli_option[]){
			{ "kernel-obj", "DIR",
			  "add source lines and maintainers from the build in DIR, which holds vmlinux" },
			{ "kernel-src", "DIR", "the kernel's source, if it has moved since the build" },
			{ "modules", "PATH", "a .ko file, or a folder of them, from outside the build" },
			{ 0 },
		},
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_report,
};
