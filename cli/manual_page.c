#include "cli/manual.h"

#include "cli/version.h"

#include <stdio.h>

static const char head[] =
	".TH LABFUZZ 1 \"\" \"labfuzz " CLI_VERSION "\" \"User Commands\"\n"
	".nh\n.ad l\n"
	".SH NAME\nlabfuzz \\- find Linux kernel bugs on a lab's own boards\n"
	".SH SYNOPSIS\n.B labfuzz\n.I COMMAND\n.RI [ OPTIONS ]\n"
	".SH DESCRIPTION\n"
	"labfuzz deploys a kernel to each x86_64 or arm64 board, switches its power, watches its serial console\n"
	"and sends it system call programs over SSH. Crashes become bugs with reproducers.\n"
	"To see it work on two emulated boards, run\n.BR \"labfuzz demo\" .\n";

static const char tail[] = ".SH EXIT STATUS\n"
			   ".TP\n.B 0\nDone\n"
			   ".TP\n.B 1\nA finding, such as a new bug\n"
			   ".TP\n.B 2\nBad usage or input\n"
			   ".TP\n.B 3\nThe lab could not do the work\n"
			   ".SH ENVIRONMENT\n"
			   ".TP\n.B LABFUZZ_DEBUG\nSet to 1, it adds debug messages\n"
			   ".TP\n.B XDG_CACHE_HOME\nHolds the stock root images and the demo's kernels\n"
			   ".TP\n.B XDG_STATE_HOME\nHolds the demo's corpus and bugs\n"
			   ".SH FILES\n"
			   ".TP\n.I /etc/labfuzz/lab.conf\nThe lab's settings\n"
			   ".TP\n.I /var/lib/labfuzz\nThe state directory, unless the settings name another\n"
			   ".SH SEE ALSO\n"
			   "The full manual starts at\n.I README.md\nin\n.IR /usr/share/doc/labfuzz ,\n"
			   "or in the same place under another prefix.\n";

/* Escapes what roff would take for a request, or would print as a hyphen or a typographer's quote. */
static void put_text(const char *font, const char *text)
{
	printf("\\f%s", font);
	for (; *text; text++) {
		if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\\')
			fputs("\\e", stdout);
		else if (*text == '\'')
			fputs("\\(aq", stdout);
		else
			putchar(*text);
	}
	fputs("\\fR\n", stdout);
}

static void put_options(const struct cli_option *options)
{
	for (const struct cli_option *option = options; option && option->name; option++) {
		SCOPED(freep) char *spelled = cli_spell_option(option);

		puts(".TP");
		put_text("B", spelled);
		put_text("R", option->help);
	}
}

static void put_command(const struct command *command)
{
	SCOPED(freep) char *usage = xasprintf("%s %s", command->name, command->operands ? command->operands : "");

	puts(".SS");
	put_text("B", command->operands ? usage : command->name);
	put_text("R", command->summary);
	put_options(command->options);
	if (command->json)
		put_options(cli_json_options);
}

void manual_print_page(void)
{
	fputs(head, stdout);
	puts(".SH OPTIONS\nEvery command takes these:");
	put_options(cli_common_options);
	puts(".PP\nThese stand in place of a command:");
	put_options(cli_program_options);
	puts(".SH COMMANDS");
	for (size_t i = 0; cli_command_at(i); i++)
		put_command(cli_command_at(i));
	fputs(tail, stdout);
}
