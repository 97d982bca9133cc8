#include "board-agents/harness/gather.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/harness/binary.h"
#include "board-agents/tree.h"
#include "include/labfuzz.h"

#define ORIGIN "$ORIGIN"

struct gathering {
	struct kit *kit;
	const struct gather_order *order;
	struct strings sources; /* the path of each file in bin/ and lib/, as the kit has them */
	bool knows_arch;
};

static bool add_program(struct gathering *gathering, const char *folder, const char *name, const char *source,
			struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", folder, name);
	SCOPED(binary_free) struct binary binary = { 0 };
	SCOPED(buf_free) struct buf bytes = { 0 };

	if (!file_read(source, KIT_MAX_BYTES, &bytes, err))
		return false;
	/* The kernel takes a byte-order mark or a carriage return for part of a script's first line. */
	if (!binary_is_elf(&bytes))
		text_normalize(&bytes);
	if (!text_starts_with(buf_str(&bytes), "#!")) {
		if (!binary_is_elf(&bytes))
			return error_set(err, ERROR_INPUT,
					 "%s is neither an ELF program nor a script that starts with #!", source);
		if (!binary_read(&binary, &bytes, err))
			return error_prefix(err, "%s", source);
		gathering->kit->arch = gathering->knows_arch ? gathering->kit->arch : binary.arch;
		gathering->knows_arch = true;
	}
	PUSH(gathering->sources.at, gathering->sources.count, xstrdup(source));
	return kit_add(gathering->kit, path, &bytes, err);
}

static void add_dir(struct strings *dirs, const char *top, const char *rest)
{
	PUSH(dirs->at, dirs->count, xasprintf("%s%s", top, rest));
}

static void list_dirs(const struct gathering *gathering, const struct binary *user, const char *source,
		      struct strings *dirs)
{
	static const char *const triplets[ARCH_COUNT] = { "x86_64-linux-gnu", "aarch64-linux-gnu" };
	const char *root = gathering->order->sysroot ? gathering->order->sysroot : "", *triplet = triplets[user->arch];
	SCOPED(freep) char *search_path = xstrdup(user->search_path ? user->search_path : "");
	SCOPED(freep) char *origin = xasprintf("%.*s.", (int)(basename(source) - source), source);

	for (const char *const *dir = gathering->order->library_dirs; *dir; dir++)
		add_dir(dirs, *dir, "");
	for (char *rest = search_path, *dir; (dir = strtok_r(rest, ":", &rest));)
		if (text_starts_with(dir, ORIGIN) || text_starts_with(dir, "${ORIGIN}"))
			add_dir(dirs, origin, dir + strlen(ORIGIN) + (dir[1] == '{' ? strlen("{}") : 0));
		else
			add_dir(dirs, root, dir);
	PUSH(dirs->at, dirs->count, xasprintf("%s/usr/lib/%s", root, triplet));
	PUSH(dirs->at, dirs->count, xasprintf("%s/lib/%s", root, triplet));
	PUSH(dirs->at, dirs->count, xasprintf("%s/usr/%s/lib", root, triplet));
	for (const char *const *dir =
		     (const char *const[]){ "/usr/local/lib", "/usr/lib64", "/lib64", "/usr/lib", "/lib", NULL };
	     *dir; dir++)
		add_dir(dirs, root, *dir);
}

static bool is_library_for(const char *path, enum arch arch)
{
	SCOPED(binary_free) struct binary binary = { 0 };
	SCOPED(buf_free) struct buf bytes = { 0 };
	struct error unfit;

	return file_read(path, KIT_MAX_BYTES, &bytes, &unfit) && binary_read(&binary, &bytes, &unfit) &&
	       binary.arch == arch;
}

static bool add_library(struct gathering *gathering, const char *name, const struct binary *user, const char *source,
			struct error *err)
{
	SCOPED(strings_free) struct strings dirs = { 0 };

	if (kit_find(gathering->kit, "lib", name))
		return true;
	list_dirs(gathering, user, source, &dirs);
	for (size_t i = 0; i < dirs.count; i++) {
		SCOPED(freep) char *path = xasprintf("%s/%s", dirs.at[i], name);

		if (is_library_for(path, user->arch))
			return add_program(gathering, "lib", name, path, err);
	}
	return error_set(
		err, ERROR_INPUT,
		"%s needs the library %.200s, and there is none for %s: name its folder with --libs, or give --sysroot",
		source, name, arch_names[user->arch]);
}

/* What is added here comes to its own turn later. */
static bool add_libraries_of(struct gathering *gathering, size_t index, struct error *err)
{
	const char *source = gathering->sources.at[index];
	SCOPED(binary_free) struct binary binary = { 0 };

	if (!binary_is_elf(&gathering->kit->files[index].bytes))
		return true;
	if (!binary_read(&binary, &gathering->kit->files[index].bytes, err) ||
	    (binary.loader && !add_library(gathering, basename(binary.loader), &binary, source, err)))
		return false;
	for (size_t i = 0; i < binary.libraries.count; i++)
		if (!add_library(gathering, binary.libraries.at[i], &binary, source, err))
			return false;
	return true;
}

static bool add_programs(struct gathering *gathering, struct error *err)
{
	const struct gather_order *order = gathering->order;

	if (!add_program(gathering, "bin", basename(order->argv[0]), order->argv[0], err))
		return false;
	for (const char *const *tool = order->tools; *tool; tool++) {
		size_t len = strcspn(*tool, "=/");
		bool is_named = (*tool)[len] == '=';
		SCOPED(freep) char *name = is_named ? xstrndup(*tool, len) : xstrdup(basename(*tool));

		if (!add_program(gathering, "bin", name, is_named ? *tool + len + 1 : *tool, err))
			return false;
	}
	for (size_t i = 0; i < gathering->kit->nfiles; i++)
		if (!add_libraries_of(gathering, i, err))
			return false;
	return true;
}

static bool add_data_file(void *kit, const struct tree_entry *entry, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("data/%s", entry->name);
	SCOPED(buf_free) struct buf bytes = { 0 };

	if (S_ISDIR(entry->mode))
		return true;
	if (!S_ISREG(entry->mode) && !S_ISLNK(entry->mode))
		return error_set(err, ERROR_INPUT, "%s is not a plain file", entry->path);
	return file_read(entry->path, KIT_MAX_BYTES, &bytes, err) && kit_add(kit, path, &bytes, err);
}

static bool add_data(struct kit *kit, const char *path, struct error *err)
{
	struct stat info;

	if (stat(path, &info) != 0)
		return error_errno(err, ERROR_INPUT, "%s", path);
	if (S_ISDIR(info.st_mode))
		return tree_walk(path, add_data_file, kit, err);
	return add_data_file(kit, &(struct tree_entry){ path, basename(path), info.st_mode }, err);
}

static bool choose_input(struct kit *kit, const char *name, struct error *err)
{
	const struct buf *program = &kit->files[0].bytes;

	if (!name)
		name = memmem(program->data, program->len, LABFUZZ_MAIN_MARK, strlen(LABFUZZ_MAIN_MARK)) ? "memory"
		       : strings_contain(&kit->argv, WIRE_INPUT_MARK)					 ? "file"
													 : "stdin";
	return kit_parse_input(name, &kit->input, err) || error_prefix(err, "--input");
}

bool gather_kit(struct kit *kit, const struct gather_order *order, struct error *err)
{
	struct gathering gathering = { .kit = kit, .order = order };
	bool gathered = add_programs(&gathering, err);

	strings_free(&gathering.sources);
	for (const char *const *word = order->argv; *word; word++)
		PUSH(kit->argv.at, kit->argv.count, xstrdup(word == order->argv ? basename(*word) : *word));
	for (const char *const *path = order->data; gathered && *path; path++)
		gathered = add_data(kit, *path, err);
	return gathered && choose_input(kit, order->input, err) && kit_check(kit, err);
}
