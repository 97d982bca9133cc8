/* What the files of the `prog` commands share. */
#ifndef CLI_PROG_H
#define CLI_PROG_H

#include "cli/cli.h"

extern const struct command prog_run_command, prog_minimize_command, prog_analyze_command;

/* Each prints an operation's result, to which its `kernel` and `board` have been added. */
void prog_print_run(const json_t *result);
void prog_print_minimization(const json_t *result, bool with_program);
void prog_print_analysis(const json_t *result);

#endif
