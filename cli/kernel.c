#include "cli/commands.h"

const struct command *const kernel_commands[] = { NULL };
