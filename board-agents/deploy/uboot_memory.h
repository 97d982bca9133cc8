/* Where U-Boot loads the files of one boot, and whether they then stay clear of each other and of the running kernel.
 */
#ifndef BOARD_AGENTS_DEPLOY_UBOOT_MEMORY_H
#define BOARD_AGENTS_DEPLOY_UBOOT_MEMORY_H

#include "base/arch.h"

enum uboot_file { UBOOT_KERNEL, UBOOT_INITRD, UBOOT_DTB, UBOOT_FILE_COUNT };

struct uboot_file_names {
	const char *served;   /* in the board's folder */
	const char *key;      /* that sets its address in lab.conf */
	const char *variable; /* that U-Boot keeps its usual address in */
};

extern const struct uboot_file_names uboot_files[UBOOT_FILE_COUNT];

struct uboot_memory {
	enum arch arch;
	struct {
		uint64_t address, size; /* the size is 0 for a file that this boot does not have */
	} files[UBOOT_FILE_COUNT];
	/* From the kernel's header. It needs more than its file once it runs. */
	uint64_t run_offset, run_size;
};

/* Fills in all but the addresses. A NULL path is no file. Fails if U-Boot could not start such a kernel. */
MUST_CHECK bool uboot_memory_measure(struct uboot_memory *memory, enum arch arch,
				     const char *const paths[UBOOT_FILE_COUNT], struct error *err);
MUST_CHECK bool uboot_memory_check(const struct uboot_memory *memory, struct error *err);

#endif
