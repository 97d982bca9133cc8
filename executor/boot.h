/* Which boot this is, and the way to the next. */
#ifndef EXECUTOR_BOOT_H
#define EXECUTOR_BOOT_H

#include "base/util.h"

#define BOOT_ID_LEN 36
#define KEXEC_WORDS 5

/* Empty, with errno set, if it cannot be read. */
const char *boot_id(void);
/* Returns NULL where this is root on the boot that the host has proved, and otherwise why nothing may run. */
const char *boot_check(const char *board_boot_id, const char *host_boot_id);
/*
 * Takes those two, a kernel, an initramfs and a command line. Returns the exit status once the kernel is
 * loaded, and leaves a child that starts it a moment later.
 */
int boot_kexec(char **words);

#endif
