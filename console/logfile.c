#include "console/logfile.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct console_log {
	char *path, *older_path;
	int fd;
	uint64_t file_bytes, max_file_bytes;
	bool mid_line, failing;
	struct buf pending;
};

static bool open_file(struct console_log *log)
{
	struct stat info;

	log->fd = open(log->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (log->fd < 0 || fstat(log->fd, &info) != 0)
		return false;
	log->file_bytes = info.st_size;
	return true;
}

static void close_file(struct console_log *log)
{
	closep(&log->fd);
	log->fd = -1;
}

static bool rotate(struct console_log *log)
{
	close_file(log);
	return (rename(log->path, log->older_path) == 0 || errno == ENOENT) && open_file(log);
}

static bool store(struct console_log *log, const char *data, size_t len)
{
	if (log->fd < 0 && !open_file(log))
		return false;
	while (len) {
		if (log->file_bytes >= log->max_file_bytes && !rotate(log))
			return false;
		size_t part = MIN(len, log->max_file_bytes - log->file_bytes);

		if (!file_write_all(log->fd, data, part))
			return false;
		log->file_bytes += part;
		data += part;
		len -= part;
	}
	return true;
}

struct console_log *console_log_open(const char *dir, uint64_t max_bytes, struct error *err)
{
	struct console_log *log = xcalloc(1, sizeof(*log));

	log->path = xasprintf("%s/console.log", dir);
	log->older_path = xasprintf("%s.1", log->path);
	log->max_file_bytes = max_bytes / 2;
	if (!open_file(log)) {
		error_format_errno(err, ERROR_LAB, "cannot write %s", log->path);
		console_log_close(log);
		return NULL;
	}
	/* The last run may have ended in the middle of a line. */
	if (log->file_bytes)
		buf_putc(&log->pending, '\n');
	return log;
}

static void format_now(char *out, size_t size)
{
	struct timespec now;
	struct tm date;

	clock_gettime(CLOCK_REALTIME, &now);
	size_t len = strftime(out, size, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &date));

	snprintf(out + len, size - len, ".%03dZ ", (int)(now.tv_nsec / 1000000));
}

void console_log_add(struct console_log *log, const char *data, size_t len)
{
	char stamp[48];

	format_now(stamp, sizeof(stamp));
	while (len) {
		const char *newline = memchr(data, '\n', len);
		size_t part = newline ? (size_t)(newline - data) + 1 : len;

		if (!log->mid_line)
			buf_puts(&log->pending, stamp);
		buf_add(&log->pending, data, part);
		log->mid_line = !newline;
		data += part;
		len -= part;
	}
	bool stored = store(log, log->pending.data, log->pending.len);

	if (!stored && !log->failing)
		log_warn("cannot write %s: %s", log->path, strerror(errno));
	if (!stored)
		close_file(log);
	log->failing = !stored;
	log->pending.len = 0;
}

void console_log_close(struct console_log *log)
{
	if (!log)
		return;
	close_file(log);
	buf_free(&log->pending);
	free(log->path);
	free(log->older_path);
	free(log);
}
