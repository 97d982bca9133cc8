/* An error says whose fault it is and where to look. Each layer adds the fact that only it knows. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/util.h"

enum error_kind {
	ERROR_INPUT,  /* what a user wrote or asked for */
	ERROR_LAB,    /* the lab host, its equipment or its network */
	ERROR_KERNEL, /* the kernel under test */
};

struct error {
	enum error_kind kind;
	char text[512];
};

void error_format(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
void error_format_errno(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
void error_format_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_failed(void)
{
	return false;
}

/* All three yield false, for `return error_set(...)`. They are macros so that static analysis sees it. */
#define error_set(err, kind, ...) (error_format(err, kind, __VA_ARGS__), error_failed())
/* Appends ": " and the text of errno. */
#define error_errno(err, kind, ...) (error_format_errno(err, kind, __VA_ARGS__), error_failed())
/* Puts the text and ": " in front of what err holds. */
#define error_prefix(err, ...) (error_format_prefix(err, __VA_ARGS__), error_failed())

#endif
