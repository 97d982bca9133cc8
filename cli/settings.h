/* Finding and loading lab.conf for a command. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "cli/cli.h"
#include "daemon/config.h"
#include "sys/sys.h"

/*
 * Loads the lab.conf in the folder of --state, or else -c FILE, ./lab.conf or /etc/labfuzz/lab.conf. The mistakes in
 * it go to stderr, and err sums them up.
 */
struct config *settings_load(const struct cli_args *args, struct error *err);
struct config *settings_load_path(const char *path, struct error *err);
/* Whether the folder has a lab.conf, as a demo's does. One that is for another state directory does not count. */
bool settings_are_in(const char *state_dir);
/* The descriptions in dir (or NULL) and --extra-descriptions. Where either is not given, a file named with -c says. */
struct sys *settings_load_sys(const struct cli_args *args, const char *dir, enum arch arch, struct buf *diagnostics,
			      struct error *err);

#endif
