#include "console/logdir.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* The live file gets an eighth of the cap, but no more than is quickly compressed in memory. */
#define SHARES 8
#define MAX_LIVE_BYTES (16 << 20)
#define MAX_ARCHIVES 99
#define LEVEL 3

struct console_logdir {
	char *path;
	int fd;
	uint64_t file_bytes, max_file_bytes, max_archived_bytes;
};

static void close_file(struct console_logdir *logdir)
{
	closep(&logdir->fd);
	logdir->fd = -1;
}

static bool open_file(struct console_logdir *logdir, struct error *err)
{
	struct stat info;

	close_file(logdir);
	logdir->fd = open(logdir->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (logdir->fd < 0 || fstat(logdir->fd, &info) != 0)
		return error_errno(err, ERROR_LAB, "cannot write %s", logdir->path);
	logdir->file_bytes = info.st_size;
	return true;
}

static char *archive_path(const struct console_logdir *logdir, unsigned number)
{
	return xasprintf("%s.%u.zst", logdir->path, number);
}

static bool compress_file(const char *path, struct buf *out, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!file_read(path, INT_MAX, &text, err))
		return false;
	size_t room = ZSTD_compressBound(text.len);
	size_t len = ZSTD_compress(buf_reserve(out, room), room, text.data, text.len, LEVEL);

	if (ZSTD_isError(len))
		return error_set(err, ERROR_LAB, "cannot compress %s: %s", path, ZSTD_getErrorName(len));
	out->len += len;
	return true;
}

/* Removes the oldest archives, so that one of new_bytes fits. Returns the first number that is then free. */
static unsigned prune(const struct console_logdir *logdir, uint64_t new_bytes)
{
	uint64_t total_bytes = new_bytes;
	unsigned first_free = MAX_ARCHIVES;

	for (unsigned n = 1; n <= MAX_ARCHIVES; n++) {
		SCOPED(freep) char *path = archive_path(logdir, n);
		struct stat info;
		bool exists = stat(path, &info) == 0;

		total_bytes += exists ? info.st_size : 0;
		if (exists && (total_bytes > logdir->max_archived_bytes || n == MAX_ARCHIVES))
			exists = unlink(path) != 0;
		if (!exists)
			first_free = MIN(first_free, n);
	}
	return first_free;
}

/* Only the archives before the first gap move, so a rotation that keeps failing does not push the others out. */
static bool make_way(const struct console_logdir *logdir, uint64_t new_bytes, struct error *err)
{
	for (unsigned n = prune(logdir, new_bytes); n > 1; n--) {
		SCOPED(freep) char *from = archive_path(logdir, n - 1);
		SCOPED(freep) char *to = archive_path(logdir, n);

		if (rename(from, to) != 0)
			return error_errno(err, ERROR_LAB, "cannot rename %s", from);
	}
	return true;
}

static bool rotate(struct console_logdir *logdir, struct error *err)
{
	SCOPED(freep) char *newest = archive_path(logdir, 1);
	SCOPED(buf_free) struct buf packed = { 0 };

	if (!compress_file(logdir->path, &packed, err) || !make_way(logdir, packed.len, err) ||
	    !file_write(newest, packed.data, packed.len, 0600, err))
		return false;
	if (unlink(logdir->path) != 0)
		return error_errno(err, ERROR_LAB, "cannot remove %s", logdir->path);
	return open_file(logdir, err);
}

static bool append(struct console_logdir *logdir, const char *data, size_t len, struct error *err)
{
	if (logdir->fd < 0 && !open_file(logdir, err))
		return false;
	while (len) {
		if (logdir->file_bytes >= logdir->max_file_bytes && !rotate(logdir, err))
			return false;
		size_t part = MIN(len, logdir->max_file_bytes - logdir->file_bytes);

		if (!file_write_all(logdir->fd, data, part))
			return error_errno(err, ERROR_LAB, "cannot write %s", logdir->path);
		logdir->file_bytes += part;
		data += part;
		len -= part;
	}
	return true;
}

bool console_logdir_append(struct console_logdir *logdir, const char *data, size_t len, struct error *err)
{
	if (append(logdir, data, len, err))
		return true;
	close_file(logdir);
	return false;
}

/* The last run may have ended in the middle of a line. */
static bool ends_mid_line(const struct console_logdir *logdir)
{
	char last;

	return logdir->file_bytes && pread(logdir->fd, &last, 1, (off_t)logdir->file_bytes - 1) == 1 && last != '\n';
}

struct console_logdir *console_logdir_open(const char *dir, uint64_t max_bytes, struct error *err)
{
	struct console_logdir *logdir = xmalloc(sizeof(*logdir));
	uint64_t live_bytes = MIN(max_bytes / SHARES, MAX_LIVE_BYTES);

	*logdir = (struct console_logdir){
		.path = xasprintf("%s/console.log", dir),
		.fd = -1,
		.max_file_bytes = live_bytes,
		.max_archived_bytes = max_bytes - live_bytes,
	};
	if (!open_file(logdir, err)) {
		console_logdir_close(logdir);
		return NULL;
	}
	/* A full disk must not keep the console from opening. The first output will report it. */
	if (ends_mid_line(logdir) && !append(logdir, "\n", 1, &(struct error){ 0 }))
		close_file(logdir);
	return logdir;
}

void console_logdir_close(struct console_logdir *logdir)
{
	if (!logdir)
		return;
	close_file(logdir);
	free(logdir->path);
	free(logdir);
}
