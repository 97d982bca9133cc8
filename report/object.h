/* One ELF file of a kernel build, vmlinux or a module: its identity, its functions and where its code is loaded. */
#ifndef REPORT_OBJECT_H
#define REPORT_OBJECT_H

#include "base/error.h"
#include "report/match.h"

#include <gelf.h>
#include <sys/stat.h>

/* A place in the code, which means the same wherever the code was loaded. */
struct place {
	size_t section;
	uint64_t offset;
};

struct symbol {
	const char *name;
	struct place place;
	uint64_t size;	   /* as kallsyms gives it: up to the next symbol */
	bool ends_section; /* so the size is only the least that kallsyms may give */
};

/* A section that stays loaded, and how far it starts from _stext or from the module's base. */
struct code_section {
	size_t index;
	uint64_t start, size;
};

/* One thread uses an object at a time. */
struct object {
	char *path;
	int fd;
	struct stat opened_as;
	Elf *elf;
	GElf_Ehdr header;
	char *build_id; /* in hex, or "" */
	char *banner;	/* of vmlinux, or NULL */

	struct symbol *symbols; /* those in code, by place */
	size_t symbol_count;
	struct code_section *code;
	size_t code_count;
	bool code_unplaced; /* some code lies where only the running kernel knows */
};

MUST_CHECK struct object *object_open(const char *path, struct error *err);
void object_close(struct object *object);
static inline void object_closep(struct object **object)
{
	object_close(*object);
}

/* Whether the file was written to after it was opened. It is mapped, so the object must then not be used. */
bool object_overwritten(const struct object *object);
/* The next symbol of that name after `previous`, which is NULL at first. Static functions may share a name. */
const struct symbol *object_next_symbol(const struct object *object, struct span name, const struct symbol *previous);
/* The symbol that holds a place, or NULL. */
const struct symbol *object_symbol_at(const struct object *object, struct place place);
/* text_offset is the low half of a signal element. */
bool object_place(const struct object *object, uint64_t text_offset, struct place *place);

/* In kcov_sites.c. Appends `high | text_offset` for the return address of each call to KCOV, with PUSH. */
void object_add_kcov_sites(const struct object *object, uint64_t high, uint64_t **sites, size_t *count);

#endif
