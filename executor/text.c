#include "executor/text.h"

#include "executor/os.h"
#include "executor/runtime/sandbox.h"
#include "executor/wire.h"

#include <stdio.h>
#include <string.h>

#define MAX_KERNEL_BYTES (256U << 20)
#define MAX_TEXT_BYTES (1U << 30)

/* Both come early, which matters: the whole list takes seconds to read. */
const char *text_find_symbols(uint64_t *start, uint64_t *getppid)
{
	char line[640];

	/* At 2, even root sees no addresses. */
	if (os_read_text("/proc/sys/kernel/kptr_restrict", line, sizeof(line)) && line[0] == '2')
		sandbox_write_file("/proc/sys/kernel/kptr_restrict", "1");

	FILE *file = fopen("/proc/kallsyms", "re");
	*start = *getppid = 0;
	while (file && !(*start && *getppid) && fgets(line, sizeof(line), file)) {
		if (strstr(line, " _stext\n"))
			*start = strtoull(line, NULL, 16);
		else if (strstr(line, " __x64_sys_getppid\n") || strstr(line, " __arm64_sys_getppid\n"))
			*getppid = strtoull(line, NULL, 16);
	}
	if (file)
		fclose(file);
	return *start && *getppid ? NULL : "/proc/kallsyms gives no addresses: build the kernel with CONFIG_KALLSYMS";
}

static uint32_t kernel_code_bytes(void)
{
	FILE *file = fopen("/proc/iomem", "re");
	uint64_t size = 0;
	char line[256];

	while (file && !size && fgets(line, sizeof(line), file)) {
		char *dash;
		uint64_t first = strtoull(line, &dash, 16);

		if (strstr(line, ": Kernel code") && *dash == '-')
			size = strtoull(dash + 1, NULL, 16) - first;
	}
	if (file)
		fclose(file);
	return size && size < MAX_KERNEL_BYTES ? size + 1 : MAX_KERNEL_BYTES;
}

/* The first place is the kernel's, and stays empty where its code gives no signal. */
void text_add_region(struct text *text, const char *name, uint64_t first_pc, uint32_t size)
{
	text->nregions = MAX(text->nregions, 1);
	if (text->nregions < TEXT_MAX_REGIONS)
		text->regions[text->nregions++] =
			(struct text_region){ .first_pc = first_pc, .size = size, .hash = wire_module_hash(name) };
}

/* A line is "name size users dependents state address". */
void text_add_kernel(struct text *text, uint64_t start, uint64_t kaslr_offset)
{
	FILE *file = fopen("/proc/modules", "re");
	char line[4096];

	text->regions[0] = (struct text_region){ .first_pc = start - kaslr_offset, .size = kernel_code_bytes() };
	text->nregions = MAX(text->nregions, 1);
	while (file && fgets(line, sizeof(line), file)) {
		char *blank = strchr(line, ' ');
		const char *address = strstr(line, " 0x");

		if (!blank || !address)
			continue;
		*blank = '\0';
		text_add_region(text, line, strtoull(address + 1, NULL, 16) - kaslr_offset,
				strtoul(blank + 1, NULL, 10));
	}
	if (file)
		fclose(file);
}

static int compare_hashes(const void *a, const void *b)
{
	const struct text_region *left = a, *right = b;

	return (left->hash > right->hash) - (left->hash < right->hash);
}

bool text_lay_out(struct text *text)
{
	qsort(text->regions, text->nregions, sizeof(text->regions[0]), compare_hashes);
	for (unsigned i = 0; i < text->nregions; i++) {
		struct text_region *region = &text->regions[i];

		/* A module's size counts its data, which newer kernels keep elsewhere. */
		for (unsigned j = 0; j < text->nregions; j++)
			if (j != i && text->regions[j].first_pc - region->first_pc < region->size)
				region->size = text->regions[j].first_pc - region->first_pc;
		region->size = MIN(region->size, MAX_TEXT_BYTES - text->size) & ~3U;
		region->position = text->size;
		text->size += region->size;
	}
	text->known_bytes = text->size / 32 + 1;
	text->known = os_map_shared(text->known_bytes);
	return text->known;
}

uint32_t text_position_of_pc(const struct text *text, uint64_t pc)
{
	for (unsigned i = 0; i < text->nregions; i++)
		if (pc - text->regions[i].first_pc < text->regions[i].size)
			return text->regions[i].position + (pc - text->regions[i].first_pc);
	return TEXT_NOWHERE;
}

uint32_t text_position_of_element(const struct text *text, uint64_t element)
{
	for (unsigned i = 0; i < text->nregions; i++)
		if (text->regions[i].hash == element >> 32 && (uint32_t)element < text->regions[i].size)
			return text->regions[i].position + (uint32_t)element;
	return TEXT_NOWHERE;
}

static const struct text_region *region_of(const struct text *text, uint32_t position)
{
	const struct text_region *region = text->regions;

	while (position - region->position >= region->size)
		region++;
	return region;
}

uint64_t text_element(const struct text *text, uint32_t position)
{
	const struct text_region *region = region_of(text, position);

	return (uint64_t)region->hash << 32 | (position - region->position);
}

uint64_t text_pc(const struct text *text, uint32_t position)
{
	const struct text_region *region = region_of(text, position);

	return region->first_pc + (position - region->position);
}
