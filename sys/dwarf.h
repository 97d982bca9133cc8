/* C types from the DWARF of an object file, a module or vmlinux. One thread uses it at a time. */
#ifndef SYS_DWARF_H
#define SYS_DWARF_H

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "sys/ctype.h"

#include <elfutils/libdwfl.h>

/* A zeroed struct is closed. Types last until it closes. */
struct debug_file {
	Dwfl *session;
	Dwfl_Module *module;
	Dwarf *dwarf; /* NULL where the file has none */
	Dwarf_Addr bias;
	struct arena arena;
	struct map types;
};

MUST_CHECK bool debug_file_open(struct debug_file *file, const char *path, struct error *err);
void debug_file_close(struct debug_file *file);

/* die is a type. */
NEVER_NULL const struct ctype *debug_file_type(struct debug_file *file, Dwarf_Die *die);
/* Sets *type to the type of a variable, a member, a pointer's target and the like. False for void. */
bool debug_type_of(Dwarf_Die *die, Dwarf_Die *type);

#endif
