/* Finds the subcommand, and turns its result into output and an exit status. */
#include "cli/cli.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/manual.h"
#include "cli/version.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>

static const struct command *const lab_commands[] = {
	&demo_command,		&daemon_command,      &status_command,
	&check_command,		&board_list_command,  &board_discover_command,
	&board_test_command,	&board_power_command, &board_console_command,
	&board_deploy_command,	&board_hold_command,  &board_release_command,
	&board_dnsmasq_command, &board_calls_command, NULL,
};
static const struct command *const log_commands[] = { &report_command, NULL };
static const struct command *const *const lists[] = {
	lab_commands,	  kernel_commands,  campaign_commands, export_commands, bug_commands,
	inquiry_commands, notify_commands,  hub_commands,      token_commands,	corpus_commands,
	prog_commands,	  harness_commands, sys_commands,      log_commands,	db_commands,
};

enum program_option { OPTION_VERSION, OPTION_MAN_PAGE, OPTION_COMPLETION };

const struct cli_option cli_program_options[] = {
	[OPTION_VERSION] = { "version", NULL, "print the version" },
	[OPTION_MAN_PAGE] = { "man-page", NULL, "print the manual page, for man" },
	[OPTION_COMPLETION] = { "bash-completion", NULL, "print the script that completes commands in bash" },
	{ 0 },
};

const struct command *cli_command_at(size_t index)
{
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		for (const struct command *const *command = lists[i]; *command; command++)
			if (!index--)
				return *command;
	return NULL;
}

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
	for (size_t i = 0; cli_command_at(i); i++)
		if (!group || in_group(cli_command_at(i), group))
			fprintf(out, "  %-16s %s\n", cli_command_at(i)->name, cli_command_at(i)->summary);
	if (!group)
		fputs("\nIn place of a command:\n", out);
	for (const struct cli_option *option = cli_program_options; !group && option->name; option++)
		fprintf(out, "  --%-16s %s\n", option->name, option->help);
	fputs("\nEvery command takes --help. Exit status: 0 done, 1 a finding, 2 bad usage or input,\n"
	      "3 the lab could not do the work.\n",
	      out);
}

static void print_version(void)
{
	puts("labfuzz " CLI_VERSION);
}

/* False if word is none of them. */
static bool run_program_option(const char *word)
{
	static void (*const print[])(void) = {
		[OPTION_VERSION] = print_version,
		[OPTION_MAN_PAGE] = manual_print_page,
		[OPTION_COMPLETION] = manual_print_completion,
	};

	for (size_t i = 0; i < ARRAY_LEN(print); i++) {
		if (text_starts_with(word, "--") && strcmp(word + 2, cli_program_options[i].name) == 0) {
			print[i]();
			return true;
		}
	}
	return false;
}

static enum exit_status dispatch(int argc, char **argv)
{
	const char *group = NULL;
	struct error err;

	for (size_t i = 0; cli_command_at(i) && argc > 1; i++)
		if (in_group(cli_command_at(i), argv[1]))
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
	if (run_program_option(argv[1]))
		return EXIT_DONE;

	SCOPED(freep) char *name = group ? xasprintf("%s %s", group, argv[2]) : xstrdup(argv[1]);
	struct spelling spelling = { .word = name };

	for (size_t i = 0; cli_command_at(i); i++) {
		if (strcmp(cli_command_at(i)->name, name) == 0)
			return cli_run(cli_command_at(i), argc - words, argv + words);
		spelling_offer(&spelling, cli_command_at(i)->name);
	}
	if (argv[words][0] == '-')
		error_format(&err, ERROR_INPUT, "the command comes before %s (see 'labfuzz --help')", argv[words]);
	else
		error_format(&err, ERROR_INPUT, "unknown command '%s'; the nearest is '%s'", name, spelling.best);
	return cli_fail(&err);
}

/* Left alone, glibc raises both limits with each large free(), until every thread's arena keeps tens of megabytes. */
static void return_large_blocks(void)
{
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

int main(int argc, char **argv)
{
	return_large_blocks();

	struct error err;
	enum exit_status status = dispatch(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout)) {
		error_format_errno(&err, ERROR_LAB, "cannot write the output");
		return cli_fail(&err);
	}
	return status;
}
