/* Says what a kernel's file is, from its contents. Any thread. Errors are ERROR_INPUT and name the path. */
#ifndef DAEMON_KERNELS_IDENTIFY_H
#define DAEMON_KERNELS_IDENTIFY_H

#include "base/arch.h"

#define IDENTIFY_MAX_ID_BYTES 64

enum file_kind {
	FILE_KIND_IMAGE,   /* a bzImage, or an arm64 Image, bare or as EFI zboot */
	FILE_KIND_VMLINUX, /* a linked ELF file */
	FILE_KIND_MODULE,  /* a relocatable ELF file */
};

struct file_facts {
	enum file_kind kind;
	enum arch arch;
	/* A bzImage whose payload is packed in a way that we cannot undo. Its build ID is unknown. */
	bool opaque;
	bool lacks_kcov;			      /* an image that is known not to have it */
	char build_id[2 * IDENTIFY_MAX_ID_BYTES + 1]; /* in lowercase hexadecimal; empty if there is none */
	char banner[512]; /* of an image: the "Linux version" line that it prints first, or empty */
};

/* The file as a whole may be compressed. */
MUST_CHECK bool identify_file(const char *path, struct file_facts *facts, struct error *err);

#endif
