/* Spells data as C. Whatever the bytes, they stay inside their comment or string. */
#ifndef PROG_C_TEXT_H
#define PROG_C_TEXT_H

#include "base/buf.h"

/* Each line of text as a // comment after indent, cut short where it is very long. */
void c_put_comment(struct buf *out, const char *indent, const char *text, size_t len);
/* A name from the descriptions, fit for either kind of comment. */
void c_put_name(struct buf *out, const char *name);
/* A string literal. A long one goes on in further lines that start with indent. */
void c_put_string(struct buf *out, const char *indent, const void *data, size_t len);
/* An expression that converts to these 64 bits. */
void c_put_number(struct buf *out, uint64_t value);

#endif
