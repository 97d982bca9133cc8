#include "base/error.h"

#include "base/buf.h"
#include "base/utf8.h"

#include <errno.h>
#include <string.h>

/* Goes through a buffer, since the arguments may point into err itself. */
static void compose(struct error *err, const char *format, va_list args, const char *cause) PRINTF_LIKE(2, 0);
static void compose(struct error *err, const char *format, va_list args, const char *cause)
{
	SCOPED(buf_free) struct buf text = { 0 };

	buf_vprintf(&text, format, args);
	if (cause)
		buf_printf(&text, ": %s", cause);
	text.len = utf8_fit(buf_str(&text), sizeof(err->text) - 1);
	memcpy(err->text, buf_str(&text), text.len + 1);
}

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
{
	va_list args;

	err->kind = kind;
	va_start(args, format);
	compose(err, format, args, NULL);
	va_end(args);
}

void error_format_errno(struct error *err, enum error_kind kind, const char *format, ...)
{
	int number = errno;
	char scratch[128];
	va_list args;

	err->kind = kind;
	va_start(args, format);
	compose(err, format, args, strerror_r(number, scratch, sizeof(scratch)));
	va_end(args);
	errno = number;
}

void error_format_prefix(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	va_list args;

	va_start(args, format);
	compose(err, format, args, cause.text);
	va_end(args);
}
