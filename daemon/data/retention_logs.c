/* The logs of consoles, harnesses, boot tests and builds. Those that are still written to stay. */
#include "daemon/data/retention.h"

#include "base/text.h"
#include "daemon/disk.h"
#include "daemon/fields.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct log_file {
	const char *path;
	ino_t inode;
};

struct logs {
	struct arena arena;
	struct holding *all;
	size_t count;
};

static void logs_free(struct logs *logs)
{
	arena_free(&logs->arena);
	free(logs->all);
}

static const char *join(struct logs *logs, const char *dir, const char *name)
{
	return arena_printf(&logs->arena, "%s/%s", dir, name);
}

static void add(struct logs *logs, const char *path, bool needed)
{
	struct log_file file = { .path = arena_strdup(&logs->arena, path) };
	struct stat info;

	if (lstat(file.path, &info) != 0 || !S_ISREG(info.st_mode))
		return;
	file.inode = info.st_ino;

	const struct holding holding = { info.st_mtime, info.st_size, needed,
					 .what = arena_memdup(&logs->arena, &file, sizeof(file)) };

	PUSH(logs->all, logs->count, holding);
}

static void add_console(struct logs *logs, const char *dir)
{
	add(logs, join(logs, dir, "console.log"), true);
	for (const char *const *name = disk_list(&logs->arena, dir); *name; name++)
		if (text_starts_with(*name, "console.log.") && text_ends_with(*name, ".zst"))
			add(logs, join(logs, dir, *name), false);
}

static void add_each(struct logs *logs, const char *dir, void (*add_folder)(struct logs *logs, const char *dir))
{
	for (const char *const *name = disk_list(&logs->arena, dir); *name; name++)
		add_folder(logs, join(logs, dir, *name));
}

static void add_harness_on_board(struct logs *logs, const char *dir)
{
	add(logs, join(logs, dir, "log"), true);
	add(logs, join(logs, dir, "log.old"), false);
}

static void add_harness(struct logs *logs, const char *dir)
{
	add_each(logs, dir, add_harness_on_board);
}

static void add_boot_tests(struct logs *logs, const char *dir)
{
	for (const char *const *name = disk_list(&logs->arena, dir); *name; name++)
		if (strstr(*name, "-boot-") && text_ends_with(*name, ".log"))
			add(logs, join(logs, dir, *name), false);
}

static bool add_builds(struct logs *logs, struct workshop *workshop, struct error *err)
{
	json_auto_t *builds = workshop_history(workshop, NULL, err);
	const json_t *build;
	size_t i;

	json_array_foreach(builds, i, build)
		if (field_text(build, "log")[0])
			add(logs, field_text(build, "log"), field_is(build, "state", "built"));
	return builds != NULL;
}

/* A console's archives move up a number when its log rotates, so the name may be a newer one's by now. */
static bool is_in_place(const struct log_file *file)
{
	struct stat info;

	return lstat(file->path, &info) == 0 && info.st_ino == file->inode;
}

bool retention_logs(const struct retention *retention, const struct limits *limits, struct removed *removed,
		    struct error *err)
{
	SCOPED(logs_free) struct logs logs = { 0 };

	add_each(&logs, join(&logs, retention->state_dir, "boards"), add_console);
	add_each(&logs, join(&logs, retention->state_dir, "harnesses"), add_harness);
	add_boot_tests(&logs, join(&logs, retention->state_dir, "campaigns"));
	if (!add_builds(&logs, retention->workshop, err))
		return false;
	limits_sort(logs.all, logs.count);
	limits_apply(limits, logs.all, logs.count);
	for (size_t i = 0; i < logs.count; i++) {
		const struct log_file *file = logs.all[i].what;

		if (!logs.all[i].goes || !is_in_place(file))
			continue;
		if (unlink(file->path) != 0 && errno != ENOENT)
			return error_errno(err, ERROR_LAB, "%s", file->path);
		removed_add(removed, &logs.all[i]);
	}
	return true;
}
