#include "daemon/describe/object.h"

#include "base/log.h"
#include "base/text.h"
#include "board-agents/image.h"
#include "board-agents/tree.h"
#include "executor/wire.h"

#include <dwarf.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_SCOPES 32

struct module_search {
	uint32_t module;
	char *path;
};

static void consider_module(struct module_search *search, const char *path)
{
	SCOPED(freep) char *name = image_module_name(path);

	if (!search->path && strstr(basename(path), ".ko") && wire_module_hash(name) == search->module)
		search->path = xstrdup(path);
}

static bool consider_entry(void *search, const struct tree_entry *entry, struct error *err)
{
	if (S_ISREG(entry->mode))
		consider_module(search, entry->path);
	return true;
}

static char *find_file(const struct kernel_config *kernel, uint32_t module)
{
	struct module_search search = { .module = module };
	struct error err;

	if (!module)
		return kernel->vmlinux ? xstrdup(kernel->vmlinux) : NULL;
	for (const char *const *path = kernel->modules; path && *path; path++)
		consider_module(&search, *path);
	const char *tree = kernel->debug_tree ? kernel->debug_tree : kernel->module_tree;

	if (!search.path && tree && !tree_walk(tree, consider_entry, &search, &err))
		log_warn("%s", err.text);
	return search.path;
}

static Dwarf_Addr find_symbol(Dwfl_Module *module, const char *wanted)
{
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

		if (name && strcmp(name, wanted) == 0)
			return address;
	}
	return 0;
}

/* libdwfl has given a module's sections addresses by now. */
static Dwarf_Addr find_section(Dwfl_Module *module, const char *wanted)
{
	GElf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Shdr header;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (name && strcmp(name, wanted) == 0)
			return header.sh_addr + bias;
	}
	return 0;
}

struct debug_object *debug_object_open(const struct kernel_config *kernel, uint32_t module)
{
	SCOPED(freep) char *path = find_file(kernel, module);
	struct debug_object object = { .module = module };
	struct error err;

	if (!path)
		return NULL;
	if (!debug_file_open(&object.file, path, &err)) {
		log_warn("%s", err.text);
		return NULL;
	}
	object.text = module ? find_section(object.file.module, ".text") : find_symbol(object.file.module, "_stext");
	btf_file_open(&object.btf, path, module ? kernel->vmlinux : NULL);
	return xmemdup(&object, sizeof(object));
}

void debug_object_close(struct debug_object *object)
{
	btf_file_close(&object->btf);
	debug_file_close(&object->file);
	free(object);
}

/* Signal is the address after a call. */
static Dwarf_Addr address_of(const struct debug_object *object, uint32_t offset)
{
	return object->text + offset - 1;
}

static Dwarf_Die *unit_at(struct debug_object *object, uint32_t offset)
{
	Dwarf_Addr bias;

	return object->file.dwarf ? dwfl_module_addrdie(object->file.module, address_of(object, offset), &bias) : NULL;
}

char *debug_object_folder_at(struct debug_object *object, uint32_t offset)
{
	Dwarf_Die *unit = unit_at(object, offset);
	const char *path = unit ? dwarf_diename(unit) : NULL, *slash = path ? strrchr(path, '/') : NULL;

	return slash ? xstrndup(path, slash - path) : xstrdup("");
}

const char *debug_object_function_at(struct debug_object *object, uint32_t offset)
{
	return dwfl_module_addrname(object->file.module, address_of(object, offset));
}

static void add(struct candidates *candidates, const struct ctype *type, unsigned score, const char *source)
{
	if (!ctype_is_group(type) || type->size != candidates->size)
		return;
	for (size_t i = 0; i < candidates->count; i++) {
		struct candidate *known = &candidates->items[i];

		if (known->type == type || (type->name[0] && strcmp(known->type->name, type->name) == 0)) {
			known->score = MAX(known->score, score);
			return;
		}
	}
	PUSH(candidates->items, candidates->count, ((struct candidate){ type, score, source }));
}

/* Drivers often copy every argument into one union of them all. */
static void offer(struct candidates *candidates, const struct ctype *type, unsigned score, const char *source)
{
	bool holds_one = false;

	for (size_t i = 0; type->kind == CTYPE_UNION && i < type->nmembers; i++) {
		add(candidates, type->members[i].type, SCORE_IN_UNION, source);
		holds_one |= type->members[i].type->size == candidates->size;
	}
	add(candidates, type, holds_one ? SCORE_DECLARED : score, source);
}

static void offer_die(struct debug_object *object, Dwarf_Die *type, unsigned score, struct candidates *candidates)
{
	Dwarf_Die bare, target;

	if (dwarf_peel_type(type, &bare) == 0 && dwarf_tag(&bare) == DW_TAG_pointer_type &&
	    debug_type_of(&bare, &target))
		type = &target;
	if (dwarf_peel_type(type, &bare) == 0 &&
	    (dwarf_tag(&bare) == DW_TAG_union_type || dwarf_bytesize(&bare) == (int)candidates->size))
		offer(candidates, debug_file_type(&object->file, type), score, "DWARF");
}

static void offer_variables(struct debug_object *object, Dwarf_Die *scope, unsigned score,
			    struct candidates *candidates)
{
	Dwarf_Die child, type;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
		if ((dwarf_tag(&child) == DW_TAG_variable || dwarf_tag(&child) == DW_TAG_formal_parameter) &&
		    debug_type_of(&child, &type))
			offer_die(object, &type, score, candidates);
}

/* Whether it comes from the kernel's shared headers. What programs pass is declared in uapi/, or by the driver. */
static bool is_internal(Dwarf_Die *die)
{
	const char *path = dwarf_decl_file(die);

	return !path || (strstr(path, "include/") && !strstr(path, "uapi/") &&
			 (strstr(path, "/linux/") || strstr(path, "/asm")));
}

/* What a source file declares, programs cannot pass; and uapi/ has too much of every size. */
static bool is_in_drivers_header(Dwarf_Die *die)
{
	return !is_internal(die) && text_ends_with(dwarf_decl_file(die), ".h") &&
	       !strstr(dwarf_decl_file(die), "uapi/");
}

static void offer_scopes(struct debug_object *object, Dwarf_Die *parent, Dwarf_Addr pc, unsigned depth,
			 struct candidates *candidates)
{
	Dwarf_Attribute attribute;
	Dwarf_Die child, origin;

	for (int end = dwarf_child(parent, &child); !end && depth < MAX_SCOPES; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if (!depth && tag == DW_TAG_structure_type && dwarf_bytesize(&child) == (int)candidates->size &&
		    is_in_drivers_header(&child))
			offer_die(object, &child, SCORE_DECLARED, candidates);
		if ((tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&child, pc) <= 0 || (tag == DW_TAG_inlined_subroutine && is_internal(&child)))
			continue;
		offer_variables(object, &child, SCORE_VARIABLE + depth, candidates);
		if (dwarf_formref_die(dwarf_attr(&child, DW_AT_abstract_origin, &attribute), &origin))
			offer_variables(object, &origin, SCORE_VARIABLE + depth, candidates);
		offer_scopes(object, &child, pc, depth + 1, candidates);
	}
}

static void offer_parameter(void *candidates, const struct ctype *type)
{
	offer(candidates, type, SCORE_VARIABLE, "BTF");
}

static void offer_declared(void *candidates, const struct ctype *type)
{
	add(candidates, type, SCORE_DECLARED, "BTF");
}

/* BTF has no local variables, only the parameters of functions. */
void debug_object_offer_types(struct debug_object *object, uint32_t offset, struct candidates *candidates)
{
	const char *function = debug_object_function_at(object, offset);
	Dwarf_Die *unit = unit_at(object, offset);

	if (unit)
		offer_scopes(object, unit, address_of(object, offset) - object->file.bias, 0, candidates);
	if (function)
		btf_file_visit_parameters(&object->btf, function, offer_parameter, candidates);
	if (object->module && !unit)
		btf_file_visit_sized(&object->btf, candidates->size, offer_declared, candidates);
}
