/* labfuzz sys check and labfuzz sys extract. */
#include "cli/commands.h"

#include "base/log.h"
#include "sys/extract.h"
#include "sys/sys.h"

#include <stdio.h>
#include <string.h>

/* Mistakes go out bare, as a compiler's do, so that editors can jump to them. */
static enum exit_status fail_with(struct buf *diagnostics, const struct error *err)
{
	if (!diagnostics->len)
		return cli_fail(err);
	fputs(buf_str(diagnostics), stderr);
	return EXIT_USAGE;
}

static size_t count_runnable(const struct sys *sys)
{
	size_t count = 0;

	for (size_t i = 0; i < sys->ncalls; i++)
		count += !sys->calls[i].unrunnable;
	return count;
}

static void print_check_json(const struct sys *sys)
{
	json_t *unrunnable = json_array(), *omitted = json_array();

	for (size_t i = 0; i < sys->ncalls; i++)
		if (sys->calls[i].unrunnable)
			json_array_append_new(unrunnable, json_pack("{s:s, s:s}", "call", sys->calls[i].name, "reason",
								    sys->calls[i].unrunnable));
	for (size_t i = 0; i < sys->nomissions; i++)
		json_array_append_new(omitted, json_pack("{s:s, s:s}", "call", sys->omissions[i].call, "lacks",
							 sys->omissions[i].lacks));
	cli_print_json(json_pack("{s:s, s:I, s:I, s:I, s:o, s:o}", "arch", arch_names[sys->arch], "calls",
				 (json_int_t)sys->ncalls, "runnable", (json_int_t)count_runnable(sys), "resources",
				 (json_int_t)sys->nresources, "unrunnable", unrunnable, "omitted", omitted));
}

static void print_check(const struct sys *sys)
{
	const char *arch = arch_names[sys->arch];

	for (size_t i = 0; i < sys->nomissions; i++)
		printf("%s is left out: %s has no %s\n", sys->omissions[i].call, arch, sys->omissions[i].lacks);
	for (size_t i = 0; i < sys->ncalls; i++)
		if (sys->calls[i].unrunnable)
			printf("%s cannot run: %s\n", sys->calls[i].name, sys->calls[i].unrunnable);
	printf("%s: %zu call%s, %zu runnable\n", arch, sys->ncalls, sys->ncalls == 1 ? "" : "s", count_runnable(sys));
}

static enum exit_status run_check(const struct cli_args *args)
{
	SCOPED(buf_free) struct buf diagnostics = { 0 };
	enum arch arch = ARCH_X86_64;
	struct error err = { 0 };

	if (!cli_arch(args, &arch, &err))
		return cli_fail(&err);
	SCOPED(sys_freep) struct sys *sys = sys_load(cli_operand(args, 0), arch, &diagnostics, &err);

	if (!sys)
		return fail_with(&diagnostics, &err);
	if (cli_switch(args, "json"))
		print_check_json(sys);
	else
		print_check(sys);
	return EXIT_DONE;
}

static const struct command sys_check_command = {
	.name = "sys check",
	.operands = "[DIR]",
	.summary = "Compile the descriptions in DIR, or the built-in ones, and list the calls that cannot run.",
	.options = (const struct cli_option[]){ { "arch", "ARCH", "x86_64 (the default) or arm64" }, { 0 } },
	.json = true,
	.max_operands = 1,
	.run = run_check,
};

struct extract_progress {
	const struct extract_options *options;
	bool any_changed;
};

static void report_extracted(const struct extract_result *result, void *context)
{
	struct extract_progress *progress = context;
	SCOPED(buf_free) struct buf absent = { 0 };

	if (result->skipped) {
		log_info("%s: skipped, as its description's meta lines ask", result->path);
		return;
	}
	progress->any_changed |= result->changed;
	for (size_t i = 0; i < result->nabsent; i++)
		buf_printf(&absent, "%s%s", i ? ", " : "; these do not compile and are left out: ", result->absent[i]);
	const char *change = progress->options->check_only ? "out of date" : "written";

	log_info("%s: %s, %zu constant%s for %s%s", result->path, result->changed ? change : "up to date",
		 result->nconstants, result->nconstants == 1 ? "" : "s", arch_names[progress->options->arch],
		 buf_str(&absent));
}

static enum exit_status run_extract(const struct cli_args *args)
{
	struct extract_options options = {
		.arch = ARCH_X86_64,
		.headers = cli_value(args, "headers"),
		.include = cli_value(args, "include"),
		.compiler = cli_value(args, "cc"),
		.check_only = cli_switch(args, "check"),
	};
	struct extract_progress progress = { .options = &options };
	SCOPED(buf_free) struct buf diagnostics = { 0 };
	struct error err = { 0 };

	if (!cli_arch(args, &options.arch, &err))
		return cli_fail(&err);
	if (!options.headers) {
		error_format(&err, ERROR_INPUT, "missing --headers DIR (see 'labfuzz sys extract --help')");
		return cli_fail(&err);
	}
	for (size_t i = 0; cli_operand(args, i); i++)
		if (!sys_extract(cli_operand(args, i), &options, report_extracted, &progress, &diagnostics, &err))
			return fail_with(&diagnostics, &err);
	return options.check_only && progress.any_changed ? EXIT_FINDING : EXIT_DONE;
}

static const struct cli_option extract_options[] = {
	{ "arch", "ARCH", "x86_64 (the default) or arm64" },
	{ "headers", "DIR", "the kernel's exported headers, from `make headers_install`" },
	{ "include", "DIR[:DIR]", "further folders of headers, such as a driver's" },
	{ "cc", "PROGRAM", "the target's C compiler (x86_64-linux-gnu-gcc, aarch64-linux-gnu-gcc)" },
	{ "check", NULL, "write nothing, and exit 1 if a file would change" },
	{ 0 },
};

static const struct command sys_extract_command = {
	.name = "sys extract",
	.operands = "DIR|FILE...",
	.summary = "Get the constants that descriptions use from a kernel's headers, into FILE.const.",
	.options = extract_options,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run_extract,
};

const struct command *const sys_commands[] = {
	&sys_check_command,
	&sys_extract_command,
	NULL,
};
