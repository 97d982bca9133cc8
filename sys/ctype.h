/* A C type as debug information gives it, without typedefs and qualifiers. Plain data, owned by whoever read it. */
#ifndef SYS_CTYPE_H
#define SYS_CTYPE_H

#include "base/util.h"

/* How deep a type is followed. What lies below is opaque, so types form no cycles. */
#define CTYPE_MAX_DEPTH 24
#define CTYPE_MAX_POINTERS 2

enum ctype_kind { CTYPE_OPAQUE, CTYPE_INT, CTYPE_POINTER, CTYPE_ARRAY, CTYPE_STRUCT, CTYPE_UNION };

struct cmember {
	const char *name; /* "" for an anonymous one */
	const struct ctype *type;
	uint64_t bit_offset;
	unsigned bit_len; /* of a bitfield, or 0 */
};

struct ctype {
	enum ctype_kind kind;
	const char *name; /* its tag, or else its typedef's name, or "" */
	uint64_t size;
	const struct ctype *target; /* an array's element, or what a pointer points to */
	uint64_t count;		    /* of an array; 0 for a flexible one */
	const struct cmember *members;
	size_t nmembers;
	const uint64_t *values; /* of an enum */
	size_t nvalues;
};

static inline bool ctype_is_group(const struct ctype *type)
{
	return type->kind == CTYPE_STRUCT || type->kind == CTYPE_UNION;
}

#endif
