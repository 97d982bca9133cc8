/* What the `bug` commands share. */
#ifndef CLI_BUG_H
#define CLI_BUG_H

#include "cli/cli.h"

extern const struct command bug_set_command;

/* The route of the bug that the first operand names, and then `rest`. The caller frees it. */
char *bug_path(const struct cli_args *args, const char *rest, struct error *err);

#endif
