/*
 * A lab of emulated boards with one of the demo driver's bugs on file. The crash comes amid generated programs, from
 * a trigger that is shuffled into one of them, so whatever reproduces it has only the record to go by. Main thread
 * only.
 */
#ifndef TESTS_SUPPORT_PLANTED_LAB_H
#define TESTS_SUPPORT_PLANTED_LAB_H

#include "base/arch.h"
#include "tests/support/test.h"

struct planted_bug {
	const char *name, *function;
	const char *earlier, *program; /* the first is NULL, or runs some seconds before the second */
};

/* Ends with a NULL name. */
extern const struct planted_bug planted_bugs[];
const struct planted_bug *planted_bug_named(const char *name);

struct planted_options {
	enum arch arch;
	const struct planted_bug *bug;
	uint64_t seed;
	unsigned traffic;		 /* programs before the first trigger */
	const char *lab_keys, *sections; /* or NULL: for [lab], and for the end of the file */
};

struct planted_lab {
	const char *conf, *state_dir;
	uint64_t filing_ms; /* from the end of the report until the crash was stored */
};

/* Writes test_path(name)/lab.conf with the board and the kernel "first", and files the crash as bug 1. */
struct planted_lab planted_lab_crash(const char *name, struct planted_options options);
/* A board without snapshots, as one in a rack is, and a kernel of that name. The caller frees the text. */
char *planted_lab_sections(const char *name, enum arch arch, bool with_module);

#endif
