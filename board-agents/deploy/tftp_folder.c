#include "board-agents/deploy/tftp_folder.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARKER ".labfuzz-board"
#define MAX_MARKER_BYTES 4096
#define MAX_FILE_BYTES (2047UL << 20)
#define COMPARE_BYTES 65536
#define FILE_MODE 0644
#define FOLDER_MODE 0755

static void closedirp(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

static const char *next_name(DIR *dir)
{
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	return NULL;
}

/* The server runs as another user, whatever our umask. A folder that exists keeps the mode that it was given. */
static bool make_folder(const char *path, struct error *err)
{
	bool existed = access(path, F_OK) == 0;

	if (!file_make_dirs(path, FOLDER_MODE, err))
		return false;
	return existed || chmod(path, FOLDER_MODE) == 0 || error_errno(err, ERROR_LAB, "cannot open up %s", path);
}

/* Sizes and dates prove nothing: two reproducible builds can share both. */
static bool holds(const char *path, const char *data, size_t len)
{
	SCOPED(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	SCOPED(freep) char *piece = xmalloc(COMPARE_BYTES);
	struct stat info;

	if (fd < 0 || fstat(fd, &info) != 0 || info.st_mode != (S_IFREG | FILE_MODE) || (size_t)info.st_size != len)
		return false;
	for (size_t done = 0; done < len;) {
		ssize_t got = read(fd, piece, MIN(COMPARE_BYTES, len - done));

		if (got <= 0 || memcmp(piece, data + done, got) != 0)
			return false;
		done += got;
	}
	return true;
}

bool tftp_publish(const char *path, const void *data, size_t len, struct error *err)
{
	SCOPED(freep) char *parent = xstrdup(path);

	return holds(path, data, len) ||
	       (make_folder(dirname(parent), err) && file_write(path, data, len, FILE_MODE, err));
}

bool tftp_folder_put(struct tftp_folder *folder, const char *name, const void *data, size_t len, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", folder->path, name);

	PUSH(folder->names, folder->nnames, xstrdup(name));
	return tftp_publish(path, data, len, err);
}

bool tftp_folder_copy(struct tftp_folder *folder, const char *name, const char *source, struct error *err)
{
	SCOPED(buf_free) struct buf contents = { 0 };

	if (file_read(source, MAX_FILE_BYTES, &contents, err))
		return tftp_folder_put(folder, name, contents.data, contents.len, err);
	err->kind = ERROR_LAB;
	return false;
}

static bool check_owner(const char *path, const char *board, struct error *err)
{
	SCOPED(freep) char *marker = xasprintf("%s/" MARKER, path);
	SCOPED(buf_free) struct buf owner = { 0 };
	SCOPED(closedirp) DIR *dir = opendir(path);

	if (!dir)
		return error_errno(err, ERROR_LAB, "%s", path);
	if (file_read(marker, MAX_MARKER_BYTES, &owner, err))
		return strcmp(buf_str(&owner), board) == 0 ||
		       error_set(err, ERROR_LAB, "%s belongs to the board %s; remove it if that board is gone", path,
				 buf_str(&owner));
	/* A marker that was cut short while it was being written is no one's file. */
	for (const char *name; (name = next_name(dir));)
		if (!text_starts_with(name, MARKER))
			return error_set(err, ERROR_LAB, "%s holds files that labfuzz did not put there; move it away",
					 path);
	return true;
}

bool tftp_folder_begin(struct tftp_folder *folder, const char *root, const char *name, const char *board,
		       struct error *err)
{
	folder->path = xasprintf("%s/%s", root, name);
	return make_folder(root, err) && make_folder(folder->path, err) && check_owner(folder->path, board, err) &&
	       tftp_folder_put(folder, MARKER, board, strlen(board), err);
}

/* Whether a name that was put is exactly this, or with '/' as follower, lies inside it. */
static bool was_put(const struct tftp_folder *folder, const char *name, char follower)
{
	for (size_t i = 0; i < folder->nnames; i++)
		if (text_starts_with(folder->names[i], name) && folder->names[i][strlen(name)] == follower)
			return true;
	return false;
}

/* prefix is empty, or a subfolder and a slash. */
static bool prune(const struct tftp_folder *folder, const char *prefix, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", folder->path, prefix);
	SCOPED(closedirp) DIR *dir = opendir(path);

	if (!dir)
		return error_errno(err, ERROR_LAB, "%s", path);
	for (const char *entry; (entry = next_name(dir));) {
		SCOPED(freep) char *name = xasprintf("%s%s", prefix, entry);
		SCOPED(freep) char *inner = xasprintf("%s/", name);
		SCOPED(freep) char *whole = xasprintf("%s%s", path, entry);

		if (was_put(folder, name, '\0'))
			continue;
		if (was_put(folder, name, '/') ? !prune(folder, inner, err) : !file_remove_tree(whole, err))
			return false;
	}
	return true;
}

bool tftp_folder_finish(struct tftp_folder *folder, struct error *err)
{
	return prune(folder, "", err);
}

void tftp_folder_free(struct tftp_folder *folder)
{
	for (size_t i = 0; i < folder->nnames; i++)
		free(folder->names[i]);
	free(folder->names);
	free(folder->path);
}
