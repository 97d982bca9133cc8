/*
 * Where the kernel's and the modules' code lies in this boot, and which of it is known signal.
 *
 * Inside the executor a PC is a position: its offset in all that code laid end to end, in the
 * order of the signal elements. Two traced PCs are at least four bytes apart.
 */
#ifndef EXECUTOR_TEXT_H
#define EXECUTOR_TEXT_H

#include "base/util.h"

#define TEXT_MAX_REGIONS 512
#define TEXT_NOWHERE UINT32_MAX

struct text_region {
	uint64_t first_pc; /* as KCOV reports it */
	uint32_t size, position, hash;
};

struct text {
	struct text_region regions[TEXT_MAX_REGIONS]; /* the kernel, then modules by hash */
	unsigned nregions;
	uint32_t size;
	uint8_t *known; /* shared with the workers, who only read it */
	size_t known_bytes;
};

/* The made-up PCs of the regions that are not the kernel's code start at these. */
#define TEXT_RESULTS_PC (1ULL << 32)
#define TEXT_HARNESS_PC (2ULL << 32)

/* As root: finds _stext and the entry of getppid(). Returns NULL, or why it failed. */
const char *text_find_symbols(uint64_t *start, uint64_t *getppid);
/* Adds the kernel and its modules. Modules that are loaded later give no signal. */
void text_add_kernel(struct text *text, uint64_t start, uint64_t kaslr_offset);
void text_add_region(struct text *text, const char *name, uint64_t first_pc, uint32_t size);
/* After the last of those. False without memory. */
bool text_lay_out(struct text *text);

uint32_t text_position_of_pc(const struct text *text, uint64_t pc);
uint32_t text_position_of_element(const struct text *text, uint64_t element);
/* In both, position is below text->size. */
uint64_t text_element(const struct text *text, uint32_t position);
uint64_t text_pc(const struct text *text, uint32_t position);

static inline bool text_is_known(const uint8_t *known, uint32_t position)
{
	return known[position >> 5] >> (position >> 2 & 7) & 1;
}

static inline void text_set_known(struct text *text, uint32_t position, bool known)
{
	uint8_t bit = 1 << (position >> 2 & 7);
	uint8_t *byte = &text->known[position >> 5];

	*byte = known ? *byte | bit : *byte & ~bit;
}

#endif
