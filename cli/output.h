/* Writing a file that the user has named. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "base/error.h"

#include <sys/types.h>

/* As the shell's > would: the path may be a link, a pipe or a device, and the umask cuts a new file's mode. */
MUST_CHECK bool output_write(const char *path, const void *data, size_t len, mode_t mode, struct error *err);
/* Likewise, but a regular file is made or replaced as file_write() does it. */
MUST_CHECK bool output_replace(const char *path, const void *data, size_t len, mode_t mode, struct error *err);

#endif
