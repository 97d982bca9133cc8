/* labfuzz.h as commands, for a harness that is a script. The executor is each of them under its name. */
#ifndef EXECUTOR_HARNESS_COMMANDS_H
#define EXECUTOR_HARNESS_COMMANDS_H

#include "base/util.h"

bool harness_is_command(const char *path);
/* Returns the exit status. */
int harness_run_command(int argc, char **argv);

#endif
