#include "cli/commands.h"

const struct command *const hub_commands[] = { NULL };
