#include "daemon/coverage/atlas.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/kernels/settings.h"
#include "daemon/kernels/workshop.h"
#include "daemon/lab_state.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define ATLAS_DIR "source-maps"
/* It is part of the key, so that a file of another layout is made anew. */
#define LAYOUT 1

/* A file starts with this. The blocks, the marks, the names and the places as JSON follow. */
struct head {
	uint64_t key;
	uint64_t nblocks, nmarks, names_len, places_len;
	uint32_t identity, build_id;
};

static void stamp(struct buf *stamps, const char *path)
{
	struct stat info = { 0 };

	if (path && stat(path, &info) == 0)
		buf_printf(stamps, "%s %ju %jd %jd.%ld", path, (uintmax_t)info.st_ino, (intmax_t)info.st_size,
			   (intmax_t)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
	buf_putc(stamps, '\n');
}

/* Changes with the current build, and with any file that lab.conf names for it. */
static bool find_key(struct lab *lab, const struct kernel_config *kernel, uint64_t *key, struct error *err)
{
	json_auto_t *current =
		kernel_is_all_prebuilt(kernel) ? json_null() : workshop_current(lab->workshop, kernel->name, err);
	SCOPED(freep) char *index = kernel->module_tree ? xasprintf("%s/modules.dep", kernel->module_tree) : NULL;
	const char *source = conf_text(kernel->section, "source");
	SCOPED(buf_free) struct buf stamps = { 0 };

	buf_printf(&stamps, "%d %lld %s %s\n", LAYOUT, field_integer(current, "id"), field_text(current, "identity"),
		   source ? source : "");
	stamp(&stamps, kernel->image);
	stamp(&stamps, kernel->vmlinux);
	stamp(&stamps, index);
	for (const char *const *module = kernel->modules; module && *module; module++)
		stamp(&stamps, *module);
	*key = XXH3_64bits(stamps.data, stamps.len);
	return current;
}

static uint64_t size_of(const struct head *head)
{
	return sizeof(*head) + head->nblocks * sizeof(uint64_t) + head->nmarks * sizeof(struct mark) + head->names_len +
	       head->places_len;
}

static bool load(struct atlas *atlas, const char *path, uint64_t key)
{
	SCOPED(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct head head;
	struct stat info;

	if (fd < 0 || read(fd, &head, sizeof(head)) != sizeof(head) || head.key != key || fstat(fd, &info) != 0 ||
	    (uint64_t)info.st_size != size_of(&head))
		return false;
	char *mapping = mmap(NULL, info.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	if (mapping == MAP_FAILED)
		return false;
	uint64_t *blocks = (uint64_t *)(mapping + sizeof(head));
	struct mark *marks = (struct mark *)(blocks + head.nblocks);
	char *names = (char *)(marks + head.nmarks);

	*atlas = (struct atlas){
		.map = { blocks, head.nblocks, marks, head.nmarks, names, head.names_len, head.identity,
			 head.build_id },
		.places = json_loadb(names + head.names_len, head.places_len, 0, NULL),
		.mapping = mapping,
		.mapped_bytes = info.st_size,
	};
	return true;
}

static bool save(const struct atlas *atlas, const char *path, uint64_t key, struct error *err)
{
	const struct source_map *map = &atlas->map;
	SCOPED(freep) char *places = json_dumps(atlas->places, JSON_COMPACT);
	SCOPED(freep) char *dir = xstrdup(path), *draft = xasprintf("%s.new", path);
	const struct head head = {
		key, map->nblocks, map->nmarks, map->names_len, strlen(places), map->identity, map->build_id,
	};

	if (!file_make_dirs(dirname(dir), 0750, err))
		return false;
	SCOPED(closep) int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);

	if (fd >= 0 && file_write_all(fd, &head, sizeof(head)) &&
	    file_write_all(fd, map->blocks, map->nblocks * sizeof(*map->blocks)) &&
	    file_write_all(fd, map->marks, map->nmarks * sizeof(*map->marks)) &&
	    file_write_all(fd, map->names, map->names_len) && file_write_all(fd, places, head.places_len) &&
	    fsync(fd) == 0 && rename(draft, path) == 0)
		return true;
	error_format_errno(err, ERROR_LAB, "cannot keep the source map in %s", path);
	unlink(draft);
	return false;
}

static json_t *folder_of(const char *path)
{
	SCOPED(freep) char *copy = xstrdup(path);

	return json_text(dirname(copy));
}

static json_t *describe_places(const struct kernel_config *kernel, const struct kernel_build *build)
{
	json_t *modules = json_array(), *parts = json_array();

	for (const char *const *module = kernel->modules; module && *module; module++)
		json_array_append_new(modules, folder_of(*module));
	for (size_t i = 0; build && i < build->nparts; i++)
		json_array_append_new(parts,
				      json_pack("{s:o, s:o, s:o}", "repository", json_text(build->parts[i].repository),
						"built", json_text(build->parts[i].built), "compiled_in",
						json_text(build->parts[i].compiled_in)));
	return json_pack("{s:o, s:o, s:o}", "objects", folder_of(kernel->vmlinux), "modules", modules, "parts", parts);
}

static bool is_any_file(const void *ctx, const char *file)
{
	return true;
}

/* source_map_read() opens prebuilt files apart from the daemon. */
static bool survey(struct atlas *atlas, struct lab *lab, const struct kernel_config *kernel, struct error *err)
{
	struct kernel_build *build = NULL;

	if (!kernel_is_all_prebuilt(kernel) && !(build = workshop_choose(lab->workshop, kernel, BUILD_CURRENT, err)))
		return false;
	kernel = build ? build->config : kernel;
	bool ok = kernel->vmlinux ? source_map_read(&atlas->owned, kernel, build, is_any_file, NULL, err)
				  : error_set(err, ERROR_INPUT, "[kernel %s] has no vmlinux", kernel->name);

	atlas->map = atlas->owned;
	atlas->places = ok ? describe_places(kernel, build) : NULL;
	workshop_release(lab->workshop, build);
	return ok;
}

/* Two threads would write into one draft, and one could cut it short after the other has put it in place. */
static bool make(struct atlas *atlas, struct lab *lab, const struct kernel_config *kernel, const char *path,
		 uint64_t key, struct error *err)
{
	static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
	struct error unsaved;

	LOCKED(&making);
	if (load(atlas, path, key))
		return true;
	if (!survey(atlas, lab, kernel, err))
		return false;
	if (lab->mode != LAB_STORED && !save(atlas, path, key, &unsaved))
		log_warn("%s", unsaved.text);
	return true;
}

bool atlas_open(struct atlas *atlas, struct lab *lab, const struct kernel_config *kernel, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/" ATLAS_DIR "/%s", lab->first_config->state_dir, kernel->name);
	uint64_t key;

	return find_key(lab, kernel, &key, err) && (load(atlas, path, key) || make(atlas, lab, kernel, path, key, err));
}

void atlas_close(struct atlas *atlas)
{
	if (atlas->mapping)
		munmap(atlas->mapping, atlas->mapped_bytes);
	source_map_free(&atlas->owned);
	json_decref(atlas->places);
}

/* The first run of marks stays where it is, so that most paths write to no page of the mapping. */
void atlas_narrow(struct atlas *atlas, const char *path)
{
	const struct source_map all = atlas->map;
	struct source_map *map = &atlas->map;

	map->nmarks = 0;
	for (size_t first = 0, end; first < all.nmarks; first = end) {
		end = source_map_end_of_file(&all, first);
		if (!source_path_rest(path, all.names + all.marks[first].file))
			continue;
		if (!map->nmarks)
			map->marks = all.marks + first;
		if (map->marks + map->nmarks != all.marks + first)
			memmove(map->marks + map->nmarks, all.marks + first, (end - first) * sizeof(*all.marks));
		map->nmarks += end - first;
	}
}
