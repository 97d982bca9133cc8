#include "daemon/data/backup.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/data/copy.h"
#include "daemon/data/pin.h"
#include "daemon/data/verify.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/kernels/mirror.h"
#include "daemon/store/upkeep.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Unlike the other files, a repository changes. It keeps every commit that was built, so a later state will do. */
static bool copy_repository(struct copying *copying, const char *name, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s/" MIRROR_LOCK_FILE, copying->from, name);
	SCOPED(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 ? errno != ENOENT : flock(fd, LOCK_SH) != 0)
		return error_errno(err, ERROR_LAB, "cannot lock %s", path);
	return copy_entry(copying, name, err);
}

static bool copy_files(struct copying *copying, bool with_builds, struct error *err)
{
	struct store *store = store_open_readonly(copying->to, err);
	json_auto_t *files = store ? store_get_files(store, err) : NULL;
	const json_t *file;
	size_t i;

	store_close(store, err);
	json_array_foreach(files, i, file) {
		const char *name = field_text(file, "path");
		bool is_repository = field_is(file, "kind", "repository");

		if (!data_is_inside(name) || field_is_true(file, "within") || (is_repository && !with_builds))
			continue;
		if (!(is_repository ? copy_repository : copy_entry)(copying, name, err))
			return false;
	}
	return files != NULL;
}

/* No row names them, but boards have been told to trust them. */
static bool copy_keys(struct copying *copying, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *const *boards = disk_read_names(&arena, arena_printf(&arena, "%s/boards", copying->from), err);

	for (const char *const *board = boards; board && *board; board++)
		if (!copy_entry(copying, arena_printf(&arena, "boards/%s/host-key", *board), err))
			return false;
	return boards && copy_entry(copying, "keys", err);
}

static bool fill(struct copying *copying, bool with_builds, struct error *err)
{
	SCOPED(freep) char *database = xasprintf("%s/" DATABASE_FILE, copying->to);
	SCOPED(closep) int pin = data_pin(copying->from, err);
	struct stat info;

	if (pin < 0 || !store_copy(copying->from, copying->to, with_builds, err))
		return false;
	copying->bytes = stat(database, &info) == 0 ? info.st_size : 0;
	return copy_files(copying, with_builds, err) && copy_keys(copying, err);
}

static bool publish(const char *draft, const char *path, struct error *err)
{
	SCOPED(closep) int fd = open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return (fd >= 0 && syncfs(fd) == 0 && rename(draft, path) == 0 && syncfs(fd) == 0) ||
	       error_errno(err, ERROR_LAB, "cannot create %s", path);
}

/* The backup's absolute path, which the caller frees. */
static char *place(const char *state_dir, const char *to, struct error *err)
{
	SCOPED(freep) char *head = xstrdup(to), *tail = xstrdup(to);
	const char *parent = dirname(head);
	SCOPED(freep) char *real_parent = realpath(parent, NULL);

	if (!real_parent) {
		error_format_errno(err, ERROR_INPUT, "%s", parent);
		return NULL;
	}
	SCOPED(freep) char *real_state = realpath(state_dir, NULL);
	SCOPED(freep) char *inside = xasprintf("%s/", real_state ? real_state : state_dir);
	char *path = xasprintf("%s/%s", real_parent[1] ? real_parent : "", basename(tail));

	if (lstat(path, &(struct stat){ 0 }) == 0)
		error_format(err, ERROR_INPUT, "%s exists already: name a new folder for the backup", path);
	else if (text_starts_with(path, inside))
		error_format(err, ERROR_INPUT, "%s is inside the state directory, and would be lost with it", path);
	else
		return path;
	free(path);
	return NULL;
}

static json_t *make(struct copying *copying, const char *path, bool with_builds, struct error *err)
{
	json_auto_t *result = fill(copying, with_builds, err) ? data_verify(copying->to, err) : NULL;

	if (!result || !publish(copying->to, path, err))
		return NULL;
	json_set_text(result, "state", path);
	json_object_set_new(result, "bytes", json_integer((json_int_t)copying->bytes));
	return json_incref(result);
}

/* What failed on a damaged database names the copy, which is about to go. */
static void blame_damage(const char *state_dir, struct error *err)
{
	json_auto_t *damage = json_array();

	if (store_check(state_dir, &(struct interrupt){ 0 }, damage, &(struct error){ 0 }) && json_array_size(damage))
		error_format(err, ERROR_LAB, "no backup was made, as %s/" DATABASE_FILE " is damaged: %s", state_dir,
			     json_string_value(json_array_get(damage, 0)));
}

json_t *data_backup(const char *state_dir, const char *to, bool with_builds, struct error *err)
{
	if (!data_check_not_lost(state_dir, err) || !data_check_exists(state_dir, err))
		return NULL;
	SCOPED(freep) char *path = place(state_dir, to, err);

	if (!path)
		return NULL;
	SCOPED(freep) char *draft = xasprintf("%s.partial-XXXXXX", path);
	struct error removing;

	if (!mkdtemp(draft)) {
		error_format_errno(err, ERROR_LAB, "cannot create %s", path);
		return NULL;
	}
	json_t *result = make(&(struct copying){ .from = state_dir, .to = draft }, path, with_builds, err);

	if (result)
		return result;
	if (!file_remove_tree(draft, &removing))
		log_warn("%s", removing.text);
	blame_damage(state_dir, err);
	return NULL;
}
