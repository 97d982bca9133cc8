/* The keys of [notify]. */
#ifndef DAEMON_NOTIFY_SETTINGS_H
#define DAEMON_NOTIFY_SETTINGS_H

#include "daemon/config.h"

/* Checks the section and fills in its defaults. The boards, kernels and campaigns of config have been read. */
void notify_declare(struct conf_section *section, const struct config *config, struct conf_problems *problems);

#endif
