/* Files and archives from a URL. Any thread. */
#ifndef DAEMON_KERNELS_DOWNLOAD_H
#define DAEMON_KERNELS_DOWNLOAD_H

#include "daemon/config.h"
#include "daemon/kernels/tool.h"

/* Writes the source's URL to path. A file with another checksum is an error, and is removed. */
MUST_CHECK bool download_file(const struct source_config *source, const char *path, const struct tool_site *site,
			      struct error *err);
/* Unpacks a tar, cpio or zip archive. Nothing is written outside dir. */
MUST_CHECK bool download_unpack(const char *path, const char *dir, const struct interrupt *interrupt,
				struct error *err);

#endif
