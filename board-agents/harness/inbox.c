#include "board-agents/harness/inbox.h"

#include "base/file.h"
#include "board-agents/tree.h"
#include "include/labfuzz.h"

#include <fcntl.h>
#include <time.h>

bool inbox_log(const char *dir, const char *line, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/log", dir);
	SCOPED(freep) char *old = xasprintf("%s.old", path);
	char date[sizeof("2000-01-01T00:00:00Z")];
	struct stat info;

	if (stat(path, &info) != 0 && !file_make_dirs(dir, 0755, err))
		return false;
	SCOPED(closep) int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

	strftime(date, sizeof(date), "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
	if (fd < 0 || dprintf(fd, "%s %s\n", date, line) < 0 ||
	    (lseek(fd, 0, SEEK_CUR) > INBOX_MAX_LOG_BYTES && rename(path, old) != 0))
		return error_errno(err, ERROR_LAB, "%s", path);
	return true;
}

struct usage {
	const char *apart; /* a name that is not counted */
	uint64_t files, bytes;
};

static bool count_file(void *ctx, const struct tree_entry *entry, struct error *err)
{
	struct usage *usage = ctx;
	struct stat info;

	if (strcmp(entry->name, usage->apart) != 0 && lstat(entry->path, &info) == 0) {
		usage->files++;
		usage->bytes += info.st_size;
	}
	return true;
}

static bool write_piece(const char *path, const struct note *note, struct error *err)
{
	SCOPED(closep)
	int fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (note->number ? 0 : O_CREAT | O_TRUNC), 0644);

	if (fd >= 0 && (uint64_t)lseek(fd, 0, SEEK_END) != note->number)
		return error_set(err, ERROR_INPUT, "the pieces of %s came out of order", note->name);
	return (fd >= 0 && file_write_all(fd, note->bytes, note->len)) || error_errno(err, ERROR_LAB, "%s", path);
}

/*
 * The folder is counted anew for each piece, since workers push side by side and a person may empty it meanwhile.
 * INBOX_MAX_FILES bounds what that costs.
 */
bool inbox_push(const char *dir, const struct note *note, struct error *err)
{
	SCOPED(freep) char *folder = xasprintf("%s/files", dir);
	SCOPED(freep) char *path = xasprintf("%s/%s", folder, note->name);
	struct usage usage = { .apart = note->name };

	if (!note->name[0] || note->name[0] == '.' || strchr(note->name, '/') || strlen(note->name) > LABFUZZ_MAX_NAME)
		return error_set(err, ERROR_INPUT, "'%.120s' is not a plain file name", note->name);
	if (!file_make_dirs(folder, 0755, err) || !tree_walk(folder, count_file, &usage, err))
		return false;
	if (note->number > LABFUZZ_MAX_PUSH - note->len)
		error_format(err, ERROR_INPUT, "%s is larger than %d MB", note->name, LABFUZZ_MAX_PUSH >> 20);
	else if (usage.files >= INBOX_MAX_FILES || usage.bytes + note->number + note->len > INBOX_MAX_BYTES)
		error_format(err, ERROR_INPUT, "with %s, %s would hold more than %d files or %u MB", note->name, folder,
			     INBOX_MAX_FILES, INBOX_MAX_BYTES >> 20);
	else if (write_piece(path, note, err))
		return true;
	unlink(path);
	return false;
}
