#include "report/object.h"

#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define CODE_FLAGS (SHF_ALLOC | SHF_EXECINSTR)

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static bool section_header(const struct object *object, size_t index, GElf_Shdr *header)
{
	return gelf_getshdr(elf_getscn(object->elf, index), header);
}

static const char *section_name(const struct object *object, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(object->elf, &names) ? NULL : elf_strptr(object->elf, names, header->sh_name);

	return name ? name : "";
}

static struct span section_bytes(const struct object *object, size_t index)
{
	const Elf_Data *data = elf_getdata(elf_getscn(object->elf, index), NULL);

	return data && data->d_buf ? (struct span){ data->d_buf, data->d_size } : (struct span){ "", 0 };
}

static void read_build_id(struct object *object)
{
	struct buf hex = { 0 };
	const void *bytes;
	ssize_t len = dwelf_elf_gnu_build_id(object->elf, &bytes);

	for (ssize_t i = 0; i < len; i++)
		buf_printf(&hex, "%02x", ((const uint8_t *)bytes)[i]);
	object->build_id = buf_take(&hex);
}

static void read_banner(struct object *object, struct place place)
{
	struct span bytes = section_bytes(object, place.section), line;

	if (object->banner || place.offset >= bytes.len)
		return;
	bytes = span_after(bytes, (struct span){ bytes.at, place.offset });
	if (span_take_line(&bytes, &line))
		object->banner = xstrndup(line.at, line.len);
}

/* kallsyms leaves out the assembler's labels and the linker's stubs. */
static bool is_in_kallsyms(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return *name && *name != '$' && type != STT_SECTION && type != STT_FILE && !strstr(name, ".L") &&
	       !strstr(name, "_$") && !text_starts_with(name, "__efistub_") && !text_ends_with(name, "_veneer");
}

static int compare_places(struct place a, struct place b)
{
	if (a.section != b.section)
		return a.section < b.section ? -1 : 1;
	return (a.offset > b.offset) - (a.offset < b.offset);
}

static int compare_symbols(const void *a, const void *b)
{
	return compare_places(((const struct symbol *)a)->place, ((const struct symbol *)b)->place);
}

static void measure_symbols(struct object *object)
{
	qsort(object->symbols, object->symbol_count, sizeof(*object->symbols), compare_symbols);
	for (size_t i = object->symbol_count - 1; i-- > 0;) {
		struct symbol *symbol = &object->symbols[i];
		const struct symbol *next = symbol + 1;

		if (next->place.section != symbol->place.section)
			continue;
		bool alias = next->place.offset == symbol->place.offset;

		symbol->size = alias ? next->size : next->place.offset - symbol->place.offset;
		symbol->ends_section = alias && next->ends_section;
	}
}

static void read_symbol_table(struct object *object, Elf_Scn *table, size_t names)
{
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Sym entry;
	GElf_Shdr section;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(object->elf, names, entry.st_name);

		if (!name || entry.st_shndx >= SHN_LORESERVE || !section_header(object, entry.st_shndx, &section))
			continue;
		struct place place = { entry.st_shndx,
				       entry.st_value - (object->header.e_type == ET_REL ? 0 : section.sh_addr) };

		if (strcmp(name, "linux_banner") == 0)
			read_banner(object, place);
		if ((section.sh_flags & CODE_FLAGS) == CODE_FLAGS && place.offset <= section.sh_size &&
		    is_in_kallsyms(&entry, name))
			PUSH(object->symbols, object->symbol_count,
			     ((struct symbol){ name, place, section.sh_size - place.offset, true }));
	}
}

static bool read_symbols(struct object *object, struct error *err)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			read_symbol_table(object, section, header.sh_link);
	if (object->symbol_count)
		measure_symbols(object);
	/* A module may hold nothing but data. */
	else if (object->header.e_type != ET_REL)
		return error_set(err, ERROR_INPUT, "%s has no symbols: it was stripped or cut short", object->path);
	return true;
}

static bool place_kernel_code(struct object *object, struct error *err)
{
	const struct symbol *start = object_next_symbol(object, span_of("_stext"), NULL);
	GElf_Shdr header;

	if (!start || !section_header(object, start->place.section, &header))
		return error_set(err, ERROR_INPUT, "%s is not a Linux kernel: it has no _stext", object->path);
	/* Where _stext is not the section's first byte, this start wraps around, and sums with it wrap back. */
	PUSH(object->code, object->code_count,
	     ((struct code_section){ start->place.section, -start->place.offset, header.sh_size }));
	return true;
}

static bool can_be_unloaded(const struct object *object)
{
	GElf_Shdr header;

	for (size_t i = 1; section_header(object, i, &header); i++)
		if (strcmp(section_name(object, &header), ".modinfo") == 0)
			return span_contains(section_bytes(object, i), " mod_unload ");
	return false;
}

/* The module loader puts the sections that stay one after the other, in the file's order. */
static void place_module_code(struct object *object)
{
	bool keeps_exit = can_be_unloaded(object), after_stubs = false;
	uint64_t next = 0;
	GElf_Shdr header;

	for (size_t i = 1; section_header(object, i, &header); i++) {
		const char *name = section_name(object, &header);

		if ((header.sh_flags & CODE_FLAGS) != CODE_FLAGS || text_starts_with(name, ".init") ||
		    (!keeps_exit && text_starts_with(name, ".exit")))
			continue;
		/* arm64 decides the size of these while it loads the module. */
		if (strcmp(name, ".plt") == 0 || strcmp(name, ".text.ftrace_trampoline") == 0) {
			after_stubs = true;
		} else if (after_stubs) {
			object->code_unplaced |= header.sh_size > 0;
		} else {
			next = roundup(next, MAX(header.sh_addralign, 1));
			PUSH(object->code, object->code_count, ((struct code_section){ i, next, header.sh_size }));
			next += header.sh_size;
		}
	}
}

static bool load(struct object *object, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_libelf);
	if (object->fd < 0 || fstat(object->fd, &object->opened_as))
		return error_errno(err, ERROR_INPUT, "%s", object->path);
	/* Unlike elf_begin(), this unpacks a compressed module. */
	object->elf = S_ISREG(object->opened_as.st_mode) ? dwelf_elf_begin(object->fd) : NULL;
	if (!object->elf || !gelf_getehdr(object->elf, &object->header))
		return error_set(err, ERROR_INPUT, "%s is not an ELF file%s", object->path,
				 text_ends_with(object->path, ".zst")
					 ? " that this elfutils can read: unpack it with unzstd"
					 : "");
	if (object->header.e_machine != EM_X86_64 && object->header.e_machine != EM_AARCH64)
		return error_set(err, ERROR_INPUT, "%s is for neither x86_64 nor arm64", object->path);
	read_build_id(object);
	if (!read_symbols(object, err))
		return false;
	if (object->header.e_type != ET_REL)
		return place_kernel_code(object, err);
	place_module_code(object);
	return true;
}

struct object *object_open(const char *path, struct error *err)
{
	struct object *object = xcalloc(1, sizeof(*object));

	object->path = xstrdup(path);
	object->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (load(object, err))
		return object;
	object_close(object);
	return NULL;
}

void object_close(struct object *object)
{
	if (!object)
		return;
	elf_end(object->elf);
	closep(&object->fd);
	free(object->path);
	free(object->build_id);
	free(object->banner);
	free(object->symbols);
	free(object->code);
	free(object);
}

bool object_overwritten(const struct object *object)
{
	struct stat now;

	return fstat(object->fd, &now) || now.st_size != object->opened_as.st_size ||
	       now.st_mtim.tv_sec != object->opened_as.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != object->opened_as.st_mtim.tv_nsec;
}

const struct symbol *object_next_symbol(const struct object *object, struct span name, const struct symbol *previous)
{
	for (size_t i = previous ? (size_t)(previous - object->symbols) + 1 : 0; i < object->symbol_count; i++) {
		const char *candidate = object->symbols[i].name;

		if (*candidate == *name.at && strncmp(candidate, name.at, name.len) == 0 && !candidate[name.len])
			return &object->symbols[i];
	}
	return NULL;
}

const struct symbol *object_symbol_at(const struct object *object, struct place place)
{
	size_t low = 0, high = object->symbol_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_places(object->symbols[middle].place, place) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && object->symbols[low - 1].place.section == place.section ? &object->symbols[low - 1] : NULL;
}

bool object_place(const struct object *object, uint64_t text_offset, struct place *place)
{
	for (size_t i = 0; i < object->code_count; i++) {
		if (text_offset - object->code[i].start < object->code[i].size) {
			*place = (struct place){ object->code[i].index, text_offset - object->code[i].start };
			return true;
		}
	}
	return false;
}
