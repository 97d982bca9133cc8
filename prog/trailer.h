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
 *   length    u8, set if it is wrong
 *   proc      u8, set unless it is PROC_NONE
 *   pointer   u8 of enum trailer_pointer
 *   vma       pages
 *   buffer    length
 *   array     count
 *   union     option
 *
 * A number that reaches the board in fewer than 64 bits is followed by the bits that were cut off.
 * The output half of an overlay is not sent, so its numbers and bytes stand here whole.
 */
#ifndef PROG_TRAILER_H
#define PROG_TRAILER_H

#include "prog/layout.h"

enum trailer_resource { TRAILER_USE = 1 << 0, TRAILER_DEF = 1 << 1 };

enum trailer_pointer { TRAILER_NO_POINTEE, TRAILER_TYPED, TRAILER_SQUASHED };

/* The bits of a number that reach the board: a register takes all of them, unless they must be reversed. */
static inline unsigned sent_bits(const struct type *type, bool in_memory)
{
	return !type->format && (in_memory || type->big_endian) ? type_bits(type) : 64;
}

/* The wire has no write for part of a byte, so a proc bitfield gets the first worker's value. */
static inline bool proc_is_per_worker(const struct type *type)
{
	return !type->bit_len;
}

#endif
