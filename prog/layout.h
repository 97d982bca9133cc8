/* Where a pointee's parts lie in memory. Only prog/ includes this. */
#ifndef PROG_LAYOUT_H
#define PROG_LAYOUT_H

#include "prog/tree.h"

#define FORMATTED_NUMBER_BYTES 24

/* A number, resource, pointer or buffer. */
struct leaf {
	const struct arg *arg;
	uint64_t offset; /* from the start of the pointee */
	unsigned bit_offset;
	bool overlaid; /* in the output half of an out_overlay struct, so it must not be written */
};

/* In the order of the fields. Pointers are not followed. */
void arg_visit_leaves(const struct arg *pointee, void (*visit)(void *ctx, const struct leaf *leaf), void *ctx);
/* Sets the leaf's bits in a zeroed block that has 8 bytes to spare. What only the board knows is left at zero. */
void leaf_store(const struct leaf *leaf, uint8_t *block);
/* Does that for each leaf. */
void arg_store(const struct arg *pointee, uint8_t *block);

static inline bool arg_points_into_data(const struct arg *arg)
{
	return arg_has_pointee(arg) || (arg->type->kind == TYPE_VMA && arg->pages);
}

/* The number that a leaf or a call's argument passes, on the first worker; 0 for a variable. */
static inline uint64_t arg_number(const struct arg *arg)
{
	if (arg_points_into_data(arg))
		return WIRE_DATA_BASE + arg->address;
	if (arg->type->kind == TYPE_PROC)
		return arg->value == PROC_NONE ? 0 : arg->type->proc.start + arg->value;
	return arg->use ? 0 : arg->value;
}

/* The type->size characters of a fmt[] number, and a NUL. */
void format_number(const struct type *type, uint64_t value, char text[FORMATTED_NUMBER_BYTES]);

/* Addresses count from the start of the data area. */
struct checksum_plan {
	uint64_t address; /* of the field */
	uint64_t start, len;
	/* With a pseudo-header, the sum also takes both addresses, the protocol and len. */
	bool pseudo;
	uint8_t protocol;
	uint64_t src, dst, address_bytes;
};

/* In the order to compute them, or NULL. The caller frees it. One that lacks its packet's addresses is left out. */
struct checksum_plan *call_checksums(const struct call *call, size_t *count);

static inline bool field_is_overlaid(const struct type *group, size_t index)
{
	return group->group.overlay && index >= group->group.overlay;
}

/* Reverses the bytes of a big-endian integer; its own inverse. */
static inline uint64_t in_byte_order(const struct type *type, uint64_t value)
{
	return type->big_endian && !type->format ? __builtin_bswap64(value) >> (64 - 8 * type->size) : value;
}

#endif
