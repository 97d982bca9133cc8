#include "report/build.h"

#include "base/text.h"
#include "executor/wire.h"

#include <fts.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

static bool has_file(const char *folder, const char *name)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", folder, name);

	return access(path, F_OK) == 0;
}

/* The length of the module's name in a file's name, or 0 if the file is no module. */
static size_t module_name_len(const char *name)
{
	static const char *const endings[] = { ".ko", ".ko.gz", ".ko.xz", ".ko.zst" };

	for (size_t i = 0; i < ARRAY_LEN(endings); i++)
		if (text_ends_with(name, endings[i]))
			return strlen(name) - strlen(endings[i]);
	return 0;
}

/* Of two modules with one name, the first stays. */
static void add_module(struct build *build, const char *path, const char *file_name)
{
	char *name = xstrndup(file_name, module_name_len(file_name));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	if (build_module(build, span_of(name)))
		free(name);
	else
		PUSH(build->files, build->file_count,
		     ((struct build_file){ name, xstrdup(path), wire_module_hash(name) }));
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool add_modules(struct build *build, const char *path, struct error *err)
{
	SCOPED(freep) char *root = xstrdup(path);
	struct stat status;

	if (stat(path, &status))
		return error_errno(err, ERROR_INPUT, "%s", path);
	if (!S_ISDIR(status.st_mode)) {
		const char *name = basename(root);

		if (!module_name_len(name))
			return error_set(err, ERROR_INPUT, "%s is neither a .ko file nor a folder", path);
		add_module(build, path, name);
		return true;
	}
	FTS *walk = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
			     compare_names);

	if (!walk)
		return error_errno(err, ERROR_INPUT, "%s", path);
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && module_name_len(entry->fts_name))
			add_module(build, entry->fts_path, entry->fts_name);
	fts_close(walk);
	return true;
}

static bool read_vmlinux(struct build *build, struct error *err)
{
	SCOPED(open_file_close) struct open_file open = { 0 };

	if (!build_open_debug_info(build, &build->files[0], &open, err))
		return false;
	if (open.object->header.e_type == ET_REL)
		return error_set(err, ERROR_INPUT, "%s is a module or an object file, not vmlinux", open.object->path);
	build->build_id = xstrdup(open.object->build_id);
	debug_info_find_folders(open.info, &build->folders);
	return true;
}

static bool find_tree(struct build *build, const char *given, const char *folder, struct error *err)
{
	/* Kbuild leaves this link in a separate output folder. */
	SCOPED(freep) char *link = xasprintf("%s/source", folder);
	const char *compiled_in = build->folders.source && *build->folders.source == '/' ? build->folders.source : NULL;
	const char *const candidates[] = { given, link, folder, compiled_in };

	if (given && !has_file(given, "MAINTAINERS"))
		return error_set(err, ERROR_INPUT, "%s is not a kernel tree: it has no MAINTAINERS", given);
	for (size_t i = 0; i < ARRAY_LEN(candidates) && !build->tree; i++)
		if (candidates[i] && has_file(candidates[i], "MAINTAINERS"))
			build->tree = xstrdup(candidates[i]);
	return true;
}

bool build_find(struct build *build, const struct symbolizer_paths *paths, struct error *err)
{
	SCOPED(freep) char *copy = xstrdup(paths->objects);
	struct stat status;

	if (stat(paths->objects, &status))
		return error_errno(err, ERROR_INPUT, "%s", paths->objects);
	bool is_folder = S_ISDIR(status.st_mode);
	const char *folder = is_folder ? copy : dirname(copy);
	char *vmlinux = is_folder ? xasprintf("%s/vmlinux", folder) : xstrdup(paths->objects);

	PUSH(build->files, build->file_count, ((struct build_file){ xstrdup(""), vmlinux, 0 }));
	if (!read_vmlinux(build, err) || !find_tree(build, paths->source, folder, err))
		return false;
	for (size_t i = 0; i < paths->module_count; i++)
		if (!add_modules(build, paths->modules[i], err))
			return false;
	/* A vmlinux that was copied somewhere has nothing to do with the files around it. */
	return !(is_folder || has_file(folder, "modules.order")) || add_modules(build, folder, err);
}

void build_free(struct build *build)
{
	for (size_t i = 0; i < build->file_count; i++) {
		free(build->files[i].module);
		free(build->files[i].path);
	}
	free(build->files);
	free(build->build_id);
	free(build->tree);
	free(build->folders.source);
	free(build->folders.objects);
}

const struct build_file *build_module(const struct build *build, struct span name)
{
	for (size_t i = 0; i < build->file_count; i++)
		if (span_equals(name, build->files[i].module))
			return &build->files[i];
	return NULL;
}

bool build_open_object(const struct build *build, const struct build_file *file, struct open_file *open,
		       struct error *err)
{
	if (open->object && !object_overwritten(open->object))
		return true;
	open_file_close(open);
	open->object = object_open(file->path, err);
	if (!open->object)
		return false;
	if (*file->module || !build->build_id || strcmp(open->object->build_id, build->build_id) == 0)
		return true;
	open_file_close(open);
	return error_set(err, ERROR_INPUT, "%s was replaced by another build while it was in use", file->path);
}

bool build_open_debug_info(const struct build *build, const struct build_file *file, struct open_file *open,
			   struct error *err)
{
	if (!build_open_object(build, file, open, err))
		return false;
	if (!open->info)
		open->info = debug_info_open(open->object, &build->folders, err);
	return open->info;
}

void open_file_close(struct open_file *open)
{
	debug_info_close(open->info);
	object_close(open->object);
	*open = (struct open_file){ 0 };
}
