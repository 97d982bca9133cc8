/*
 * FILE.txt.const: the values of a description's constants on each architecture.
 *
 *	arches = amd64, arm64
 *	O_DIRECT = 16384, arm64:65536
 *	__NR_open = 2, arm64:???
 */
#ifndef SYS_CONSTS_H
#define SYS_CONSTS_H

#include "base/arch.h"
#include "base/arena.h"
#include "sys/diag.h"

#define CONSTS_MAX_ARCHES 16

struct const_value {
	enum {
		CONST_UNKNOWN, /* not extracted for this architecture */
		CONST_ABSENT,  /* ???: this architecture has no such constant */
		CONST_PRESENT,
	} state;
	uint64_t number;
};

struct constant {
	const char *name;
	struct pos pos;
	struct const_value values[CONSTS_MAX_ARCHES]; /* a column for each of the file's arches */
};

/* A zeroed struct is an empty file. Columns of architectures that labfuzz lacks are carried along. */
struct consts {
	const char *arches[CONSTS_MAX_ARCHES];
	size_t narches;
	struct names constants; /* of struct constant */
	struct arena arena;
};

/* Fills an empty struct with the lines that parse; the rest is in diag. It borrows path. */
void consts_parse(struct consts *consts, const char *path, const char *text, size_t len, struct diag *diag);
/* Appends the file's text, sorted, leaving out constants that no architecture knows. */
void consts_print(const struct consts *consts, struct buf *out);
void consts_free(struct consts *consts);

/* The architecture's column, or -1. */
int consts_column(const struct consts *consts, enum arch arch);
/* Empties the architecture's column, adding it if need be. Returns it, or -1 if there is no room. */
int consts_reset_column(struct consts *consts, enum arch arch);
/* Finds the constant, or adds it with no values. */
struct constant *consts_add(struct consts *consts, const char *name);

/* Descriptions call x86_64 "amd64"; both names are understood. */
bool consts_find_arch(const char *name, enum arch *arch);

#endif
