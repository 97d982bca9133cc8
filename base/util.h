/* Attributes, small macros and allocation that cannot fail. */
#ifndef BASE_UTIL_H
#define BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define SCOPED(fn) __attribute__((cleanup(fn)))

/* These abort when memory runs out, so bound a size from outside before passing it. */
NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *data, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t len);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * Appends item to a malloc'ed array of count elements that only PUSH has grown.
 * The capacity is implied: it doubles whenever count reaches a power of two.
 */
#define PUSH(array, count, item) \
	((array) = array_make_room((array), (count), sizeof(__typeof__(*(array)))), (void)((array)[(count)++] = (item)))
NEVER_NULL void *array_make_room(void *array, size_t count, size_t size);

/* For SCOPED(freep) on any malloc'ed pointer, and SCOPED(closep) on a descriptor or -1. */
static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}
void closep(const int *fd);

#endif
