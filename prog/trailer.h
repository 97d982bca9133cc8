/*
 * What prog_encode() puts after the board's bytes, and prog_decode() reads beside them.
 * It holds only what those bytes leave open, and is valid for one set of descriptions.
 *
 * trailer := (call_id shape*)* u32le(length of the board's bytes)
 *
 * A call's own arguments come first. Then, for each pointer in the order of struct walk, a byte
 * says whether its pointee has a WIRE_WRITE_BYTES, and the shapes of that pointee follow:
 *
 *   resource  u8 of enum trailer_resource; an output's literal value
 *   proc      u8, set unless it is PROC_NONE
 *   pointer   u8, set if it has a pointee
 *   vma       pages
 *   buffer    length
 *   array     count
 *   union     option
 *
 * A number that reaches the board in fewer than 64 bits is followed by the bits that were cut off.
 */
#ifndef PROG_TRAILER_H
#define PROG_TRAILER_H

#include "prog/tree.h"

enum trailer_resource { TRAILER_USE = 1 << 0, TRAILER_DEF = 1 << 1 };

/* Reverses the bytes of a big-endian integer; its own inverse. */
static inline uint64_t in_byte_order(const struct type *type, uint64_t value)
{
	return type->big_endian ? __builtin_bswap64(value) >> (64 - 8 * type->size) : value;
}

/* The bits of a number that reach the board: a register takes all of them, unless they must be reversed. */
static inline unsigned sent_bits(const struct type *type, bool in_memory)
{
	return in_memory || type->big_endian ? type_bits(type) : 64;
}

/* The wire has no write for part of a byte, so a proc bitfield gets the first worker's value. */
static inline bool proc_is_per_worker(const struct type *type)
{
	return !type->bit_len;
}

#endif
