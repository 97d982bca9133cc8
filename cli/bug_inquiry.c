#include "cli/commands.h"

const struct command *const inquiry_commands[] = { NULL };
