#include "cli/manual.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* It reads the three tables. Where it offers nothing, bash offers the names of files. */
static const char logic[] = "\tlocal word=$2 before=$3 command=${COMP_WORDS[1]} words=\n"
			    "\n"
			    "\t# bash makes three words of --arch=arm64.\n"
			    "\t[[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
			    "\tif ((COMP_CWORD > 2)) && [[ ${next[labfuzz $command]-} ]]; then\n"
			    "\t\tcommand+=\" ${COMP_WORDS[2]}\"\n"
			    "\tfi\n"
			    "\tif ((COMP_CWORD == 1)); then\n"
			    "\t\twords=${next[labfuzz]}\n"
			    "\t\t[[ $word != -* ]] || words=${options[labfuzz]}\n"
			    "\telif [[ ${next[labfuzz $command]-} ]]; then\n"
			    "\t\twords=${next[labfuzz $command]}\n"
			    "\telif [[ $word == -* ]]; then\n"
			    "\t\twords=${options[labfuzz $command]-}\n"
			    "\telse\n"
			    "\t\twords=${values[labfuzz $command $before]-}\n"
			    "\tfi\n"
			    "\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\" | sort -u)\n"
			    "}\n"
			    "complete -o default -F _labfuzz labfuzz\n";

static void put_names(const struct cli_option *options)
{
	for (const struct cli_option *option = options; option && option->name; option++)
		printf(" --%s", option->name);
}

/* A value such as "small|full" lists all that the option takes; "N|forever" does not. */
static bool lists_choices(const char *value)
{
	for (const char *at = value; *at; at++)
		if (isupper((unsigned char)*at))
			return false;
	return strchr(value, '|') != NULL;
}

static void put_values(const struct command *command, const struct cli_option *option)
{
	bool is_arch = strcmp(option->value, "ARCH") == 0;

	if (!is_arch && !lists_choices(option->value))
		return;
	printf("\tvalues['labfuzz %s --%s']='", command->name, option->name);
	for (int arch = 0; is_arch && arch < ARCH_COUNT; arch++)
		printf(" %s", arch_names[arch]);
	for (const char *at = option->value; !is_arch && *at; at++)
		putchar(*at == '|' ? ' ' : *at);
	puts("'");
}

static void put_command(const struct command *command)
{
	int first_len = (int)strcspn(command->name, " ");

	printf("\tnext[labfuzz]+=' %.*s'\n", first_len, command->name);
	if (command->name[first_len])
		printf("\tnext['labfuzz %.*s']+='%s'\n", first_len, command->name, command->name + first_len);
	printf("\toptions['labfuzz %s']='", command->name);
	put_names(command->options);
	if (command->json)
		put_names(cli_json_options);
	put_names(cli_common_options);
	puts("'");
	for (const struct cli_option *option = command->options; option && option->name; option++)
		if (option->value)
			put_values(command, option);
}

void manual_print_completion(void)
{
	fputs("# Written by 'labfuzz --bash-completion'.\n_labfuzz() {\n\tlocal -A next=() options=() values=()\n\n"
	      "\toptions[labfuzz]='--help",
	      stdout);
	put_names(cli_program_options);
	puts("'");
	for (size_t i = 0; cli_command_at(i); i++)
		put_command(cli_command_at(i));
	printf("\n%s", logic);
}
