#include "base/buf.h"

#include <stdio.h>
#include <string.h>

void buf_grow(struct buf *buf, size_t more)
{
	if (more > SIZE_MAX / 4)
		abort();
	buf->cap = MAX(MAX(2 * buf->cap, buf->len + more + 1), 64);
	buf->data = xreallocarray(buf->data, buf->cap, 1);
}

void buf_add(struct buf *buf, const void *data, size_t len)
{
	if (!len)
		return;
	memcpy(buf_reserve(buf, len), data, len);
	buf->len += len;
}

void buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(buf, format, args);
	va_end(args);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
	char *room = buf_reserve(buf, 32);
	va_list again;

	va_copy(again, args);
	int len = vsnprintf(room, buf->cap - buf->len, format, again);
	va_end(again);
	if (len < 0)
		abort();
	if ((size_t)len >= buf->cap - buf->len)
		vsnprintf(buf_reserve(buf, len), (size_t)len + 1, format, args);
	buf->len += len;
}

void buf_put_varint(struct buf *buf, uint64_t value)
{
	char *out = buf_reserve(buf, 10);

	for (; value >= 0x80; value >>= 7)
		*out++ = (char)(value | 0x80);
	*out++ = (char)value;
	buf->len = out - buf->data;
}

void buf_consume(struct buf *buf, size_t len)
{
	len = MIN(len, buf->len);
	if (!len)
		return;
	buf->len -= len;
	memmove(buf->data, buf->data + len, buf->len);
}

char *buf_str(struct buf *buf)
{
	*buf_reserve(buf, 0) = '\0';
	return buf->data;
}

char *buf_take(struct buf *buf)
{
	char *text = buf_str(buf);

	*buf = (struct buf){ 0 };
	return text;
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}
