#include "base/log.h"

#include "base/lock.h"
#include "base/text.h"
#include "base/utf8.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char progress[256];
static bool is_quiet;

void log_set_quiet(bool quiet)
{
	is_quiet = quiet;
}

static void emit(const char *level, const char *format, va_list args) PRINTF_LIKE(2, 0);
static void emit(const char *level, const char *format, va_list args)
{
	SCOPED(buf_free) struct buf raw = { 0 };
	SCOPED(buf_free) struct buf line = { 0 };
	time_t now = time(NULL);
	struct tm local;

	localtime_r(&now, &local);
	buf_vprintf(&raw, format, args);
	buf_printf(&line, "%02d:%02d:%02d %s", local.tm_hour, local.tm_min, local.tm_sec, level);
	text_add_printable(&line, raw.data, raw.len, false);

	LOCKED(&lock);
	fprintf(stderr, "%s%s\n%s", progress[0] ? ERASE_LINE : "", buf_str(&line), progress);
}

void log_debug(const char *format, ...)
{
	va_list args;

	if (!getenv("LABFUZZ_DEBUG"))
		return;
	va_start(args, format);
	emit("debug: ", format, args);
	va_end(args);
}

void log_info(const char *format, ...)
{
	va_list args;

	if (is_quiet)
		return;
	va_start(args, format);
	emit("", format, args);
	va_end(args);
}

void log_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	emit("warning: ", format, args);
	va_end(args);
}

void log_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	emit("error: ", format, args);
	va_end(args);
}

void log_progress(const char *line)
{
	SCOPED(buf_free) struct buf text = { 0 };
	size_t room = sizeof(progress) - 1;
	struct winsize size;

	if (is_quiet || !isatty(STDERR_FILENO))
		return;
	text_add_printable(&text, line, strlen(line), false);
	/* A line that wraps cannot be erased. */
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1)
		room = MIN(room, size.ws_col - 1U);
	text.len = utf8_fit(buf_str(&text), room);

	LOCKED(&lock);
	if (!progress[0] && !text.len)
		return;
	snprintf(progress, sizeof(progress), "%s", buf_str(&text));
	fprintf(stderr, ERASE_LINE "%s", progress);
}
