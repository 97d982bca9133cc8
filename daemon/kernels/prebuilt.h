/* A kernel that lab.conf gives as files. Immutable once opened. */
#ifndef DAEMON_KERNELS_PREBUILT_H
#define DAEMON_KERNELS_PREBUILT_H

#include "daemon/kernels/build.h"

/* Checks that the files exist and have the right architecture, and reads their build IDs. config must outlive it. */
struct kernel_build *prebuilt_open(const struct kernel_config *config, struct error *err);
void prebuilt_close(struct kernel_build *build);

#endif
