/* What a user-space ELF file is and needs, from its bytes. Any thread may call these. */
#ifndef BOARD_AGENTS_HARNESS_BINARY_H
#define BOARD_AGENTS_HARNESS_BINARY_H

#include "base/arch.h"
#include "base/buf.h"
#include "report/report.h"

/* A zeroed struct is empty. */
struct binary {
	enum arch arch;
	char *loader;		  /* the path of its interpreter, or NULL */
	struct strings libraries; /* that it names itself */
	char *search_path;	  /* its RUNPATH or RPATH, or NULL */
};

bool binary_is_elf(const struct buf *file);
/* Free it whether or not this works. */
MUST_CHECK bool binary_read(struct binary *binary, const struct buf *file, struct error *err);
void binary_free(struct binary *binary);
/* The function at an offset in the file, which the caller frees, or NULL. *within is the offset from its start. */
char *binary_function_at(const struct buf *file, uint64_t offset, uint64_t *within);
/* The program that a script's first line names, without its folder, or NULL. The caller frees it. */
char *binary_interpreter_of(const struct buf *file);

#endif
