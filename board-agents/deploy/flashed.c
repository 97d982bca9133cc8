#include "board-agents/deploy/flashed.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define FOLDER "%s/flashed"
#define MAX_RECORD_BYTES 4096

static char *record_path(const struct flashing *flashing)
{
	return xasprintf(FOLDER "/%s", flashing->dir, flashing->role);
}

static char *record_text(const struct flashing *flashing)
{
	XXH128_hash_t hash = XXH3_128bits(flashing->image->data, flashing->image->len);

	return xasprintf("serial %s\nplace %s\nxxh128 %016" PRIx64 "%016" PRIx64 "\n", flashing->serial,
			 flashing->place, hash.high64, hash.low64);
}

bool flashed_already(const struct flashing *flashing)
{
	SCOPED(freep) char *path = record_path(flashing);
	SCOPED(freep) char *wanted = record_text(flashing);
	SCOPED(buf_free) struct buf stored = { 0 };
	struct error none;

	return file_read(path, MAX_RECORD_BYTES, &stored, &none) && strcmp(buf_str(&stored), wanted) == 0;
}

/* The host may lose power along with the board, so the removal must reach the disk first. */
bool flashed_begin(const struct flashing *flashing, struct error *err)
{
	SCOPED(freep) char *folder = xasprintf(FOLDER, flashing->dir);

	if (!file_make_dirs(folder, 0700, err))
		return false;
	SCOPED(closep) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || (unlinkat(fd, flashing->role, 0) != 0 && errno != ENOENT) || fsync(fd) != 0)
		return error_errno(err, ERROR_LAB, "cannot remove %s/%s", folder, flashing->role);
	return true;
}

bool flashed_finish(const struct flashing *flashing, struct error *err)
{
	SCOPED(freep) char *path = record_path(flashing);
	SCOPED(freep) char *text = record_text(flashing);

	return file_write(path, text, strlen(text), 0600, err);
}

void flashed_forget(const char *dir)
{
	SCOPED(freep) char *folder = xasprintf(FOLDER, dir);
	struct error err;

	if (!file_remove_tree(folder, &err))
		log_warn("%s", err.text);
}
