/* Cutting valid UTF-8 between its characters. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include <string.h>

/* The length of the longest start of text that has at most max_bytes. */
static inline size_t utf8_fit(const char *text, size_t max_bytes)
{
	size_t len = strnlen(text, max_bytes);

	while (len && (text[len] & 0xc0) == 0x80)
		len--;
	return len;
}

#endif
