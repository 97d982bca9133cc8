#include "daemon/disk.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/rng.h"
#include "base/text.h"
#include "board-agents/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DISCARDED_MARK ".discarded-"

bool disk_has(const char *dir, const char *name)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", dir, name);

	return access(path, F_OK) == 0;
}

bool disk_remove(const char *dir, const char *name, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", dir, name);

	return file_remove_tree(path, err);
}

bool disk_renew(const char *path, struct error *err)
{
	return file_remove_tree(path, err) && file_make_dirs(path, 0755, err);
}

const char *disk_discard(struct arena *arena, const char *path, struct error *err)
{
	const char *discarded = arena_printf(arena, "%s" DISCARDED_MARK "%016" PRIx64, path, rng_system_seed());

	if (rename(path, discarded) == 0)
		return discarded;
	error_format_errno(err, ERROR_LAB, "cannot remove %s", path);
	return NULL;
}

bool disk_is_discarded(const char *name)
{
	return strstr(name, DISCARDED_MARK) != NULL;
}

int disk_lock(const char *path, const struct interrupt *interrupt, struct error *err)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);

	while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0) {
		bool busy = (fd >= 0 && errno == EWOULDBLOCK) || error_errno(err, ERROR_LAB, "cannot lock %s", path);

		if (!busy || !interrupt_check(interrupt, err)) {
			closep(&fd);
			return -1;
		}
		clock_sleep_ms(INTERRUPT_POLL_MS);
	}
	futimens(fd, NULL);
	return fd;
}

static bool sync_entry(void *ctx, const struct tree_entry *entry, struct error *err)
{
	if (!S_ISREG(entry->mode) && !S_ISDIR(entry->mode))
		return true;
	SCOPED(closep) int fd = open(entry->path, O_RDONLY | O_CLOEXEC);

	return (fd >= 0 && fsync(fd) == 0) || error_errno(err, ERROR_LAB, "cannot write %s", entry->path);
}

bool disk_publish(const char *from, const char *to, struct error *err)
{
	return tree_walk(from, sync_entry, NULL, err) &&
	       (file_rename(from, to) || error_errno(err, ERROR_LAB, "cannot create %s", to));
}

static bool add_usage(void *bytes, const struct tree_entry *entry, struct error *err)
{
	struct stat info;

	if (S_ISREG(entry->mode) && lstat(entry->path, &info) == 0)
		*(uint64_t *)bytes += MIN(info.st_size, info.st_blocks * S_BLKSIZE);
	return true;
}

uint64_t disk_usage(const char *dir)
{
	uint64_t bytes = 0;

	return tree_walk(dir, add_usage, &bytes, &(struct error){ 0 }) ? bytes : 0;
}

void disk_read_tail(int fd, off_t offset, size_t max_bytes, struct buf *out)
{
	struct stat info;

	if (fstat(fd, &info) != 0)
		return;
	off_t start = MAX(offset, info.st_size - (off_t)max_bytes);
	SCOPED(freep) char *text = xmalloc(max_bytes);
	ssize_t len = pread(fd, text, max_bytes, start);

	if (len <= 0)
		return;
	const char *cut = start > offset ? memchr(text, '\n', len - 1) : NULL;
	size_t skip = cut ? (size_t)(cut + 1 - text) : 0;

	buf_add(out, text + skip, len - skip);
}

void disk_read_printable_tail(int fd, size_t max_bytes, struct buf *out)
{
	SCOPED(buf_free) struct buf raw = { 0 };

	disk_read_tail(fd, 0, max_bytes, &raw);
	text_add_printable(out, buf_str(&raw), raw.len, true);
}

const char *const *disk_read_names(struct arena *arena, const char *dir, struct error *err)
{
	struct dirent **entries = NULL;
	int count = scandir(dir, &entries, NULL, alphasort);

	if (count < 0 && errno != ENOENT && errno != ENOTDIR) {
		error_format_errno(err, ERROR_LAB, "%s", dir);
		return NULL;
	}
	const char **names = arena_array(arena, MAX(count, 0) + 1, sizeof(*names)), **next = names;

	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
			*next++ = arena_strdup(arena, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return names;
}

const char *const *disk_list(struct arena *arena, const char *dir)
{
	const char *const *names = disk_read_names(arena, dir, &(struct error){ 0 });

	return names ? names : arena_array(arena, 1, sizeof(*names));
}
