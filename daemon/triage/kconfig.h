/* Finds the .config that a kernel was built with. Any thread may call this. */
#ifndef DAEMON_TRIAGE_KCONFIG_H
#define DAEMON_TRIAGE_KCONFIG_H

#include "base/buf.h"

/* Fills an empty out with what CONFIG_IKCONFIG put into the uncompressed kernel, or else the .config beside it. */
MUST_CHECK bool kconfig_find(const char *kernel_path, struct buf *out);

#endif
