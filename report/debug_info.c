#include "report/debug_info.h"

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* libdwfl lays a module's sections out from here. DWARF takes address 0 for the end of a list. */
#define MODULE_BASE 0x10000
#define MAX_DIE_DEPTH 256
#define NO_SCOPE SIZE_MAX

/* Addresses that belong to a unit or a scope. */
struct range {
	uint64_t low, high;
	size_t owner;
};

struct ranges {
	struct range *at;
	size_t count;
};

/* A function, or a copy of one that was inlined into its parent. */
struct scope {
	Dwarf_Die die;
	size_t parent;
};

struct debug_info {
	const struct object *object;
	const struct build_folders *folders;
	Dwfl *session;
	Dwarf *dwarf;

	/* libdw's own index needs .debug_aranges, which Clang does not write. */
	Dwarf_Die *units;
	size_t unit_count;
	struct ranges unit_ranges;

	/* Of the unit that was used last. dwarf_getscopes() would walk the unit again for every address. */
	Dwarf_Die *unit;
	struct scope *scopes;
	size_t scope_count;
	struct ranges scope_ranges;
	struct map paths; /* from the address of libdw's string to that of ours */
	struct arena strings;
};

static void add_ranges(struct ranges *ranges, Dwarf_Die *die, size_t owner)
{
	Dwarf_Addr base, low, high;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &low, &high)) > 0;)
		if (low < high)
			PUSH(ranges->at, ranges->count, ((struct range){ low, high, owner }));
}

/* A scope's number is higher than its parent's, so the inner of two ranges comes later. */
static int compare_ranges(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	if (left->low != right->low)
		return left->low < right->low ? -1 : 1;
	return (left->owner > right->owner) - (left->owner < right->owner);
}

static void sort_ranges(struct ranges *ranges)
{
	if (ranges->count)
		qsort(ranges->at, ranges->count, sizeof(*ranges->at), compare_ranges);
}

static const struct range *innermost_range(const struct ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->at[middle].low <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- > 0)
		if (address < ranges->at[low].high)
			return &ranges->at[low];
	return NULL;
}

static void add_scopes(struct debug_info *info, Dwarf_Die *outer, size_t parent, unsigned depth)
{
	Dwarf_Die die;

	if (depth > MAX_DIE_DEPTH || dwarf_child(outer, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
			size_t scope = info->scope_count;

			PUSH(info->scopes, info->scope_count,
			     ((struct scope){ die, tag == DW_TAG_subprogram ? NO_SCOPE : parent }));
			add_ranges(&info->scope_ranges, &die, scope);
			add_scopes(info, &die, scope, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace) {
			add_scopes(info, &die, parent, depth + 1);
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void leave_unit(struct debug_info *info)
{
	free(info->scopes);
	free(info->scope_ranges.at);
	map_free(&info->paths);
	arena_free(&info->strings);
	info->scopes = NULL;
	info->scope_count = 0;
	info->scope_ranges = (struct ranges){ 0 };
	info->paths = (struct map){ 0 };
}

static void enter_unit(struct debug_info *info, Dwarf_Die *unit)
{
	if (info->unit == unit)
		return;
	leave_unit(info);
	info->unit = unit;
	add_scopes(info, unit, NO_SCOPE, 0);
	sort_ranges(&info->scope_ranges);
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));

	return text ? text : "";
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

/* Joins a path to the folder that the compiler ran in, and takes out "." and "..". The caller frees the result. */
static char *full_path(Dwarf_Die *unit, const char *path)
{
	const char *folder = *path == '/' ? "" : text_attribute(unit, DW_AT_comp_dir);
	SCOPED(freep) char *joined = xasprintf("%s%s%s", folder, *folder ? "/" : "", path);
	struct buf clean = { 0 };
	char *rest;

	for (const char *part = strtok_r(joined, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		if (strcmp(part, "..") == 0) {
			const char *slash = strrchr(buf_str(&clean), '/');

			clean.len = slash ? (size_t)(slash - clean.data) : 0;
		} else if (strcmp(part, ".") != 0) {
			buf_printf(&clean, "%s%s", clean.len || *joined == '/' ? "/" : "", part);
		}
	}
	return buf_take(&clean);
}

static size_t prefix_len(const char *path, const char *folder)
{
	return folder && text_below(folder, path) ? strlen(folder) + 1 : 0;
}

static const char *path_in_tree(struct debug_info *info, const char *path)
{
	uint64_t *known = map_put(&info->paths, (uintptr_t)path);

	if (!*known) {
		SCOPED(freep) char *full = full_path(info->unit, path);
		/* Either folder may lie inside the other. */
		size_t skip = MAX(prefix_len(full, info->folders->source), prefix_len(full, info->folders->objects));

		*known = (uintptr_t)arena_strdup(&info->strings, full + skip);
	}
	return (const char *)(uintptr_t)*known; /* NOLINT(performance-no-int-to-ptr) */
}

static const char *calling_file(struct debug_info *info, Dwarf_Die *inlined)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(info->unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL);
}

size_t debug_info_locate(struct debug_info *info, struct place place, struct source_frame frames[DEBUG_MAX_FRAMES])
{
	GElf_Shdr section;

	/* This copy of the headers has the addresses that libdwfl gave to a module's sections. */
	if (!gelf_getshdr(elf_getscn(dwarf_getelf(info->dwarf), place.section), &section))
		return 0;
	uint64_t address = section.sh_addr + place.offset;
	const struct range *range = innermost_range(&info->unit_ranges, address);

	if (!range)
		return 0;
	enter_unit(info, &info->units[range->owner]);
	Dwarf_Line *row = dwarf_getsrc_die(info->unit, address);

	/* GCC may give no line to the call that opens the cold part of a function. What follows it has one. */
	if (!row)
		row = dwarf_getsrc_die(info->unit, address + 1);
	const char *file = dwarf_linesrc(row, NULL, NULL);
	int line = 0;

	if (!file || dwarf_lineno(row, &line))
		return 0;
	range = innermost_range(&info->scope_ranges, address);
	/* Assembly has lines but no functions. */
	if (!range) {
		const struct symbol *symbol = object_symbol_at(info->object, place);

		frames[0] = (struct source_frame){ symbol ? symbol->name : "", path_in_tree(info, file), line };
		return 1;
	}
	size_t count = 0;

	for (size_t scope = range->owner; scope != NO_SCOPE && file; scope = info->scopes[scope].parent) {
		Dwarf_Die *die = &info->scopes[scope].die;

		/* Of too many frames, the outermost must be kept. */
		count -= count == DEBUG_MAX_FRAMES;
		frames[count++] =
			(struct source_frame){ text_attribute(die, DW_AT_name), path_in_tree(info, file), line };
		file = calling_file(info, die);
		line = (int)number_attribute(die, DW_AT_call_line);
	}
	return count;
}

void debug_info_find_folders(struct debug_info *info, struct build_folders *folders)
{
	static const char landmark[] = "init/main.c";

	for (size_t i = 0; i < info->unit_count; i++) {
		const char *name = text_attribute(&info->units[i], DW_AT_name);

		if (!text_ends_with(name, landmark))
			continue;
		SCOPED(freep) char *top = xasprintf("%.*s.", (int)(strlen(name) - strlen(landmark)), name);

		folders->source = full_path(&info->units[i], top);
		folders->objects = full_path(&info->units[i], ".");
		return;
	}
}

/* libdwfl's own search for separate debug files may ask a server. */
static int no_separate_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
			    const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static bool load(struct debug_info *info, struct error *err)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = no_separate_file,
						  .section_address = dwfl_offline_section_address };
	const struct object *object = info->object;
	int fd = fcntl(object->fd, F_DUPFD_CLOEXEC, 0);
	Dwarf_Addr bias;
	Dwarf_Die unit;

	if (fd < 0)
		return error_errno(err, ERROR_LAB, "%s", object->path);
	/* Unpacking a gzip module has left the position at its end. */
	lseek(fd, 0, SEEK_SET);
	info->session = dwfl_begin(&callbacks);
	Dwfl_Module *module = info->session ? dwfl_report_elf(info->session, "", object->path, fd,
							      object->header.e_type == ET_REL ? MODULE_BASE : 0, true)
					    : NULL;

	if (!module) {
		close(fd);
		return error_set(err, ERROR_INPUT, "%s: %s", object->path, dwfl_errmsg(-1));
	}
	dwfl_report_end(info->session, NULL, NULL);
	info->dwarf = dwfl_module_getdwarf(module, &bias);
	if (!info->dwarf)
		return error_set(err, ERROR_INPUT, "%s: %s: build with CONFIG_DEBUG_INFO, and do not strip it",
				 object->path, dwfl_errmsg(-1));
	for (Dwarf_CU *next = NULL; dwarf_get_units(info->dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;) {
		add_ranges(&info->unit_ranges, &unit, info->unit_count);
		PUSH(info->units, info->unit_count, unit);
	}
	sort_ranges(&info->unit_ranges);
	return true;
}

struct debug_info *debug_info_open(const struct object *object, const struct build_folders *folders, struct error *err)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));

	info->object = object;
	info->folders = folders;
	if (load(info, err))
		return info;
	debug_info_close(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	leave_unit(info);
	free(info->units);
	free(info->unit_ranges.at);
	dwfl_end(info->session);
	free(info);
}
