/* Finds the subcommand, and turns its result into output and an exit status. */
#include "cli/cli.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
	&demo_command,		&daemon_command,	 &status_command,     &check_command,
	&board_list_command,	&board_discover_command, &board_test_command, &board_power_command,
	&board_console_command, &board_deploy_command,	 &board_hold_command, &board_release_command,
	&board_dnsmasq_command, &campaign_run_command,	 &bug_list_command,   &bug_show_command,
	&prog_gen_command,	&prog_mutate_command,	 &prog_fmt_command,   &sys_check_command,
	&sys_extract_command,	&report_command,
};

enum exit_status cli_fail(const struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	log_progress("");
	text_add_printable(&text, err->text, strlen(err->text), false);
	fprintf(stderr, "labfuzz: %s\n", buf_str(&text));
	return err->kind == ERROR_INPUT ? EXIT_USAGE : EXIT_LAB;
}

void cli_print_json(json_t *json)
{
	json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
	putchar('\n');
	json_decref(json);
}

/* Whether the command's name has two words, the first of which is group. */
static bool in_group(const struct command *command, const char *group)
{
	return text_starts_with(command->name, group) && command->name[strlen(group)] == ' ';
}

static void list_commands(FILE *out, const char *group)
{
	fputs("Usage: labfuzz COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (!group || in_group(commands[i], group))
			fprintf(out, "  %-16s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nEvery command takes --help. Exit status: 0 done, 1 a finding, 2 bad usage or input,\n"
	      "3 the lab could not do the work.\n",
	      out);
}

static enum exit_status dispatch(int argc, char **argv)
{
	const char *group = NULL;
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(commands) && argc > 1; i++)
		if (in_group(commands[i], argv[1]))
			group = argv[1];

	int words = group ? 2 : 1;

	if (argc <= words) {
		list_commands(stderr, group);
		return EXIT_USAGE;
	}
	if (strcmp(argv[words], "--help") == 0 || strcmp(argv[words], "-h") == 0 || strcmp(argv[words], "help") == 0) {
		list_commands(stdout, group);
		return EXIT_DONE;
	}

	SCOPED(freep) char *name = group ? xasprintf("%s %s", group, argv[2]) : xstrdup(argv[1]);
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (strcmp(commands[i]->name, name) == 0)
			return cli_run(commands[i], argc - words, argv + words);
		spelling_offer(&spelling, commands[i]->name);
	}
	if (argv[words][0] == '-')
		error_format(&err, ERROR_INPUT, "the command comes before %s (see 'labfuzz --help')", argv[words]);
	else
		error_format(&err, ERROR_INPUT, "unknown command '%s'; the nearest is '%s'", name, spelling.best);
	return cli_fail(&err);
}

int main(int argc, char **argv)
{
	struct error err;
	enum exit_status status = dispatch(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout)) {
		error_format_errno(&err, ERROR_LAB, "cannot write the output");
		return cli_fail(&err);
	}
	return status;
}
