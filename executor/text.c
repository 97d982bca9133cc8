#include "executor/text.h"

#include "executor/kcov.h"
#include "executor/os.h"
#include "executor/runtime/sandbox.h"
#include "executor/wire.h"

#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#define MAX_KERNEL_BYTES (256U << 20)
#define MAX_TEXT_BYTES (1U << 30)
/* Both architectures move the kernel by a multiple of this. */
#define KASLR_STEP 0x10000
#define PROBE_PCS 256

/* Finds _stext and the entry of getppid(). They come early, which matters: the whole list takes seconds to read. */
static bool find_symbols(uint64_t *start, uint64_t *probe)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char line[640];

	*start = *probe = 0;
	while (file && !(*start && *probe) && fgets(line, sizeof(line), file)) {
		if (strstr(line, " _stext\n"))
			*start = strtoull(line, NULL, 16);
		else if (strstr(line, " __x64_sys_getppid\n") || strstr(line, " __arm64_sys_getppid\n"))
			*probe = strtoull(line, NULL, 16);
	}
	if (file)
		fclose(file);
	return *start && *probe;
}

static size_t trace_call(const struct kcov *kcov, long number, uint64_t *pcs)
{
	kcov_reset(kcov);
	raw(number);
	size_t count = kcov_count(kcov);

	count = MIN(count, PROBE_PCS);
	memcpy(pcs, kcov->area + 1, count * sizeof(*pcs));
	return count;
}

/*
 * KCOV subtracts the KASLR offset from every PC, and nothing else tells what it is. Of the PCs that
 * getppid() reaches and gettid() does not, one lies just past the entry that kallsyms gave.
 */
static bool find_kaslr_offset(const struct kcov *kcov, uint64_t probe, uint64_t *offset)
{
	uint64_t own[PROBE_PCS], common[PROBE_PCS];
	size_t nown = trace_call(kcov, SYS_getppid, own);
	size_t ncommon = trace_call(kcov, SYS_gettid, common);
	uint64_t nearest = 256;
	bool found = false;

	for (size_t i = 0; i < nown; i++) {
		uint64_t distance = (own[i] - probe) % KASLR_STEP;
		bool shared = false;

		for (size_t j = 0; j < ncommon; j++)
			shared |= common[j] == own[i];
		if (shared || distance >= nearest)
			continue;
		nearest = distance;
		*offset = probe + distance - own[i];
		found = true;
	}
	return found;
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

/* A line is "name size users dependents state address". */
static void add_modules(struct text *text, uint64_t kaslr_offset)
{
	FILE *file = fopen("/proc/modules", "re");
	char line[4096];

	while (file && text->nregions < TEXT_MAX_REGIONS && fgets(line, sizeof(line), file)) {
		char *blank = strchr(line, ' ');
		const char *address = strstr(line, " 0x");

		if (!blank || !address)
			continue;
		*blank = '\0';
		text->regions[text->nregions++] = (struct text_region){
			.first_pc = strtoull(address + 1, NULL, 16) - kaslr_offset,
			.size = strtoul(blank + 1, NULL, 10),
			.hash = wire_module_hash(line),
		};
	}
	if (file)
		fclose(file);
}

static int compare_hashes(const void *a, const void *b)
{
	const struct text_region *left = a, *right = b;

	return (left->hash > right->hash) - (left->hash < right->hash);
}

static void lay_out(struct text *text)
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
}

const char *text_load(struct text *text)
{
	uint64_t start, probe, kaslr_offset = 0;
	char setting[8];
	struct kcov kcov;

	if (access(KCOV_PATH, F_OK))
		mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	if (!kcov_open(&kcov) || !kcov_enable(&kcov, false))
		return "cannot use " KCOV_PATH ": build the kernel with CONFIG_KCOV and CONFIG_DEBUG_FS";
	/* At 2, even root sees no addresses. */
	if (os_read_text("/proc/sys/kernel/kptr_restrict", setting, sizeof(setting)) && setting[0] == '2')
		sandbox_write_file("/proc/sys/kernel/kptr_restrict", "1");
	if (!find_symbols(&start, &probe))
		return "/proc/kallsyms gives no addresses: build the kernel with CONFIG_KALLSYMS";
	/* A kernel that instruments only some drivers cannot be probed. Without KASLR its offset is 0 anyway. */
	if (!find_kaslr_offset(&kcov, probe, &kaslr_offset))
		fputs("labfuzz-executor: system calls leave no KCOV trace, so KASLR is taken to be off\n", stderr);
	kcov_close(&kcov);

	text->regions[0] = (struct text_region){ .first_pc = start - kaslr_offset, .size = kernel_code_bytes() };
	text->nregions = 1;
	add_modules(text, kaslr_offset);
	lay_out(text);
	text->known_bytes = text->size / 32 + 1;
	text->known = os_map_shared(text->known_bytes);
	return text->known ? NULL : "no memory for the known signal";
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

uint64_t text_element(const struct text *text, uint32_t position)
{
	const struct text_region *region = text->regions;

	while (position - region->position >= region->size)
		region++;
	return (uint64_t)region->hash << 32 | (position - region->position);
}
