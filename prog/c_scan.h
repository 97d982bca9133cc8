/* Just enough of a C reader to cut the runtime's own files into definitions. It never sees other text. */
#ifndef PROG_C_SCAN_H
#define PROG_C_SCAN_H

#include "prog/c_runtime.h"

struct c_span {
	const char *text;
	size_t len;
};

/* Of struct, union and enum. Tags and other names never mean the same thing. */
struct c_name {
	struct c_span span;
	bool is_tag;
};

struct c_definition {
	struct c_span text; /* whole lines, with the comment above them */
	bool after_gap;	    /* a blank line comes before it */
	bool is_external;   /* a function or variable that is not static */
	struct c_name *names;
	size_t nnames;
};

struct c_source {
	struct buf text;
	struct c_span *includes; /* with their brackets or quotes */
	size_t nincludes;
	struct c_definition *definitions;
	size_t ndefinitions;
};

/* source must be zeroed. */
void c_source_scan(struct c_source *source, const char *text, const struct c_switch *switches);
void c_source_free(struct c_source *source);

/* Moves *at past the next name that code refers to. Members, comments and strings do not count. */
bool c_next_reference(const char **at, const char *end, struct c_name *name);

bool c_span_is(struct c_span span, const char *text);

#endif
