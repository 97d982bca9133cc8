/* Finding and loading lab.conf for a command. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "cli/cli.h"
#include "daemon/config.h"

/* Loads -c FILE, ./lab.conf or /etc/labfuzz/lab.conf. The mistakes in it go to stderr, and err sums them up. */
struct config *settings_load(const struct cli_args *args, struct error *err);
struct config *settings_load_path(const char *path, struct error *err);

#endif
