/* labfuzz sys check */
#include "cli/sys.h"

#include "cli/commands.h"
#include "cli/settings.h"
#include "sys/names.h"
#include "sys/sys.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum exit_status sys_fail_with(struct buf *diagnostics, const struct error *err)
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

static bool is_asked(const char *pattern, const char *call)
{
	SCOPED(freep) char *base = xstrndup(call, strcspn(call, "$"));

	return fnmatch(pattern, call, 0) == 0 || strcmp(pattern, base) == 0;
}

static void add_answer(json_t *answers, const char *call, const char *reason)
{
	json_array_append_new(answers,
			      json_pack("{s:s, s:b, s:s?}", "call", call, "runnable", !reason, "reason", reason));
}

static enum exit_status explain_calls(const struct sys *sys, const char *pattern, bool json)
{
	json_auto_t *answers = json_array();
	struct suggestion suggestion = { .word = pattern };
	const json_t *answer;
	struct error err;
	size_t i;

	for (i = 0; i < sys->ncalls; i++) {
		suggestion_offer(&suggestion, sys->calls[i].name);
		if (is_asked(pattern, sys->calls[i].name))
			add_answer(answers, sys->calls[i].name, sys->calls[i].unrunnable);
	}
	for (i = 0; i < sys->nomissions; i++) {
		SCOPED(freep) char *reason = xasprintf("%s has no %s", arch_names[sys->arch], sys->omissions[i].lacks);

		if (is_asked(pattern, sys->omissions[i].call))
			add_answer(answers, sys->omissions[i].call, reason);
	}
	if (!json_array_size(answers)) {
		error_format(&err, ERROR_INPUT, "no call for %s matches '%s'%s%s", arch_names[sys->arch], pattern,
			     suggestion.best ? "; the nearest is " : "", suggestion.best ? suggestion.best : "");
		return cli_fail(&err);
	}
	if (json) {
		cli_print_json(json_pack("{s:s, s:O}", "arch", arch_names[sys->arch], "why", answers));
		return EXIT_DONE;
	}
	json_array_foreach(answers, i, answer) {
		const char *reason = json_string_value(json_object_get(answer, "reason"));

		printf("%s %s%s\n", json_string_value(json_object_get(answer, "call")),
		       reason ? "cannot run: " : "can run", reason ? reason : "");
	}
	return EXIT_DONE;
}

static enum exit_status run_check(const struct cli_args *args)
{
	SCOPED(buf_free) struct buf diagnostics = { 0 };
	enum arch arch = ARCH_X86_64;
	struct error err = { 0 };

	if (!cli_arch(args, &arch, &err))
		return cli_fail(&err);
	SCOPED(sys_freep)
	struct sys *sys = settings_load_sys(args, cli_operand(args, 0), arch, &diagnostics, &err);

	if (!sys)
		return sys_fail_with(&diagnostics, &err);
	if (cli_value(args, "why"))
		return explain_calls(sys, cli_value(args, "why"), cli_switch(args, "json"));
	if (cli_switch(args, "json"))
		print_check_json(sys);
	else
		print_check(sys);
	return EXIT_DONE;
}

static const struct cli_option check_options[] = {
	{ "arch", "ARCH", "x86_64 (the default) or arm64" },
	{ "extra-descriptions", "DIR", "a folder to load beside them" },
	{ "why", "CALL", "say only whether the calls of this name or pattern can run, and why not" },
	{ 0 },
};

static const struct command sys_check_command = {
	.name = "sys check",
	.operands = "[DIR]",
	.summary = "Compile the descriptions in DIR, or the built-in ones, and list the calls that cannot run",
	.options = check_options,
	.json = true,
	.max_operands = 1,
	.run = run_check,
};

const struct command *const sys_commands[] = {
	&sys_check_command, &sys_extract_command, &sys_layouts_command, &sys_describe_command, NULL,
};
