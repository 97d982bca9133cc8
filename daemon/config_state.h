/* A lab.conf being read, shared by the config*.c files. */
#ifndef DAEMON_CONFIG_STATE_H
#define DAEMON_CONFIG_STATE_H

#include "base/arena.h"
#include "daemon/config.h"
#include "daemon/config_file.h"

struct loaded {
	struct config config; /* first, so that config_free() finds the rest */
	struct arena arena;
	struct config_file file;
	struct conf_problems *problems;
};

/* Records that the key names a section that does not exist. */
void config_report_dangling(struct loaded *loaded, const struct conf_section *from, const char *key,
			    enum section_kind kind, const char *name);

/* In this order, once the boards have been read. */
void config_read_kernels(struct loaded *loaded);
void config_read_campaigns(struct loaded *loaded);

#endif
