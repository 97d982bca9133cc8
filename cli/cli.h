/* What every subcommand shares: its table entry, its arguments, its output and its exit status. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "base/arch.h"
#include "base/arena.h"
#include "base/error.h"

#include <jansson.h>

enum exit_status { EXIT_DONE, EXIT_FINDING, EXIT_USAGE, EXIT_LAB };

struct cli_option {
	const char *name;  /* without the dashes */
	const char *value; /* its name in the help, or NULL for a switch */
	const char *help;
};

struct cli_args;

/* Every command also takes --help and -c FILE. */
struct command {
	const char *name;     /* one or two words */
	const char *operands; /* for the help, or NULL */
	const char *summary;
	const struct cli_option *options; /* ends with a NULL name; may be NULL */
	bool json;			  /* takes --json */
	size_t min_operands, max_operands;
	enum exit_status (*run)(const struct cli_args *args);
};

/* In the order of the help text; NULL past the last. */
const struct command *cli_command_at(size_t index);

/* What every command takes, what one that prints data takes, and what stands in place of a command. */
extern const struct cli_option cli_common_options[], cli_json_options[], cli_program_options[];
/* Such as "-c, --config FILE". The caller frees it. */
char *cli_spell_option(const struct cli_option *option);

/* Parses argv, which starts at the last word of the command's name, and runs it or prints its help. */
enum exit_status cli_run(const struct command *command, int argc, char **argv);

/* NULL past the last. */
const char *cli_operand(const struct cli_args *args, size_t index);
/* NULL where the option was not given. -c is "config". */
const char *cli_value(const struct cli_args *args, const char *name);
bool cli_switch(const struct cli_args *args, const char *name);
/* These leave the result alone where the option was not given. */
MUST_CHECK bool cli_number(const struct cli_args *args, const char *name, uint64_t min, uint64_t max, uint64_t *number,
			   struct error *err);
MUST_CHECK bool cli_arch(const struct cli_args *args, enum arch *arch, struct error *err);
/* Fails where one of these options, which end with NULL, is empty, as a script's unset variable leaves it. */
MUST_CHECK bool cli_check_not_empty(const struct cli_args *args, const char *const *names, struct error *err);
/* The option's value cut at each of the separators, then NULL. */
const char *const *cli_list(const struct cli_args *args, const char *name, const char *separators, struct arena *arena);
/* Fails where the option names the same file as the first operand. */
MUST_CHECK bool cli_check_output(const struct cli_args *args, const char *name, struct error *err);

/* Prints the error, and returns the exit status for its kind. */
enum exit_status cli_fail(const struct error *err);
/* Prints json on stdout and releases it. */
void cli_print_json(json_t *json);

#endif
