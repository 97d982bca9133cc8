/* The statements that fill a call's memory and read its resources back, a field to a line. */
#ifndef PROG_C_MEMORY_H
#define PROG_C_MEMORY_H

#include "prog/c_labels.h"
#include "prog/c_wire.h"

void c_put_value(struct buf *out, const struct c_program *program, const struct c_value *value);
void c_put_writes(struct buf *out, const char *indent, const struct c_program *program, const struct c_call *call,
		  const struct c_labels *labels);
/* Ends the line that has been started. */
void c_put_read(struct buf *out, const struct c_read *read, const struct c_labels *labels);

#endif
