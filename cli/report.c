#include "cli/commands.h"
#include "report/saved.h"

#include <stdio.h>

/* Crashes are printed as they are found, so that a long log needs no more memory than a short one. */
static void print_json(void *context, const struct crash *crash)
{
	size_t *count = context;
	json_t *json = json_pack("{ss ss sb ss? ss? ss? ss}", "title", crash->title, "kind", crash->kind, "corrupted",
				 crash->corrupted, "guilty_file", crash->guilty_file, "task", crash->task, "syscall",
				 crash->syscall, "text", crash->text);

	fputs((*count)++ ? ",\n" : "{\"crashes\": [\n", stdout);
	json_dumpf(json, stdout, 0);
	json_decref(json);
}

static void print_field(const char *name, const char *value)
{
	if (value)
		printf("  %-12s %s\n", name, value);
}

static void print_text(void *context, const struct crash *crash)
{
	size_t *count = context;

	printf("%s%s\n", (*count)++ ? "\n" : "", crash->title);
	print_field("kind", crash->kind);
	print_field("corrupted", crash->corrupted ? "yes: the report is damaged, so the title may be wrong" : NULL);
	print_field("guilty file", crash->guilty_file);
	print_field("task", crash->task);
	print_field("system call", crash->syscall);
}

static enum exit_status run_report(const struct cli_args *args)
{
	bool json = cli_switch(args, "json");
	struct error err = { 0 };
	size_t count = 0;
	bool ok = report_read_saved(cli_operand(args, 0), json ? print_json : print_text, &count, &err);

	if (json && count)
		puts("\n]}");
	else if (ok && !count)
		puts(json ? "{\"crashes\": []}" : "no crash found");
	return ok ? EXIT_DONE : cli_fail(&err);
}

const struct command report_command = {
	.name = "report",
	.operands = "FILE|-",
	.summary = "List the kernel crashes in a console log",
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_report,
};
