/* Machine code for text[] buffers. It runs in a virtual CPU, so it favours what makes one leave to the kernel. */
#include "prog/gen.h"

#include <string.h>

#define MAX_INSTRUCTIONS 12
#define ENOUGH_BYTES 1024

enum operand { NONE, MODRM, IMM8, IMM_WORD };

struct x86_instruction {
	const char *opcode;
	enum operand operand;
};

static const struct x86_instruction x86_instructions[] = {
	{ "\x0f\xa2", NONE },	  /* cpuid */
	{ "\x0f\x31", NONE },	  /* rdtsc */
	{ "\x0f\x33", NONE },	  /* rdpmc */
	{ "\x0f\x01\xc1", NONE }, /* vmcall */
	{ "\x0f\x01\xd9", NONE }, /* vmmcall */
	{ "\x0f\x01\xc2", NONE }, /* vmlaunch */
	{ "\x0f\x01\xd8", NONE }, /* vmrun */
	{ "\x0f\x01\xd1", NONE }, /* xsetbv */
	{ "\x0f\x01\xc8", NONE }, /* monitor */
	{ "\x0f\x01\xc9", NONE }, /* mwait */
	{ "\x0f\x01", MODRM },	  /* descriptor tables, lmsw, invlpg */
	{ "\x0f\x20", MODRM },	  /* from a control register */
	{ "\x0f\x22", MODRM },	  /* to one */
	{ "\x0f\x21", MODRM },	  /* from a debug register */
	{ "\x0f\x23", MODRM },	  /* to one */
	{ "\x0f\x78", MODRM },	  /* vmread */
	{ "\x0f\x79", MODRM },	  /* vmwrite */
	{ "\x0f\xae", MODRM },	  /* fxsave, xsave, fences */
	{ "\x0f\xc7", MODRM },	  /* cmpxchg8b, vmptrld, rdrand */
	{ "\x0f\x05", NONE },	  /* syscall */
	{ "\x0f\x34", NONE },	  /* sysenter */
	{ "\x0f\x06", NONE },	  /* clts */
	{ "\x0f\x09", NONE },	  /* wbinvd */
	{ "\x0f\xaa", NONE },	  /* rsm */
	{ "\xe4", IMM8 },	  /* in */
	{ "\xe6", IMM8 },	  /* out */
	{ "\xed", NONE },	  /* in from dx */
	{ "\xef", NONE },	  /* out to dx */
	{ "\xf3\x6c", NONE },	  /* rep insb */
	{ "\xf3\xa4", NONE },	  /* rep movsb */
	{ "\xf3\x90", NONE },	  /* pause */
	{ "\xcd", IMM8 },	  /* int */
	{ "\xcf", NONE },	  /* iret */
	{ "\x9d", NONE },	  /* popf */
	{ "\xf4", NONE },	  /* hlt */
	{ "\xfb", NONE },	  /* sti */
	{ "\x89", MODRM },	  /* store */
	{ "\x8b", MODRM },	  /* load */
	{ "\x8e", MODRM },	  /* to a segment register */
	{ "\xff", MODRM },	  /* inc, dec, call, jmp, push */
	{ "\xb8", IMM_WORD },	  /* to ax */
	{ "\xba", IMM_WORD },	  /* to dx */
	{ "\xbb", IMM_WORD },	  /* to bx */
};

/* Where the blocks of model-specific registers start. */
static const uint32_t msr_blocks[] = { 0, 0x100, 0x200, 0x400, 0x800, 0x40000000, 0x4b564d00, 0xc0000080, 0xc0010000 };

static const struct {
	uint32_t fixed, free;
} arm64_instructions[] = {
	{ 0xd5180000, 0x0007ffe3 }, /* msr */
	{ 0xd5380000, 0x0007ffe3 }, /* mrs */
	{ 0xd5080000, 0x0007ffe3 }, /* sys: cache and TLB upkeep */
	{ 0xd4000002, 0 },	    /* hvc */
	{ 0xd4000003, 0 },	    /* smc */
	{ 0xd4000001, 0x001fffe0 }, /* svc */
	{ 0xd503201f, 0x000000e0 }, /* nop, yield, wfe, wfi, sev */
	{ 0xd69f03e0, 0 },	    /* eret */
	{ 0xd2800000, 0x00001fe3 }, /* movz */
	{ 0xf2800000, 0x007fffe3 }, /* movk */
	{ 0xf2b08000, 0x00080000 }, /* movk x0, with the upper half of a PSCI function */
	{ 0x39000000, 0xc0403c63 }, /* loads and stores */
};

static void put_number(struct buf *code, uint64_t value, unsigned bytes)
{
	for (unsigned i = 0; i < bytes; i++)
		buf_putc(code, (uint8_t)(value >> 8 * i));
}

/* A ModRM byte, with the index byte and displacement that it calls for. */
static void put_modrm(struct rng *rng, struct buf *code, bool narrow)
{
	unsigned mod = rng_one_in(rng, 2) ? 3 : rng_below(rng, 3), base = rng_below(rng, 8);

	buf_putc(code, (int)(mod << 6 | rng_below(rng, 8) << 3 | base));
	if (mod == 3)
		return;
	if (!narrow && base == 4) {
		base = rng_below(rng, 8);
		buf_putc(code, (int)(rng_below(rng, 32) << 3 | base));
	}
	if (mod == 1)
		put_number(code, gen_number(rng, 8), 1);
	else if (mod == 2 || base == (narrow ? 6 : 5))
		put_number(code, gen_number(rng, 32), narrow ? 2 : 4);
}

static void put_x86_load(struct buf *code, int opcode, uint32_t value, bool narrow)
{
	if (narrow)
		buf_putc(code, 0x66);
	buf_putc(code, opcode);
	put_number(code, value, 4);
}

static void put_x86(struct rng *rng, struct buf *code, bool narrow)
{
	const struct x86_instruction *instruction = &x86_instructions[rng_below(rng, ARRAY_LEN(x86_instructions))];

	if (rng_one_in(rng, 6)) {
		/* ecx, eax and edx, then wrmsr or rdmsr. */
		put_x86_load(code, 0xb9, msr_blocks[rng_below(rng, ARRAY_LEN(msr_blocks))] + gen_skewed(rng, 256),
			     narrow);
		put_x86_load(code, 0xb8, gen_number(rng, 32), narrow);
		put_x86_load(code, 0xba, gen_number(rng, 32), narrow);
		buf_puts(code, rng_one_in(rng, 3) ? "\x0f\x32" : "\x0f\x30");
		return;
	}
	buf_puts(code, instruction->opcode);
	if (instruction->operand == MODRM)
		put_modrm(rng, code, narrow);
	else if (instruction->operand != NONE)
		put_number(code, gen_number(rng, 32), instruction->operand == IMM8 ? 1 : narrow ? 2 : 4);
}

static void put_instruction(struct rng *rng, struct buf *code, enum code_kind kind)
{
	size_t index = rng_below(rng, ARRAY_LEN(arm64_instructions));

	if (kind == CODE_PPC64)
		put_number(code, rng_next(rng), 4);
	else if (kind == CODE_ARM64)
		put_number(code, arm64_instructions[index].fixed | (rng_next(rng) & arm64_instructions[index].free), 4);
	else
		put_x86(rng, code, kind == CODE_X86_REAL || kind == CODE_X86_16);
}

bool gen_code(struct gen *gen, struct arg *arg)
{
	SCOPED(buf_free) struct buf code = { 0 };
	size_t kept = arg->len < ENOUGH_BYTES ? arg->len : 0, at = gen_percent(gen, 50) ? kept : 0;

	for (uint64_t count = 1 + gen_skewed(gen->rng, kept ? 2 : MAX_INSTRUCTIONS); count; count--)
		put_instruction(gen->rng, &code, arg->type->buffer.code);
	if (!arg_resize_buffer(gen->prog, arg, kept + code.len))
		return false;
	memmove(arg->data + at + code.len, arg->data + at, kept - at);
	memcpy(arg->data + at, buf_str(&code), code.len);
	return true;
}
