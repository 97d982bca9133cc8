/* A growing byte buffer. A zeroed struct is empty; release it with buf_free() or SCOPED(buf_free). */
#ifndef BASE_BUF_H
#define BASE_BUF_H

#include "base/util.h"

#include <stdarg.h>

struct buf {
	char *data; /* NULL until something is added; one spare byte always follows len */
	size_t len, cap;
};

void buf_grow(struct buf *buf, size_t more);

/* Returns room for at least `more` bytes past the end. The caller adds what it used to len. */
static inline char *buf_reserve(struct buf *buf, size_t more)
{
	if (buf->cap - buf->len <= more)
		buf_grow(buf, more);
	return buf->data + buf->len;
}

static inline void buf_putc(struct buf *buf, int byte)
{
	*buf_reserve(buf, 1) = (char)byte;
	buf->len++;
}

void buf_add(struct buf *buf, const void *data, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Appends an unsigned LEB128 number. */
void buf_put_varint(struct buf *buf, uint64_t value);
/* Drops the first len bytes. */
void buf_consume(struct buf *buf, size_t len);
/* The contents as a C string, valid until the buffer next changes. */
NEVER_NULL char *buf_str(struct buf *buf);
/* The contents as a C string that the caller frees. Leaves the buffer empty. */
NEVER_NULL char *buf_take(struct buf *buf);
void buf_free(struct buf *buf);

#endif
