/*
 * A program: calls with argument trees, all in the program's own arena. Programs never point
 * into each other. One thread changes a program at a time; many may read or clone it at once.
 * The descriptions must outlive it.
 */
#ifndef PROG_PROG_H
#define PROG_PROG_H

#include "base/buf.h"
#include "base/rng.h"
#include "sys/sys.h"

struct prog;

struct prog *prog_new(const struct sys *sys);
struct prog *prog_clone(const struct prog *prog);
void prog_free(struct prog *prog);

static inline void prog_freep(struct prog **prog)
{
	prog_free(*prog);
}

size_t prog_len(const struct prog *prog);
const struct syscall *prog_call(const struct prog *prog, size_t index);

/* How a call is run. A zeroed struct is the plain way. */
struct call_props {
	bool async;	   /* the next call starts without waiting for this one */
	uint32_t fail_nth; /* the kernel fails the call's Nth allocation or copy, counting from 1 */
	uint32_t rerun;	   /* the call is made this many more times */
};

struct call_props prog_props(const struct prog *prog, size_t index);
void prog_set_props(struct prog *prog, size_t index, struct call_props props);

/* Later calls that used its resources get their defaults. */
void prog_remove_call(struct prog *prog, size_t index);
/* Appends a copy of tail. Changes nothing and returns false where that would pass a limit of the wire form. */
MUST_CHECK bool prog_append(struct prog *prog, const struct prog *tail);
/*
 * Changes or drops the calls that would hurt a board or its link (prog/harm_rules.c), and says how many there were.
 * Generation, mutation, hints and repair do this themselves; prog_parse() takes a program as it is written.
 */
size_t prog_neutralize(struct prog *prog);
/* Checks every invariant. A program from any function here passes. */
MUST_CHECK bool prog_validate(const struct prog *prog, struct error *err);

/*
 * Calls visit for each integer, flag set, union choice and buffer length that the call passes in.
 * `place` identifies the field within the call's type, the same in every program.
 */
void prog_visit_values(const struct prog *prog, size_t index, void (*visit)(void *ctx, uint64_t place, uint64_t value),
		       void *ctx);

/* The calls that generation may use, and which go well together. Immutable, so threads share it. */
struct call_table;
/* enabled has an entry for each call, or is NULL for all. Returns NULL if no call is left. */
struct call_table *call_table_new(const struct sys *sys, const bool *enabled, struct error *err);
void call_table_free(struct call_table *table);

static inline void call_table_freep(struct call_table **table)
{
	call_table_free(*table);
}

bool call_table_has(const struct call_table *table, const struct syscall *call);

/* The distinct patterns of the descriptions' glob[] types, then NULL. The caller frees the list. */
NEVER_NULL const char **prog_globs(const struct sys *sys, size_t *count);
/* Copies the paths that a pattern matches on a board. Call it before sharing the table. Without any, a glob is "". */
void call_table_set_glob(struct call_table *table, const char *pattern, const char *const *paths, size_t count);

/* About ncalls calls, counting those that make their resources. */
struct prog *prog_generate(const struct call_table *table, struct rng *rng, size_t ncalls);
/* Applies one or more mutations. donor, if not NULL, is a program to splice from. */
void prog_mutate(struct prog *prog, const struct call_table *table, struct rng *rng, const struct prog *donor);

/* Appends syzkaller's text form. */
void prog_format(const struct prog *prog, struct buf *out);
/* The same with no default left out, as the strict mode of syzkaller's tools wants it. */
void prog_format_full(const struct prog *prog, struct buf *out);
/* Appends one call's line of prog_format(). */
void prog_format_call(const struct prog *prog, size_t index, struct buf *out);
/* Reads all of text as one program. Errors start with "line:column". */
struct prog *prog_parse(const struct sys *sys, const char *text, size_t len, struct error *err);

/* The ways in which a program written for other descriptions is made to fit. */
enum prog_repair {
	REPAIR_UNKNOWN_CALL,
	REPAIR_RENAMED_CALL,
	REPAIR_UNREADABLE_LINE,
	REPAIR_OVER_LIMIT,
	REPAIR_EXTRA_ARGUMENT,
	REPAIR_MISSING_ARGUMENT,
	REPAIR_WRONG_TYPE,
	REPAIR_WRONG_VALUE,
	REPAIR_UNKNOWN_OPTION,
	REPAIR_UNKNOWN_VARIABLE,
	REPAIR_UNKNOWN_PROPERTY,
	REPAIR_HARMFUL_CALL,
	PROG_REPAIRS,
};

struct prog_repair_kind {
	const char *key;  /* "unknown_call" */
	const char *text; /* follows a count: "calls dropped: the descriptions lack them" */
};

extern const struct prog_repair_kind prog_repair_kinds[PROG_REPAIRS];

struct prog_repairs {
	uint64_t counts[PROG_REPAIRS];
};

/*
 * Like prog_parse(), but drops or defaults whatever does not fit, neutralizes harmful calls, and adds
 * each change to repairs. Fails, with the first cause, only where the text has calls and none is left.
 */
struct prog *prog_parse_repairing(const struct sys *sys, const char *text, size_t len, struct prog_repairs *repairs,
				  struct error *err);

/* What is left to read of a text that holds programs with blank lines between them: see paragraph.h. */
struct prog_text {
	const char *data;
	size_t len;
	size_t lines_read;
};

/* Reads the next program, or one without calls at the end. An error's line counts from the start of the text. */
struct prog *prog_parse_next(const struct sys *sys, struct prog_text *text, struct error *err);

/*
 * Appends the wire form, and returns how many of the bytes appended go to the board
 * (executor/wire.h). The rest is what prog_decode() needs beside them.
 */
size_t prog_encode(const struct prog *prog, struct buf *out);
/* Takes all that prog_encode() appended. */
struct prog *prog_decode(const struct sys *sys, const void *data, size_t len, struct error *err);
/* The same in half the time, unchecked: only for bytes that this process encoded, and that never left its memory. */
NEVER_NULL struct prog *prog_decode_own(const struct sys *sys, const void *data, size_t len);

#endif
