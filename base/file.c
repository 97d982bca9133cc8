#include "base/file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_BYTES 65536

bool file_read(const char *path, size_t max_bytes, struct buf *out, struct error *err)
{
	bool is_stdin = strcmp(path, "-") == 0;
	const char *name = is_stdin ? "standard input" : path;
	SCOPED(closep) int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
	size_t start = out->len;

	if (fd < 0)
		return error_errno(err, ERROR_INPUT, "%s", name);
	for (;;) {
		ssize_t got = read(fd, buf_reserve(out, READ_BYTES), READ_BYTES);

		if (got == 0)
			return true;
		if (got < 0 && errno != EINTR)
			return error_errno(err, ERROR_INPUT, "%s", name);
		out->len += MAX(got, 0);
		if (out->len - start > max_bytes)
			return error_set(err, ERROR_INPUT, "%s: larger than the limit of %zu bytes", name, max_bytes);
	}
}

bool file_read_text(const char *path, size_t max_bytes, struct buf *out, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!file_read(path, max_bytes, &text, err))
		return false;
	text_normalize(&text);
	buf_add(out, text.data, text.len);
	return true;
}

bool file_write_all(int fd, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t wrote = write(fd, (const char *)data + done, len - done);

		if (wrote < 0 && errno != EINTR)
			return false;
		done += MAX(wrote, 0);
	}
	return true;
}

bool file_rename(const char *from, const char *to)
{
	if (rename(from, to) != 0)
		return false;
	SCOPED(freep) char *copy = xstrdup(to);
	SCOPED(closep) int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Not every file system can do this. */
	if (fd >= 0)
		fsync(fd);
	return true;
}

bool file_write(const char *path, const void *data, size_t len, mode_t mode, struct error *err)
{
	SCOPED(freep) char *partial = xasprintf("%s.XXXXXX", path);
	SCOPED(closep) int fd = mkostemp(partial, O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, ERROR_LAB, "cannot write %s", path);
	if (fchmod(fd, mode) == 0 && file_write_all(fd, data, len) && fsync(fd) == 0 && file_rename(partial, path))
		return true;
	error_format_errno(err, ERROR_LAB, "cannot write %s", path);
	unlink(partial);
	return false;
}

bool file_make_dirs(const char *path, mode_t mode, struct error *err)
{
	SCOPED(freep) char *partial = xstrdup(path);
	struct stat info;

	/* Or the last folder would be made as a parent, without its mode. */
	for (size_t len = strlen(partial); len > 1 && partial[len - 1] == '/'; len--)
		partial[len - 1] = '\0';
	for (char *slash = strchr(partial, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (partial[0] && mkdir(partial, 0755) != 0 && errno != EEXIST)
			return error_errno(err, ERROR_LAB, "cannot create %s", partial);
		*slash = '/';
	}
	if (mkdir(path, mode) != 0 && errno != EEXIST)
		return error_errno(err, ERROR_LAB, "cannot create %s", path);
	if (stat(path, &info) != 0 || !S_ISDIR(info.st_mode))
		return error_set(err, ERROR_LAB, "%s is not a folder", path);
	return true;
}

/* An entry that somebody else has just removed must not end the walk. */
static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool file_remove_tree(const char *path, struct error *err)
{
	if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0 && (errno != ENOENT || access(path, F_OK) == 0))
		return error_errno(err, ERROR_LAB, "cannot remove %s", path);
	return true;
}
