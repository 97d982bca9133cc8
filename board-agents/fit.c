#include "board-agents/fit.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/demo_scripts.h"
#include "board-agents/tree.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DTB_MAGIC "\xd0\x0d\xfe\xed"
/* What arm64's boot protocol allows. */
#define MAX_DTB_BYTES (2 << 20)

static bool keep_path(char kept[PATH_MAX], const char *path, struct error *err)
{
	return snprintf(kept, PATH_MAX, "%s", path) < PATH_MAX ||
	       error_set(err, ERROR_INPUT, "a path is longer than %d bytes", PATH_MAX - 1);
}

static bool build_stock_root(enum arch arch, char root[PATH_MAX], const struct interrupt *interrupt, struct error *err)
{
	SCOPED(buf_free) struct buf output = { 0 };

	if (!demo_script_run("build-root", arch, NULL, interrupt, &output, err))
		return error_prefix(err, "build the stock RAM root, as the kernel names no root");
	if (output.len && output.data[output.len - 1] == '\n')
		output.len--;
	return keep_path(root, buf_str(&output), err);
}

struct dtb_search {
	const char *name;
	char *found; /* a path */
	char *nearest;
	unsigned distance;
};

/* arm64 keeps device trees in a folder for each vendor, which the name may leave out. */
static bool consider(void *ctx, const struct tree_entry *entry, struct error *err)
{
	struct dtb_search *search = ctx;
	const char *name = strchr(search->name, '/') ? entry->name : basename(entry->name);
	unsigned distance = text_distance(name, search->name);

	if (S_ISDIR(entry->mode) || !text_ends_with(name, ".dtb"))
		return true;
	if (!search->nearest || distance < search->distance) {
		free(search->nearest);
		search->nearest = xstrdup(name);
		search->distance = distance;
	}
	if (strcmp(name, search->name) != 0)
		return true;
	if (search->found)
		return error_set(err, ERROR_INPUT, "both %s and %s have that name", search->found, entry->path);
	search->found = xstrdup(entry->path);
	return true;
}

static bool find_dtb(const struct image *image, const char *name, char path[PATH_MAX], struct error *err)
{
	if (name[0] == '/')
		return keep_path(path, name, err);
	if (!image->dtbs)
		return error_set(err, ERROR_INPUT, "kernel %s has no dtbs folder to find %s in", image->name, name);
	SCOPED(freep) char *direct = xasprintf("%s/%s", image->dtbs, name);

	if (access(direct, F_OK) == 0)
		return keep_path(path, direct, err);
	struct dtb_search search = { .name = name };
	bool walked = tree_walk(image->dtbs, consider, &search, err);
	SCOPED(freep) char *found = search.found;
	SCOPED(freep) char *nearest = search.nearest;

	if (!walked)
		return false;
	if (found)
		return keep_path(path, found, err);
	if (nearest)
		return error_set(err, ERROR_INPUT, "%s holds no %s; the nearest is '%s'", image->dtbs, name, nearest);
	return error_set(err, ERROR_INPUT, "%s holds no device trees", image->dtbs);
}

static bool check_dtb(const char *path, struct error *err)
{
	SCOPED(buf_free) struct buf blob = { 0 };

	return file_read(path, MAX_DTB_BYTES, &blob, err) &&
	       (text_starts_with(buf_str(&blob), DTB_MAGIC) ||
		error_set(err, ERROR_INPUT, "%s is not a compiled device tree", path));
}

bool fit_image(struct image *image, struct fitting *fitting, const struct settings *settings, bool takes_files,
	       const struct interrupt *interrupt, struct error *err)
{
	if (!takes_files && (settings->dtb || settings->overlay))
		return error_set(err, ERROR_INPUT, "%s: the board's deploy method takes no files to it",
				 settings->dtb ? "dtb" : "overlay");
	if (settings->dtb) {
		if (!find_dtb(image, settings->dtb, fitting->dtb, err) || !check_dtb(fitting->dtb, err))
			return error_prefix(err, "dtb");
		image->dtb = fitting->dtb;
	}
	image->overlay = settings->overlay;
	if (!takes_files || !settings->ram_root) {
		image->root = NULL;
	} else if (!image->root && image->stock_root && settings->stock_root) {
		if (!build_stock_root(image->arch, fitting->root, interrupt, err))
			return false;
		image->root = fitting->root;
	}
	return true;
}
