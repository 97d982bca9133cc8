/*
 * A program's wire form (executor/wire.h), taken apart. The C form takes every address and value
 * from here, so it does what the executor does whatever the encoder has worked out.
 */
#ifndef PROG_C_WIRE_H
#define PROG_C_WIRE_H

#include "prog/tree.h"

struct c_value {
	enum wire_value kind;
	uint64_t number; /* a constant, an offset in the data area, a slot's fallback or a proc value's start */
	unsigned slot;
	uint64_t div, add;
	uint64_t per_worker;
};

struct c_write {
	enum wire_write kind;
	uint64_t offset;
	struct bytes bytes;
	unsigned format;
	struct c_value value;
	uint64_t addend;
	size_t nranges;
	struct {
		uint64_t offset, len;
	} ranges[WIRE_MAX_CHECKSUM_RANGES];
};

struct c_read {
	unsigned slot, format;
	uint64_t offset;
};

struct c_call {
	const struct call *tree;
	unsigned flags;
	uint64_t timeout_ms, fail_nth, reruns;
	unsigned result_slot; /* plus 1, or 0 */
	struct c_write *writes;
	struct c_value *args;
	struct c_read *reads;
	size_t nwrites, nargs, nreads;
};

struct c_slot {
	bool used;
	uint64_t fallback; /* of its first use */
	/* A use has arithmetic or another fallback, so one variable that starts as the fallback is not enough. */
	bool needs_flag;
};

struct c_program {
	const struct prog *prog;
	struct arena arena;
	struct buf wire;
	uint64_t extent;
	size_t ncalls, nslots;
	struct c_call *calls;
	struct c_slot *slots;
};

/* program must be zeroed, and is released with c_program_free(). */
void c_program_read(struct c_program *program, const struct prog *prog);
void c_program_free(struct c_program *program);

#endif
