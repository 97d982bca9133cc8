#include "board-agents/emulated/snapshot.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define FACTS_FILE "facts"
#define BLOCK_BYTES 4096
#define READ_BYTES (1U << 20)
/* Beyond this many, those that have not been used for a while are removed. */
#define KEPT 4
#define IN_USE_SECONDS 600

/* FACTS_FILE holds this, then the ready frame. The key covers its layout, through the executor. */
struct header {
	uint64_t checksum; /* of the rest of this file, and of the other two */
	struct snapshot_facts facts;
};

void snapshot_free(struct snapshot *snapshot)
{
	snapshot_unlock(snapshot);
	free(snapshot->top);
	free(snapshot->dir);
	free(snapshot->memory_file);
	free(snapshot->devices_file);
	buf_free(&snapshot->ready_frame);
	*snapshot = (struct snapshot){ 0 };
}

void snapshot_locate(struct snapshot *snapshot, const char *state_dir, uint64_t key)
{
	SCOPED(freep) char *dir = xasprintf("%s/snapshots/%016" PRIx64, state_dir, key);

	if (snapshot->dir && strcmp(snapshot->dir, dir) == 0)
		return;
	snapshot_free(snapshot);
	snapshot->top = xasprintf("%s/snapshots", state_dir);
	snapshot->dir = xstrdup(dir);
	snapshot->memory_file = xasprintf("%s/memory", dir);
	snapshot->devices_file = xasprintf("%s/devices", dir);
}

static bool lock_folder(struct snapshot *snapshot, const struct interrupt *interrupt, struct error *err)
{
	if (!file_make_dirs(snapshot->dir, 0700, err))
		return false;
	snapshot->lock_fd = open(snapshot->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (snapshot->lock_fd < 0)
		return error_errno(err, ERROR_LAB, "%s", snapshot->dir);
	snapshot->locked = true;
	for (; flock(snapshot->lock_fd, LOCK_EX | LOCK_NB) != 0; clock_sleep_ms(INTERRUPT_POLL_MS)) {
		if (errno == EWOULDBLOCK ? interrupt_check(interrupt, err)
					 : error_errno(err, ERROR_LAB, "lock %s", snapshot->dir))
			continue;
		snapshot_unlock(snapshot);
		return false;
	}
	return true;
}

bool snapshot_lock(struct snapshot *snapshot, const struct interrupt *interrupt, uint64_t *waited_ms, struct error *err)
{
	uint64_t start_ms = clock_ms();
	struct stat folder;

	/* The last holder may have had the lock in order to remove the folder. */
	do {
		snapshot_unlock(snapshot);
		if (!lock_folder(snapshot, interrupt, err))
			return false;
	} while (fstat(snapshot->lock_fd, &folder) == 0 && folder.st_nlink == 0);
	*waited_ms = clock_ms() - start_ms;
	return true;
}

void snapshot_unlock(struct snapshot *snapshot)
{
	if (snapshot->locked)
		close(snapshot->lock_fd);
	snapshot->locked = false;
}

static char *facts_path(const struct snapshot *snapshot)
{
	return xasprintf("%s/" FACTS_FILE, snapshot->dir);
}

bool snapshot_exists(const struct snapshot *snapshot)
{
	SCOPED(freep) char *path = facts_path(snapshot);

	return access(path, F_OK) == 0;
}

/* 0 where a file is missing. */
static uint64_t stamp_of(const struct snapshot *snapshot)
{
	SCOPED(freep) char *facts = facts_path(snapshot);
	const char *paths[] = { facts, snapshot->memory_file, snapshot->devices_file };
	uint64_t stamp = 0;

	for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
		struct stat file;

		if (stat(paths[i], &file) != 0)
			return 0;
		const int64_t marks[] = { (int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
					  file.st_ctim.tv_nsec };

		stamp = XXH3_64bits_withSeed(marks, sizeof(marks), stamp);
	}
	return stamp;
}

/* Blocks of zeros do not count, so a copy that has filled the holes gives the same sum. */
static uint64_t add_blocks(uint64_t sum, const char *data, size_t len, off_t offset)
{
	static const char zeros[BLOCK_BYTES];

	for (size_t at = 0; at < len; at += BLOCK_BYTES) {
		size_t size = MIN(len - at, BLOCK_BYTES);

		if (memcmp(data + at, zeros, size) != 0)
			sum = XXH3_64bits_withSeed(data + at, size, 0) + 31 * (sum + offset + at);
	}
	return sum;
}

static bool add_file(uint64_t *sum, const char *path, struct error *err)
{
	SCOPED(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	SCOPED(freep) char *data = xmalloc(READ_BYTES);

	if (fd < 0)
		return error_errno(err, ERROR_LAB, "%s", path);
	for (off_t at = 0; (at = lseek(fd, at, SEEK_DATA)) >= 0;) {
		at -= at % BLOCK_BYTES;
		ssize_t len = pread(fd, data, READ_BYTES, at);

		if (len <= 0)
			return error_errno(err, ERROR_LAB, "%s", path);
		*sum = add_blocks(*sum, data, len, at);
		at += len;
	}
	*sum += lseek(fd, 0, SEEK_END);
	return true;
}

/* text is FACTS_FILE. */
static bool sum_up(const struct snapshot *snapshot, const struct buf *text, uint64_t *sum, struct error *err)
{
	*sum = XXH3_64bits(text->data + sizeof(*sum), text->len - sizeof(*sum));
	return add_file(sum, snapshot->devices_file, err) && add_file(sum, snapshot->memory_file, err);
}

bool snapshot_read(struct snapshot *snapshot, struct error *err)
{
	SCOPED(freep) char *path = facts_path(snapshot);
	SCOPED(buf_free) struct buf text = { 0 };
	struct header header;
	uint64_t sum;

	if (snapshot_is_unchanged(snapshot))
		return true;
	snapshot->stamp = 0;
	if (!file_read(path, sizeof(header) + WIRE_FRAME_HEADER_BYTES + WIRE_MAX_FRAME_BYTES, &text, err))
		return false;
	if (text.len < sizeof(header))
		return error_set(err, ERROR_LAB, "%s is cut short", path);
	memcpy(&header, text.data, sizeof(header));
	if (!sum_up(snapshot, &text, &sum, err))
		return false;
	if (sum != header.checksum)
		return error_set(err, ERROR_LAB, "the files in %s do not match their checksum", snapshot->dir);
	snapshot->facts = header.facts;
	snapshot->ready_frame.len = 0;
	buf_add(&snapshot->ready_frame, text.data + sizeof(header), text.len - sizeof(header));
	snapshot->stamp = stamp_of(snapshot);
	return true;
}

/* A machine that runs from the files keeps them until it ends. */
void snapshot_remove(struct snapshot *snapshot)
{
	SCOPED(freep) char *path = facts_path(snapshot);

	unlink(path);
	unlink(snapshot->memory_file);
	unlink(snapshot->devices_file);
	snapshot->stamp = 0;
}

static time_t last_use(const char *dir)
{
	struct stat info;

	return stat(dir, &info) == 0 ? info.st_mtime : 0;
}

static int latest_first(const void *a, const void *b)
{
	time_t left = last_use(*(char *const *)a), right = last_use(*(char *const *)b);

	return (left < right) - (left > right);
}

static void remove_unused(const struct snapshot *snapshot)
{
	SCOPED(buf_free) struct buf pattern = { 0 };
	struct error err;
	glob_t all;

	for (const char *at = snapshot->top; *at; at++)
		buf_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
	buf_puts(&pattern, "/*");
	if (glob(buf_str(&pattern), 0, NULL, &all) != 0)
		return;
	qsort(all.gl_pathv, all.gl_pathc, sizeof(*all.gl_pathv), latest_first);
	for (size_t i = KEPT; i < all.gl_pathc; i++)
		if (clock_date() - last_use(all.gl_pathv[i]) > IN_USE_SECONDS &&
		    !file_remove_tree(all.gl_pathv[i], &err))
			log_warn("cannot remove an old snapshot: %s", err.text);
	globfree(&all);
}

bool snapshot_begin(struct snapshot *snapshot, struct error *err)
{
	snapshot_remove(snapshot);
	SCOPED(closep) int fd = open(snapshot->memory_file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(err, ERROR_LAB, "%s", snapshot->memory_file);
	remove_unused(snapshot);
	return true;
}

bool snapshot_seal(struct snapshot *snapshot, struct error *err)
{
	SCOPED(freep) char *path = facts_path(snapshot);
	SCOPED(buf_free) struct buf text = { 0 };
	uint64_t sum;

	buf_add(&text, &(struct header){ .facts = snapshot->facts }, sizeof(struct header));
	buf_add(&text, snapshot->ready_frame.data, snapshot->ready_frame.len);
	if (!sum_up(snapshot, &text, &sum, err))
		return false;
	memcpy(text.data, &sum, sizeof(sum));
	if (!file_write(path, text.data, text.len, 0600, err))
		return false;
	snapshot->stamp = stamp_of(snapshot);
	return true;
}

bool snapshot_is_unchanged(const struct snapshot *snapshot)
{
	utimensat(AT_FDCWD, snapshot->dir, NULL, 0);
	return snapshot->stamp && snapshot->stamp == stamp_of(snapshot);
}
