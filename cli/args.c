/* A subcommand's options and operands, and its help. */
#include "cli/cli.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_OPTIONS 24
/* getopt_long() returns this plus an option's position. */
#define FIRST_OPTION_CODE 256

struct cli_args {
	struct cli_option options[MAX_OPTIONS];
	const char *values[MAX_OPTIONS];
	size_t noptions;
	char **operands;
	size_t noperands;
};

const struct cli_option cli_common_options[] = {
	{ "config", "FILE", "the lab's settings (./lab.conf, then /etc/labfuzz/lab.conf)" },
	{ "help", NULL, "show this help" },
	{ 0 },
};

const struct cli_option cli_json_options[] = { { "json", NULL, "print JSON" }, { 0 } };

static void add_options(struct cli_args *args, const struct cli_option *options)
{
	for (const struct cli_option *option = options; option && option->name; option++)
		args->options[args->noptions++] = *option;
}

static void list_options(struct cli_args *args, const struct command *command)
{
	add_options(args, command->options);
	if (command->json)
		add_options(args, cli_json_options);
	add_options(args, cli_common_options);
}

char *cli_spell_option(const struct cli_option *option)
{
	return xasprintf("%s--%s%s%s", strcmp(option->name, "config") == 0 ? "-c, " : "", option->name,
			 option->value ? " " : "", option->value ? option->value : "");
}

static size_t position_of(const struct cli_args *args, const char *name)
{
	size_t i = 0;

	while (i < args->noptions && strcmp(args->options[i].name, name) != 0)
		i++;
	return i;
}

static void print_help(const struct cli_args *args, const struct command *command)
{
	printf("Usage: labfuzz %s [OPTIONS]%s%s\n\n%s\n\nOptions:\n", command->name, command->operands ? " " : "",
	       command->operands ? command->operands : "", command->summary);
	for (size_t i = 0; i < args->noptions; i++) {
		SCOPED(freep) char *spelled = cli_spell_option(&args->options[i]);

		printf("  %-24s %s\n", spelled, args->options[i].help);
	}
}

/* getopt_long() also takes abbreviations. A script that used one would break when a later release adds an option. */
static bool check_spelling(const struct cli_args *args, const char *word, struct error *err)
{
	SCOPED(freep) char *name = xstrndup(word + 2, strcspn(word + 2, "="));
	struct spelling spelling = { .word = name }, completion = { .word = name };

	if (position_of(args, name) < args->noptions)
		return true;
	for (size_t i = 0; i < args->noptions; i++)
		spelling_offer(text_starts_with(args->options[i].name, name) ? &completion : &spelling,
			       args->options[i].name);
	return error_set(err, ERROR_INPUT, "unknown option --%s; the nearest is --%s", name,
			 completion.best ? completion.best : spelling.best);
}

static bool reject_option(const struct cli_args *args, const char *word, struct error *err)
{
	if (optopt >= FIRST_OPTION_CODE)
		return error_set(err, ERROR_INPUT, "--%s takes no value",
				 args->options[optopt - FIRST_OPTION_CODE].name);
	if (optopt)
		return error_set(err, ERROR_INPUT, "unknown option -%c", optopt);
	return check_spelling(args, word, err);
}

static bool parse(struct cli_args *args, int argc, char **argv, struct error *err)
{
	struct option table[MAX_OPTIONS + 1] = { 0 };
	int code;

	for (size_t i = 0; i < args->noptions; i++)
		table[i] = (struct option){ .name = args->options[i].name,
					    .has_arg = args->options[i].value ? required_argument : no_argument,
					    .val = FIRST_OPTION_CODE + (int)i };
	while ((code = getopt_long(argc, argv, ":c:h", table, NULL)) != -1) {
		if (code == ':')
			return error_set(err, ERROR_INPUT, "%s needs a value", argv[optind - 1]);
		if (code == '?')
			return reject_option(args, argv[optind - 1], err);
		if (code >= FIRST_OPTION_CODE &&
		    !check_spelling(args, argv[optind - 1 - (optarg == argv[optind - 1])], err))
			return false;
		size_t at = code >= FIRST_OPTION_CODE ? (size_t)(code - FIRST_OPTION_CODE)
						      : position_of(args, code == 'c' ? "config" : "help");

		args->values[at] = optarg ? optarg : "";
	}
	args->operands = argv + optind;
	args->noperands = argc - optind;
	return true;
}

static bool count_operands(const struct cli_args *args, const struct command *command, struct error *err)
{
	if (args->noperands < command->min_operands)
		return error_set(err, ERROR_INPUT, "missing %s", command->operands);
	if (args->noperands > command->max_operands)
		return error_set(err, ERROR_INPUT, "unexpected argument '%s'", args->operands[command->max_operands]);
	return true;
}

enum exit_status cli_run(const struct command *command, int argc, char **argv)
{
	struct cli_args args = { 0 };
	struct error err = { 0 };

	list_options(&args, command);
	bool parsed = parse(&args, argc, argv, &err);

	if (cli_switch(&args, "help")) {
		print_help(&args, command);
		return EXIT_DONE;
	}
	if (parsed && count_operands(&args, command, &err))
		return command->run(&args);
	error_format(&err, ERROR_INPUT, "%s (see 'labfuzz %s --help')", err.text, command->name);
	return cli_fail(&err);
}

const char *cli_operand(const struct cli_args *args, size_t index)
{
	return index < args->noperands ? args->operands[index] : NULL;
}

const char *cli_value(const struct cli_args *args, const char *name)
{
	size_t at = position_of(args, name);

	return at < args->noptions ? args->values[at] : NULL;
}

bool cli_switch(const struct cli_args *args, const char *name)
{
	return cli_value(args, name) != NULL;
}

bool cli_number(const struct cli_args *args, const char *name, uint64_t min, uint64_t max, uint64_t *number,
		struct error *err)
{
	const char *text = cli_value(args, name);
	char *end;

	if (!text)
		return true;
	errno = 0;
	uint64_t value = strtoull(text, &end, text_starts_with(text, "0x") ? 16 : 10);

	if (!isdigit((unsigned char)text[0]) || *end || errno || value < min || value > max)
		return error_set(err, ERROR_INPUT, "--%s: '%s' is not a number from %" PRIu64 " to %" PRIu64, name,
				 text, min, max);
	*number = value;
	return true;
}

bool cli_arch(const struct cli_args *args, enum arch *arch, struct error *err)
{
	const char *text = cli_value(args, "arch");

	return !text || arch_parse(text, arch, err) || error_prefix(err, "--arch");
}

bool cli_check_not_empty(const struct cli_args *args, const char *const *names, struct error *err)
{
	for (; *names; names++)
		if (cli_value(args, *names) && !*cli_value(args, *names))
			return error_set(err, ERROR_INPUT, "--%s needs a value", *names);
	return true;
}

const char *const *cli_list(const struct cli_args *args, const char *name, const char *separators, struct arena *arena)
{
	const char *list = cli_value(args, name);
	char *rest = arena_strdup(arena, list ? list : "");
	const char **words = arena_array(arena, strlen(rest) + 1, sizeof(*words));

	for (const char **word = words; (*word = strtok_r(rest, separators, &rest));)
		word++;
	return words;
}

bool cli_check_output(const struct cli_args *args, const char *name, struct error *err)
{
	const char *output = cli_value(args, name), *input = cli_operand(args, 0);
	struct stat a, b;

	return !output || !input || stat(output, &a) != 0 || stat(input, &b) != 0 || a.st_dev != b.st_dev ||
	       a.st_ino != b.st_ino || error_set(err, ERROR_INPUT, "--%s: %s is the input", name, output);
}
