/* Finds the calls that the compiler added for KCOV, one in each basic block. */
#include "report/object.h"

#include <endian.h>
#include <string.h>

#define KCOV_HOOK "__sanitizer_cov_trace_pc"

#define X86_CALL 0xe8
#define X86_CALL_BYTES 5
#define ARM64_BL 0x94000000U
#define ARM64_BL_MASK 0xfc000000U
/* On both architectures a call ends this far after the place that its relocation names. */
#define RELOCATED_BYTES 4

struct sites {
	uint64_t high, *at;
	size_t count;
};

static void add_site(struct sites *sites, const struct code_section *code, uint64_t return_offset)
{
	if (code->start + return_offset <= UINT32_MAX)
		PUSH(sites->at, sites->count, sites->high | (code->start + return_offset));
}

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return le32toh(word);
}

/* It needs no disassembler: other bytes spell a call to one given address about once in 2^40. */
static void scan_x86(struct sites *sites, const struct code_section *code, const Elf_Data *data, uint64_t hook)
{
	const uint8_t *bytes = data->d_buf;

	for (uint64_t at = 0; at + X86_CALL_BYTES <= data->d_size; at++)
		if (bytes[at] == X86_CALL && at + X86_CALL_BYTES + (int32_t)word_at(bytes + at + 1) == hook)
			add_site(sites, code, at + X86_CALL_BYTES);
}

static void scan_arm64(struct sites *sites, const struct code_section *code, const Elf_Data *data, uint64_t hook)
{
	for (uint64_t at = 0; at + 4 <= data->d_size; at += 4) {
		uint32_t word = word_at((const uint8_t *)data->d_buf + at);
		/* The low 26 bits are a signed count of instructions. */
		int64_t distance = (int32_t)(word << 6) / 16;

		if ((word & ARM64_BL_MASK) == ARM64_BL && at + distance == hook)
			add_site(sites, code, at + 4);
	}
}

static void scan_kernel(const struct object *object, struct sites *sites)
{
	const struct symbol *hook = object_next_symbol(object, span_of(KCOV_HOOK), NULL);
	const struct code_section *code = &object->code[0];
	const Elf_Data *data = elf_getdata(elf_getscn(object->elf, code->index), NULL);

	if (hook && hook->place.section == code->index && data && data->d_buf)
		(object->header.e_machine == EM_X86_64 ? scan_x86 : scan_arm64)(sites, code, data, hook->place.offset);
}

/* A jump to the hook is no site: KCOV then records the return address of the function that jumped. */
static bool is_call(const struct object *object, const GElf_Rela *relocation, const Elf_Data *code)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info), at = relocation->r_offset;

	if (object->header.e_machine == EM_AARCH64)
		return type == R_AARCH64_CALL26;
	return (type == R_X86_64_PLT32 || type == R_X86_64_PC32) && at && at < code->d_size &&
	       ((const uint8_t *)code->d_buf)[at - 1] == X86_CALL;
}

static void scan_relocations(const struct object *object, struct sites *sites, const struct code_section *code,
			     Elf_Scn *section, size_t symbol_table)
{
	Elf_Scn *table = elf_getscn(object->elf, symbol_table);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	const Elf_Data *bytes = elf_getdata(elf_getscn(object->elf, code->index), NULL);
	GElf_Shdr table_header;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!relocations || !symbols || !bytes || !bytes->d_buf || !gelf_getshdr(table, &table_header))
		return;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		if (!is_call(object, &relocation, bytes) ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		const char *name = elf_strptr(object->elf, table_header.sh_link, symbol.st_name);

		if (name && strcmp(name, KCOV_HOOK) == 0)
			add_site(sites, code, relocation.r_offset + RELOCATED_BYTES);
	}
}

static void scan_module(const struct object *object, struct sites *sites)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		for (size_t i = 0; i < object->code_count; i++)
			if (object->code[i].index == header.sh_info)
				scan_relocations(object, sites, &object->code[i], section, header.sh_link);
	}
}

void object_add_kcov_sites(const struct object *object, uint64_t high, uint64_t **sites, size_t *count)
{
	struct sites found = { high, *sites, *count };

	(object->header.e_type == ET_REL ? scan_module : scan_kernel)(object, &found);
	*sites = found.at;
	*count = found.count;
}
