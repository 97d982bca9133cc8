#include "sys/dwarf.h"

#include <dwarf.h>

static const struct ctype opaque = { .name = "" };

/* The default would look for separate files, and ask the servers that DEBUGINFOD_URLS names. */
static int find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *path,
			     const char *link, GElf_Word crc, char **found)
{
	return -1;
}

bool debug_file_open(struct debug_file *file, const char *path, struct error *err)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debuginfo,
						  .section_address = dwfl_offline_section_address };

	*file = (struct debug_file){ .session = dwfl_begin(&callbacks) };
	file->module = file->session ? dwfl_report_offline(file->session, "", path, -1) : NULL;
	if (!file->module || dwfl_report_end(file->session, NULL, NULL) != 0) {
		error_format(err, ERROR_INPUT, "%s: %s", path, dwfl_errmsg(-1));
		debug_file_close(file);
		return false;
	}
	file->dwarf = dwfl_module_getdwarf(file->module, &file->bias);
	return true;
}

void debug_file_close(struct debug_file *file)
{
	dwfl_end(file->session);
	arena_free(&file->arena);
	map_free(&file->types);
	*file = (struct debug_file){ 0 };
}

bool debug_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) != NULL;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name, uint64_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : fallback;
}

static const char *name_of(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return name ? name : "";
}

struct depth {
	unsigned types, pointers;
};

static const struct ctype *convert(struct debug_file *file, Dwarf_Die *die, struct depth depth);

static const struct ctype *convert_inner(struct debug_file *file, Dwarf_Die *die, struct depth depth)
{
	Dwarf_Die type;

	depth.types++;
	return debug_type_of(die, &type) ? convert(file, &type, depth) : &opaque;
}

/* Before version 5, GCC counts a bitfield's place from the most significant bit of its unit. */
static uint64_t bit_offset_of(Dwarf_Die *die, const struct cmember *member)
{
	uint64_t bits = 8 * number_of(die, DW_AT_data_member_location, 0);
	Dwarf_Attribute attribute;
	Dwarf_Sword from_top;

	if (!dwarf_attr(die, DW_AT_bit_offset, &attribute))
		return number_of(die, DW_AT_data_bit_offset, bits);
	if (dwarf_whatform(&attribute) != DW_FORM_sdata || dwarf_formsdata(&attribute, &from_top) != 0)
		from_top = (Dwarf_Sword)number_of(die, DW_AT_bit_offset, 0);
	return bits + 8 * number_of(die, DW_AT_byte_size, member->type->size) - from_top - member->bit_len;
}

static void read_members(struct debug_file *file, Dwarf_Die *die, struct depth depth, struct ctype *type)
{
	SCOPED(freep) struct cmember *members = NULL;
	Dwarf_Die child;

	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) != DW_TAG_member)
			continue;
		struct cmember member = { name_of(&child), convert_inner(file, &child, depth),
					  .bit_len = number_of(&child, DW_AT_bit_size, 0) };

		member.bit_offset = bit_offset_of(&child, &member);
		PUSH(members, type->nmembers, member);
	}
	type->members = arena_memdup(&file->arena, members, type->nmembers * sizeof(*members));
}

static void read_values(struct debug_file *file, Dwarf_Die *die, struct ctype *type)
{
	SCOPED(freep) uint64_t *values = NULL;
	Dwarf_Die child;

	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child))
		PUSH(values, type->nvalues, number_of(&child, DW_AT_const_value, 0));
	type->values = arena_memdup(&file->arena, values, type->nvalues * sizeof(*values));
}

/* Its dimensions become one. */
static void read_array(struct debug_file *file, Dwarf_Die *die, struct depth depth, struct ctype *type)
{
	Dwarf_Die child;

	type->target = convert_inner(file, die, depth);
	type->count = 1;
	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child))
		type->count *= number_of(&child, DW_AT_count, number_of(&child, DW_AT_upper_bound, UINT64_MAX) + 1);
	type->size = type->count * type->target->size;
}

static void fill(struct debug_file *file, Dwarf_Die *die, struct depth depth, struct ctype *type)
{
	int tag = dwarf_tag(die);

	type->size = number_of(die, DW_AT_byte_size, 0);
	if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
		type->kind = CTYPE_INT;
		read_values(file, die, type);
	} else if (tag == DW_TAG_pointer_type) {
		type->kind = CTYPE_POINTER;
		type->size = sizeof(uint64_t);
		type->target = depth.pointers++ < CTYPE_MAX_POINTERS ? convert_inner(file, die, depth) : &opaque;
	} else if (tag == DW_TAG_array_type) {
		type->kind = CTYPE_ARRAY;
		read_array(file, die, depth, type);
	} else if ((tag == DW_TAG_structure_type || tag == DW_TAG_union_type) &&
		   !dwarf_hasattr(die, DW_AT_declaration)) {
		type->kind = tag == DW_TAG_union_type ? CTYPE_UNION : CTYPE_STRUCT;
		read_members(file, die, depth, type);
	}
}

static const struct ctype *convert(struct debug_file *file, Dwarf_Die *die, struct depth depth)
{
	uint64_t key = (uintptr_t)die->addr * (CTYPE_MAX_POINTERS + 1) + depth.pointers;
	const uint64_t *known = map_find(&file->types, key);
	Dwarf_Die bare;

	if (known)
		return (const struct ctype *)(uintptr_t)*known;
	if (depth.types >= CTYPE_MAX_DEPTH || dwarf_peel_type(die, &bare) != 0)
		return &opaque;
	struct ctype *type = arena_array(&file->arena, 1, sizeof(*type));

	type->name = name_of(dwarf_diename(&bare) ? &bare : die);
	fill(file, &bare, depth, type);
	*map_put(&file->types, key) = (uintptr_t)type;
	return type;
}

const struct ctype *debug_file_type(struct debug_file *file, Dwarf_Die *die)
{
	return convert(file, die, (struct depth){ 0 });
}
