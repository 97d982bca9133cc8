/* Saved emulated boards. Each is a folder, which is touched at each use and locked while it is read or made. */
#include "daemon/data/retention.h"

#include "base/clock.h"
#include "daemon/disk.h"
#include "daemon/store/retention_rows.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_USE_SECONDS 600

/*
 * A board may come to wait for the lock while the files go, so the folder stays until the next round, with its date.
 * Without the facts, what is left is not taken for a snapshot.
 */
static bool empty(const struct holding *snapshot, struct removed *removed, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *dir = snapshot->what;
	SCOPED(closep) int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat info;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &info) != 0)
		return errno == ENOENT || errno == EWOULDBLOCK || error_errno(err, ERROR_LAB, "%s", dir);
	if (info.st_mtime != snapshot->date)
		return true;
	if (!disk_remove(dir, "facts", err))
		return false;
	for (const char *const *name = disk_list(&arena, dir); *name; name++)
		if (!disk_remove(dir, *name, err))
			return false;
	futimens(fd, (const struct timespec[]){ info.st_atim, info.st_mtim });
	removed_add(removed, snapshot);
	return true;
}

/* That of an earlier round, or of a boot that was interrupted. */
static void remove_if_unlocked(const char *empty_dir)
{
	SCOPED(closep) int fd = open(empty_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		rmdir(empty_dir);
}

bool retention_snapshots(const struct retention *retention, const struct limits *limits, struct removed *removed,
			 struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *top = arena_printf(&arena, "%s/snapshots", retention->state_dir);
	SCOPED(freep) struct holding *all = NULL;
	int64_t in_use_since = clock_date() - IN_USE_SECONDS;
	size_t count = 0;

	/* A board that has not crashed for hours still runs from the one that it last restored. */
	if (!store_earliest_open_run(retention->store, &in_use_since, err))
		return false;
	for (const char *const *name = disk_list(&arena, top); *name; name++) {
		const char *dir = arena_printf(&arena, "%s/%s", top, *name);
		struct stat info;

		if (lstat(dir, &info) != 0 || !S_ISDIR(info.st_mode))
			continue;
		if (!disk_list(&arena, dir)[0]) {
			if (info.st_mtime < in_use_since)
				remove_if_unlocked(dir);
			continue;
		}
		const struct holding snapshot = { info.st_mtime, disk_usage(dir), info.st_mtime >= in_use_since,
						  .what = dir };

		PUSH(all, count, snapshot);
	}
	limits_sort(all, count);
	limits_apply(limits, all, count);
	for (size_t i = 0; i < count; i++)
		if (all[i].goes && !empty(&all[i], removed, err))
			return false;
	return true;
}
