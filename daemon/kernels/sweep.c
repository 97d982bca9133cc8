/* The work trees and repositories that have gone out of use. */
#include "daemon/kernels/workshop_state.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/text.h"
#include "daemon/data/pin.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/kernels/mirror.h"
#include "daemon/store/kernel_rows.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

struct sweep {
	struct workshop *workshop;
	int64_t oldest_date;
	struct arena arena;
	json_t *needed;		/* paths below the workshop's folder, as keys */
	const char **discarded; /* absolute */
	size_t ndiscarded;
};

static void sweep_free(struct sweep *sweep)
{
	arena_free(&sweep->arena);
	json_decref(sweep->needed);
	free(sweep->discarded);
}

static const char *join(struct sweep *sweep, const char *dir, const char *name)
{
	return arena_printf(&sweep->arena, "%s/%s", dir, name);
}

static void need_mirror(struct sweep *sweep, const char *component, const struct source_config *source)
{
	SCOPED(freep) char *name = mirror_name(component, source);

	json_object_set_new(sweep->needed, name, json_true());
}

static void need_sources(struct sweep *sweep, const struct config *config)
{
	for (const struct kernel_config *kernel = config->kernels; kernel < config->kernels + config->nkernels;
	     kernel++) {
		need_mirror(sweep, kernel->name, &kernel->source);
		for (size_t i = 0; i < kernel->nexternals; i++)
			need_mirror(sweep, kernel->externals[i]->name, &kernel->externals[i]->source);
	}
}

static void need_parts(struct sweep *sweep, const json_t *record)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(record, "parts"), i, part) {
		char *src = arena_strdup(&sweep->arena, field_text(part, "compiled_in"));

		json_object_set_new(sweep->needed, dirname(dirname(src)), json_true());
		json_object_set_new(sweep->needed, field_text(part, "repository"), json_true());
	}
}

static bool need_builds(struct sweep *sweep, struct error *err)
{
	json_auto_t *records = store_get_kernel_builds(sweep->workshop->store, NULL, err);
	const json_t *record;
	size_t i;

	json_array_foreach(records, i, record)
		if (field_is(record, "state", "built"))
			need_parts(sweep, record);
	return records != NULL;
}

static bool is_old(const struct sweep *sweep, const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && info.st_mtime < sweep->oldest_date;
}

/* Of each folder in parent, which is below the workshop's, lock_file has the date of the last use. */
static bool discard_unused(struct sweep *sweep, const char *parent, const char *lock_file, struct error *err)
{
	const char *dir = join(sweep, sweep->workshop->dir, parent);

	for (const char *const *name = disk_list(&sweep->arena, dir); *name; name++) {
		const char *path = join(sweep, dir, *name);

		if (!disk_is_discarded(*name)) {
			if (json_object_get(sweep->needed, join(sweep, parent, *name)) ||
			    !is_old(sweep, join(sweep, path, lock_file)))
				continue;
			path = disk_discard(&sweep->arena, path, err);
		}
		if (!path)
			return false;
		PUSH(sweep->discarded, sweep->ndiscarded, path);
	}
	return true;
}

static bool discard_workspaces(struct sweep *sweep, struct error *err)
{
	const char *dir = join(sweep, sweep->workshop->dir, WORK_DIR);

	for (const char *const *kernel = disk_list(&sweep->arena, dir); *kernel; kernel++)
		if (rmdir(join(sweep, dir, *kernel)) != 0 &&
		    !discard_unused(sweep, join(sweep, WORK_DIR, *kernel), WORKSPACE_LOCK_FILE, err))
			return false;
	return true;
}

/* Each working tree that was ever tried has left one, and a CI job's tree has a new path each time. */
static void remove_old_indexes(struct sweep *sweep, const char *repository)
{
	for (const char *const *name = disk_list(&sweep->arena, repository); *name; name++)
		if (text_starts_with(*name, MIRROR_INDEX_PREFIX) && is_old(sweep, join(sweep, repository, *name)))
			unlink(join(sweep, repository, *name));
}

static bool discard_mirrors(struct sweep *sweep, struct error *err)
{
	const char *dir = join(sweep, sweep->workshop->dir, MIRRORS_DIR);

	if (data_is_pinned(sweep->workshop->state_dir))
		return true;
	for (const char *const *name = disk_list(&sweep->arena, dir); *name; name++)
		remove_old_indexes(sweep, join(sweep, dir, *name));
	return discard_unused(sweep, MIRRORS_DIR, MIRROR_LOCK_FILE, err);
}

/* An order may use any of them, and none begins while the lock is held. */
static bool discard(struct sweep *sweep, struct error *err)
{
	LOCKED(&sweep->workshop->lock);
	for (const struct pin *pin = sweep->workshop->pins; pin; pin = pin->next)
		if (!pin->id)
			return true;
	return need_builds(sweep, err) && discard_workspaces(sweep, err) && discard_mirrors(sweep, err);
}

bool workshop_sweep(struct workshop *workshop, const struct config *config, const struct limits *limits,
		    struct removed *removed, struct error *err)
{
	SCOPED(sweep_free) struct sweep sweep = { workshop, limits->oldest_date, .needed = json_object() };
	bool all_gone = true;

	need_sources(&sweep, config);
	if (!discard(&sweep, err))
		return false;
	for (size_t i = 0; i < sweep.ndiscarded; i++) {
		const struct holding folder = { .bytes = disk_usage(sweep.discarded[i]) };

		if (file_remove_tree(sweep.discarded[i], err))
			removed_add(removed, &folder);
		else
			all_gone = false;
	}
	return all_gone;
}
