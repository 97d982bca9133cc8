/* C types from the BTF of a module or vmlinux. One thread uses it at a time. */
#ifndef SYS_BTF_H
#define SYS_BTF_H

#include "base/arena.h"
#include "base/map.h"
#include "sys/ctype.h"

/* A zeroed struct has no types. Types last until it closes. */
struct btf_file {
	struct btf *btf, *base;
	struct arena arena;
	struct map types;
};

/* A module's BTF may build on that of its vmlinux, which is base_path or NULL. A file without BTF has no types. */
void btf_file_open(struct btf_file *file, const char *path, const char *base_path);
void btf_file_close(struct btf_file *file);

typedef void btf_visitor(void *ctx, const struct ctype *type);

/* Visits what the function's parameters point to. The name may have a compiler's suffix, such as .isra.0. */
void btf_file_visit_parameters(struct btf_file *file, const char *function, btf_visitor *visit, void *ctx);
/* Visits the file's own structs of that size. */
void btf_file_visit_sized(struct btf_file *file, uint64_t size, btf_visitor *visit, void *ctx);

#endif
