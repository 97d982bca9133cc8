/* The keys of [hub]. */
#ifndef DAEMON_HUB_SETTINGS_H
#define DAEMON_HUB_SETTINGS_H

#include "daemon/config.h"

/* Checks the section and fills in its defaults. The boards, kernels and campaigns of config have been read. */
void hub_declare(struct conf_section *section, const struct config *config, struct conf_problems *problems);

#endif
