#include "board-agents/harness/binary.h"

#include <gelf.h>
#include <limits.h>
#include <string.h>

#define MAX_FIRST_LINE_BYTES 255
#define MAX_LIBRARIES 1000

bool binary_is_elf(const struct buf *file)
{
	return file->len >= SELFMAG && memcmp(file->data, ELFMAG, SELFMAG) == 0;
}

static void elf_endp(Elf **elf)
{
	elf_end(*elf);
}

static Elf *open_elf(const struct buf *file)
{
	elf_version(EV_CURRENT);
	return binary_is_elf(file) ? elf_memory(file->data, file->len) : NULL;
}

/* NULL unless it lies in the file. */
static char *text_at(const struct buf *file, uint64_t offset)
{
	return offset < file->len ? xstrndup(file->data + offset, MIN(file->len - offset, PATH_MAX)) : NULL;
}

/* Between an address and an offset in the file, by the loaded segments. 0 if there is none. */
static uint64_t translate(Elf *elf, uint64_t value, bool to_offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t within = value - (to_offset ? segment.p_vaddr : segment.p_offset);

		if (segment.p_type == PT_LOAD && within < segment.p_filesz)
			return (to_offset ? segment.p_offset : segment.p_vaddr) + within;
	}
	return 0;
}

/* Through the segments, since a stripped file need not have sections. */
static bool read_dynamic(struct binary *binary, const struct buf *file, Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_DYN);
	uint64_t names = 0;
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		names = entry.d_tag == DT_STRTAB ? entry.d_un.d_ptr : names;
	names = names ? translate(elf, names, true) : 0;
	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		bool is_path = (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) && !binary->search_path;

		if (entry.d_tag != DT_NEEDED && !is_path)
			continue;
		if (binary->libraries.count > MAX_LIBRARIES)
			break;
		char *text = names ? text_at(file, names + entry.d_un.d_val) : NULL;

		if (!text)
			return false;
		if (is_path)
			binary->search_path = text;
		else
			PUSH(binary->libraries.at, binary->libraries.count, text);
	}
	return data != NULL;
}

bool binary_read(struct binary *binary, const struct buf *file, struct error *err)
{
	SCOPED(elf_endp) Elf *elf = open_elf(file);
	bool sound = true, loads = false, dynamic = false;
	GElf_Ehdr header;
	GElf_Phdr segment;

	*binary = (struct binary){ 0 };
	if (!elf || !gelf_getehdr(elf, &header))
		return error_set(err, ERROR_INPUT, "it is not an ELF file");
	if ((header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64) || gelf_getclass(elf) != ELFCLASS64)
		return error_set(err, ERROR_INPUT, "it is for neither x86_64 nor arm64");
	binary->arch = header.e_machine == EM_X86_64 ? ARCH_X86_64 : ARCH_ARM64;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		loads |= segment.p_type == PT_LOAD;
		sound &= segment.p_offset <= file->len && segment.p_filesz <= file->len - segment.p_offset;
		if (segment.p_type == PT_INTERP && !binary->loader)
			binary->loader = text_at(file, segment.p_offset);
		if (segment.p_type == PT_DYNAMIC && sound)
			sound = !dynamic && read_dynamic(binary, file, elf, &segment);
		dynamic |= segment.p_type == PT_DYNAMIC;
	}
	if (binary->libraries.count > MAX_LIBRARIES)
		return error_set(err, ERROR_INPUT, "it needs more than the limit of %d libraries", MAX_LIBRARIES);
	if (!loads)
		return error_set(err, ERROR_INPUT, "it is not a linked program or library");
	return sound || error_set(err, ERROR_INPUT, "it is damaged or cut short");
}

void binary_free(struct binary *binary)
{
	free(binary->loader);
	free(binary->search_path);
	strings_free(&binary->libraries);
	*binary = (struct binary){ 0 };
}

char *binary_function_at(const struct buf *file, uint64_t offset, uint64_t *within)
{
	SCOPED(elf_endp) Elf *elf = open_elf(file);
	uint64_t address = elf && offset ? translate(elf, offset, false) : 0;
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; address && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *symbols = elf_getdata(section, NULL);

		for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
			*within = address - symbol.st_value;
			if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || *within >= symbol.st_size)
				continue;
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			/* The compiler's suffixes, as in "parse.part.0", change from build to build. */
			return name ? xstrndup(name, strcspn(name, ".")) : NULL;
		}
	}
	return NULL;
}

char *binary_interpreter_of(const struct buf *file)
{
	if (file->len < 2 || memcmp(file->data, "#!", 2) != 0)
		return NULL;
	SCOPED(freep) char *line = xstrndup(file->data + 2, MIN(file->len - 2, MAX_FIRST_LINE_BYTES));
	char *rest = line;

	line[strcspn(line, "\n")] = '\0';
	const char *program = strtok_r(rest, " \t", &rest);

	return xstrdup(program ? basename(program) : "");
}
