/* What vmlinux or a module tells about the code that a command ran. One thread uses an object at a time. */
#ifndef DAEMON_DESCRIBE_OBJECT_H
#define DAEMON_DESCRIBE_OBJECT_H

#include "daemon/config.h"
#include "sys/btf.h"
#include "sys/dwarf.h"

struct debug_object {
	uint32_t module; /* the high half of its signal */
	struct debug_file file;
	struct btf_file btf;
	Dwarf_Addr text;
};

#define SCORE_DECLARED 1
#define SCORE_IN_UNION 2
/* And more for each scope between the function and the variable. */
#define SCORE_VARIABLE 4

/* The structs and unions of one size that code could mean. The nearer to the code, the higher the score. */
struct candidates {
	uint64_t size;
	struct candidate {
		const struct ctype *type;
		unsigned score;
		const char *source; /* "DWARF" or "BTF" */
	} * items;
	size_t count;
};

/* NULL where lab.conf names no readable file for that part of the kernel. */
struct debug_object *debug_object_open(const struct kernel_config *kernel, uint32_t module);
void debug_object_close(struct debug_object *object);

/* The source file's folder, which the caller frees; "" where that is not known. */
char *debug_object_folder_at(struct debug_object *object, uint32_t offset);
/* The symbol, or NULL. */
const char *debug_object_function_at(struct debug_object *object, uint32_t offset);
/* Adds the types of the variables in scope there, and with less weight those that the driver declares. */
void debug_object_offer_types(struct debug_object *object, uint32_t offset, struct candidates *candidates);

#endif
