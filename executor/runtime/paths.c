#include "executor/runtime/paths.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define PATHS_MAX_BYTES 512
#define PATHS_ALL_BELOW "**/*"

struct paths_search {
	paths_visitor *visit;
	void *arg;
	bool opens_folders;
	char path[PATHS_MAX_BYTES];
};

static bool paths_descend(struct paths_search *search, size_t len, const char *rest, unsigned char type);

static bool paths_enter(struct paths_search *search, size_t len, const char *name, const char *rest, unsigned char type)
{
	size_t added = snprintf(search->path + len, sizeof(search->path) - len, "/%s", name);

	return added >= sizeof(search->path) - len || paths_descend(search, len + added, rest, type);
}

static bool paths_arrive(struct paths_search *search, size_t len, unsigned char type)
{
	struct stat file;

	if (type == DT_LNK || type == DT_UNKNOWN) {
		if (stat(search->path, &file))
			return true;
		type = IFTODT(file.st_mode);
	}
	if (type != DT_DIR || !search->opens_folders)
		return search->visit(search->path, type == DT_DIR, search->arg);
	search->opens_folders = false;
	bool going = paths_descend(search, len, PATHS_ALL_BELOW, type);
	search->opens_folders = true;
	return going;
}

/* The first len bytes of the path match the pattern up to `rest`. */
static bool paths_descend(struct paths_search *search, size_t len, const char *rest, unsigned char type)
{
	char part[NAME_MAX + 1];

	search->path[len] = '\0';
	rest += strspn(rest, "/");
	if (!*rest)
		return paths_arrive(search, len, type);

	const char *after = rest + strcspn(rest, "/");
	snprintf(part, sizeof(part), "%.*s", (int)(after - rest), rest);
	if (!strpbrk(part, "*?["))
		return paths_enter(search, len, part, after, DT_UNKNOWN);

	bool deep = !strcmp(part, "**");
	DIR *dir = opendir(len ? search->path : "/");
	bool going = !dir || !deep || paths_descend(search, len, *after ? after : "*", type);
	for (struct dirent *entry; going && dir && (entry = readdir(dir));) {
		if (entry->d_name[0] == '.')
			continue;
		if (deep ? entry->d_type == DT_DIR : !fnmatch(part, entry->d_name, 0))
			going = paths_enter(search, len, entry->d_name, deep ? rest : after, entry->d_type);
	}
	if (dir)
		closedir(dir);
	return going;
}

bool paths_match(const char *pattern, paths_visitor *visit, void *arg)
{
	struct paths_search search = { .visit = visit, .arg = arg };

	return pattern[0] != '/' || paths_descend(&search, 0, pattern, DT_DIR);
}

struct paths_filter {
	paths_visitor *visit;
	void *arg;
};

static bool paths_skip_folder(const char *path, bool is_folder, void *arg)
{
	const struct paths_filter *filter = arg;

	return is_folder || filter->visit(path, false, filter->arg);
}

bool paths_match_listed(const char *pattern, paths_visitor *visit, void *arg)
{
	struct paths_filter filter = { visit, arg };
	struct paths_search search = { .visit = paths_skip_folder, .arg = &filter, .opens_folders = true };

	return pattern[0] != '/' || paths_descend(&search, 0, pattern, DT_DIR);
}
