/*
 * Checks on a call's arguments, for the ways out of the sandbox that no namespace or capability
 * closes. Most concern the root sandbox, where seccomp repeats them if the kernel has it.
 */
#ifndef EXECUTOR_RUNTIME_GUARD_H
#define EXECUTOR_RUNTIME_GUARD_H

#include <stdbool.h>

/* Before a system call. It may change the six arguments, and may fault. Returns 0, or minus the error to give. */
long guard_call(long number, long *args);
/* What to pass to mount(), along with MS_NODEV, in place of this type. NULL if programs may not mount it. */
const char *guard_mount_type(const char *type);

/* For the root sandbox itself, as it is entered. The first reads /proc. The second sets errno if it fails. */
void guard_list_mount_types(void);
bool guard_install_filter(void);

#endif
