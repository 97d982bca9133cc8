/* What the descriptions call the things in a call's memory. Labels shape the C form, and never change what it does. */
#ifndef PROG_C_LABELS_H
#define PROG_C_LABELS_H

#include "prog/tree.h"

/* A number, a buffer, or the bytes that neighbouring bitfields share. */
struct c_label {
	uint64_t offset, size; /* in the data area */
	const struct arg *arg; /* NULL for bitfields */
	const char *path;      /* "msg.vec[0].len", or "header.ihl=5, version=4" */
};

/* What one pointer points to. */
struct c_pointee {
	uint64_t offset;
	const struct arg *arg;
	const char *path;
	struct c_label *labels;
	size_t nlabels;
};

/* A zeroed struct is empty. */
struct c_labels {
	struct arena arena;
	struct c_pointee *pointees; /* in the order in which they are written */
	size_t npointees;
};

void c_labels_collect(struct c_labels *labels, const struct call *call);
void c_labels_free(struct c_labels *labels);
/* The last field at offset that goes in that direction, or NULL. */
const struct c_label *c_labels_find(const struct c_labels *labels, uint64_t offset, enum dir dir);

/* Appends " = " and the names of the constants that make up arg's value, if it has any. */
void c_put_value_names(struct buf *out, const struct arg *arg);

#endif
