#include "cli/bug_inquiry_files.h"

#include "base/file.h"
#include "base/text.h"
#include "daemon/json.h"
#include "web/api.h"

#include <dirent.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SERIES_BYTES (1 << 20)

struct series {
	json_t *patches;
	size_t bytes;
};

static bool add_file(struct series *series, const char *path, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(buf_free) struct buf encoded = { 0 };
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : strcmp(path, "-") == 0 ? "standard input" : path;

	if (!file_read(path, API_MAX_PATCH_BYTES, &text, err))
		return false;
	series->bytes += text.len;
	if (series->bytes > API_MAX_PATCH_BYTES)
		return error_set(err, ERROR_INPUT, "the patches are larger than %d MB; test a branch instead",
				 API_MAX_PATCH_BYTES >> 20);
	encoded.len = EVP_EncodeBlock((uint8_t *)buf_reserve(&encoded, EVP_ENCODE_LENGTH(text.len)),
				      (uint8_t *)buf_str(&text), (int)text.len);
	json_array_append_new(series->patches,
			      json_pack("{s:o, s:s}", "name", json_text(name), "base64", buf_str(&encoded)));
	return true;
}

static bool add_member(struct series *series, const char *dir, const char *name, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", dir, name);

	return add_file(series, path, err);
}

/* As quilt writes it: a name on each line, then perhaps options, and comments. */
static bool add_listed(struct series *series, const char *dir, const char *list_path, struct error *err)
{
	SCOPED(buf_free) struct buf list = { 0 };

	if (!file_read_text(list_path, MAX_SERIES_BYTES, &list, err))
		return false;
	for (char *rest = buf_str(&list), *line; (line = strsep(&rest, "\n"));) {
		const char *name = strtok_r(line, " \t", &line);

		if (!name || name[0] == '#')
			continue;
		for (const char *option; (option = strtok_r(NULL, " \t", &line)) && option[0] != '#';)
			if (strcmp(option, "-p1") != 0 && strcmp(option, "-p0") != 0)
				return error_set(err, ERROR_INPUT,
						 "%s: %s has the option %s; only -p0 and -p1 are taken", list_path,
						 name, option);
		if (!add_member(series, dir, name, err))
			return false;
	}
	return true;
}

static int is_patch(const struct dirent *entry)
{
	const char *name = entry->d_name;

	return name[0] != '.' &&
	       (text_ends_with(name, ".patch") || text_ends_with(name, ".diff") || text_ends_with(name, ".eml"));
}

static bool add_folder(struct series *series, const char *dir, struct error *err)
{
	SCOPED(freep) char *list_path = xasprintf("%s/series", dir);
	SCOPED(freep) struct dirent **entries = NULL;
	bool added = true;

	if (access(list_path, F_OK) == 0)
		return add_listed(series, dir, list_path, err);

	int count = scandir(dir, &entries, is_patch, versionsort);

	if (count < 0)
		return error_errno(err, ERROR_INPUT, "%s", dir);
	for (int i = 0; i < count; i++) {
		added = added && add_member(series, dir, entries[i]->d_name, err);
		free(entries[i]);
	}
	return added;
}

json_t *inquiry_read_patches(const char *path, struct error *err)
{
	json_auto_t *patches = json_array();
	struct series series = { .patches = patches };
	struct stat info;

	if (!(stat(path, &info) == 0 && S_ISDIR(info.st_mode) ? add_folder : add_file)(&series, path, err))
		return NULL;
	if (json_array_size(patches))
		return json_incref(patches);
	error_format(err, ERROR_INPUT, "%s has no *.patch, *.diff or *.eml file, and no 'series' that names one", path);
	return NULL;
}
