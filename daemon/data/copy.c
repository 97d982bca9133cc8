#include "daemon/data/copy.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define CHUNK_BYTES (1 << 30)

/* Root may be copying, and a restore gives the copy to the lab's user, who can make links. */
static bool check_origin(const struct copying *copying, const char *path, int fd, uid_t owner, struct error *err)
{
	struct stat top;

	if (stat(copying->from, &top) != 0)
		return error_errno(err, ERROR_LAB, "%s", path);
	if (owner == top.st_uid)
		return true;
	SCOPED(freep) char *handle = xasprintf("/proc/self/fd/%d", fd);
	SCOPED(freep) char *real = realpath(handle, NULL), *real_top = realpath(copying->from, NULL);

	if (!real || !real_top)
		return error_errno(err, ERROR_LAB, "%s", path);
	return text_below(real_top, real) ||
	       error_set(err, ERROR_LAB, "%s leads to %s, which is outside %s and has another owner", path, real,
			 copying->from);
}

static bool copy_file(struct copying *copying, const char *from, const char *to, struct error *err)
{
	SCOPED(closep) int in = open(from, O_RDONLY | O_CLOEXEC);
	struct stat info;
	ssize_t sent;

	if (in < 0 || fstat(in, &info) != 0)
		return errno == ENOENT || error_errno(err, ERROR_LAB, "%s", from);
	if (!check_origin(copying, from, in, info.st_uid, err))
		return false;
	SCOPED(closep) int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, info.st_mode & ACCESSPERMS);

	if (out < 0)
		return error_errno(err, ERROR_LAB, "cannot write %s", to);
	while ((sent = sendfile(out, in, NULL, CHUNK_BYTES)) > 0)
		copying->bytes += sent;
	return (sent == 0 && futimens(out, (const struct timespec[]){ info.st_atim, info.st_mtim }) == 0) ||
	       error_errno(err, ERROR_LAB, "cannot copy %s to %s", from, to);
}

static bool copy_link(const char *from, const char *to, struct error *err)
{
	char target[PATH_MAX + 1] = "";

	return (readlink(from, target, PATH_MAX) > 0 && symlink(target, to) == 0) ||
	       error_errno(err, ERROR_LAB, "cannot copy %s to %s", from, to);
}

struct folder {
	struct copying *copying;
	const char *to;
};

static bool copy_member(void *ctx, const struct tree_entry *entry, struct error *err)
{
	const struct folder *folder = ctx;
	SCOPED(freep) char *to = xasprintf("%s/%s", folder->to, entry->name);

	if (S_ISDIR(entry->mode))
		return file_make_dirs(to, (entry->mode & ACCESSPERMS) | S_IRWXU, err);
	if (S_ISLNK(entry->mode))
		return copy_link(entry->path, to, err);
	return !S_ISREG(entry->mode) || copy_file(folder->copying, entry->path, to, err);
}

bool copy_entry(struct copying *copying, const char *name, struct error *err)
{
	SCOPED(freep) char *from = xasprintf("%s/%s", copying->from, name);
	SCOPED(freep) char *to = xasprintf("%s/%s", copying->to, name), *parent = xstrdup(to);
	struct stat info;

	if (stat(from, &info) != 0)
		return errno == ENOENT || errno == ENOTDIR || error_errno(err, ERROR_LAB, "%s", from);
	if (!S_ISDIR(info.st_mode))
		return !S_ISREG(info.st_mode) ||
		       (file_make_dirs(dirname(parent), 0755, err) && copy_file(copying, from, to, err));
	if (file_make_dirs(to, (info.st_mode & ACCESSPERMS) | S_IRWXU, err) &&
	    tree_walk(from, copy_member, &(struct folder){ copying, to }, err))
		return true;
	err->kind = ERROR_LAB;
	return false;
}
