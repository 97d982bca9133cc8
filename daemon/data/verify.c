#include "daemon/data/verify.h"

#include "base/file.h"
#include "base/log.h"
#include "daemon/data/pin.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/store/upkeep.h"
#include "daemon/triage/origin.h"
#include "daemon/triage/sample.h"
#include "daemon/triage/timeline.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES (1U << 30)

static bool has_records(const char *state_dir)
{
	SCOPED(arena_free) struct arena arena = { 0 };

	return disk_list(&arena, arena_printf(&arena, "%s/" SAMPLE_RECORDS_DIR, state_dir))[0] != NULL;
}

static bool is_lost(const char *state_dir)
{
	SCOPED(freep) char *path = xasprintf("%s/" DATABASE_FILE, state_dir);
	struct stat info;

	return (stat(path, &info) == 0 ? info.st_size == 0 : errno == ENOENT) && has_records(state_dir);
}

bool data_check_not_lost(const char *state_dir, struct error *err)
{
	struct error none;

	if (!is_lost(state_dir)) {
		if (disk_has(state_dir, DATABASE_FILE) && !data_check_exists(state_dir, &none))
			log_warn("%s: if the lab has been used, restore a backup", none.text);
		return true;
	}
	return error_set(err, ERROR_LAB,
			 "%s/" DATABASE_FILE " is missing or empty, but " SAMPLE_RECORDS_DIR
			 "/ beside it holds crashes: restore a backup, or move that folder away to start afresh",
			 state_dir);
}

bool data_check_exists(const char *state_dir, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/" DATABASE_FILE, state_dir);
	struct stat info;

	if (stat(path, &info) != 0)
		return error_errno(err, errno == ENOENT ? ERROR_INPUT : ERROR_LAB, "%s", path);
	return info.st_size || error_set(err, ERROR_INPUT, "%s is empty", path);
}

bool data_is_inside(const char *path)
{
	SCOPED(freep) char *closed = xasprintf("/%s/", path);

	return !strstr(closed, "//") && !strstr(closed, "/../") && !strstr(closed, "/./");
}

static void add_finding(json_t *findings, const char *path, const char *problem, const char *needed_by)
{
	json_array_append_new(findings, json_pack("{s:o, s:o, s:o}", "path", json_text(path), "problem",
						  json_text(problem), "needed_by", json_text(needed_by)));
}

/* Git is not asked: root may be checking, and git would obey a configuration that the lab's user owns. */
static bool check_repository(const char *path, const char **problem, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *objects = arena_printf(&arena, "%s/objects", path);
	const char *const *folder = disk_read_names(&arena, objects, err);

	if (!folder)
		return false;
	for (; *folder; folder++) {
		const char *const *names =
			disk_read_names(&arena, arena_printf(&arena, "%s/%s", objects, *folder), err);

		if (!names)
			return false;
		if (names[0] && strcmp(*folder, "info") != 0)
			return true;
	}
	*problem = "it holds no commits";
	return true;
}

/* Sets *problem if it is not what the row says. False if it cannot be read. */
static bool check_contents(const char *path, const json_t *file, const char **problem, struct error *err)
{
	SCOPED(buf_free) struct buf bytes = { 0 }, text = { 0 };
	bool is_record = field_is(file, "kind", "record"), is_config = field_is(file, "kind", "config");

	if ((is_record || is_config) && !file_read(path, MAX_FILE_BYTES, &bytes, err))
		return false;
	if (is_record) {
		*problem = timeline_unpack(&bytes, &text) ? NULL : "it does not unpack";
	} else if (is_config) {
		SCOPED(freep) char *name = origin_config_name(&bytes);

		*problem = field_is(file, "path", name) ? NULL : "it does not match its checksum";
	} else if (field_is(file, "kind", "repository")) {
		return check_repository(path, problem, err);
	}
	return true;
}

static bool check_file(const char *state_dir, const json_t *file, const char **problem, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", state_dir, field_text(file, "path"));
	bool is_folder = field_is(file, "kind", "folder") || field_is(file, "kind", "repository");
	struct stat info;

	if (!data_is_inside(field_text(file, "path")))
		*problem = "it is outside the state directory";
	else if (stat(path, &info) != 0)
		*problem = errno == ENOENT || errno == ENOTDIR ? "it is missing" : NULL;
	else if (is_folder ? !S_ISDIR(info.st_mode) : !S_ISREG(info.st_mode))
		*problem = is_folder ? "it is not a folder" : "it is not a file";
	else if (!is_folder && !info.st_size)
		*problem = "it is empty";
	else
		return check_contents(path, file, problem, err);
	return *problem || error_errno(err, ERROR_LAB, "%s", path);
}

static bool check_files(const char *state_dir, json_t *findings, json_int_t *count, struct error *err)
{
	struct store *store = store_open_readonly(state_dir, err);
	json_auto_t *files = store ? store_get_files(store, err) : NULL;
	const json_t *file;
	size_t i;

	store_close(store, err);
	json_array_foreach(files, i, file) {
		const char *problem = NULL;

		if (!field_text(file, "needed_by")[0])
			continue;
		++*count;
		if (!check_file(state_dir, file, &problem, err)) {
			err->kind = ERROR_LAB;
			return false;
		}
		if (problem)
			add_finding(findings, field_text(file, "path"), problem, field_text(file, "needed_by"));
	}
	return files != NULL;
}

static bool examine(const char *state_dir, json_t *findings, json_int_t *nfiles, struct error *err)
{
	json_auto_t *damage = json_array();
	const json_t *text;
	size_t i;

	if (is_lost(state_dir)) {
		add_finding(findings, DATABASE_FILE, "it is missing or empty, but crashes were stored", NULL);
		return true;
	}
	SCOPED(closep) int pin = data_check_exists(state_dir, err) ? data_pin(state_dir, err) : -1;

	if (pin < 0 || !store_check(state_dir, &(struct interrupt){ 0 }, damage, err))
		return false;
	json_array_foreach(damage, i, text)
		add_finding(findings, DATABASE_FILE, json_string_value(text), NULL);
	return json_array_size(damage) || check_files(state_dir, findings, nfiles, err);
}

json_t *data_verify(const char *state_dir, struct error *err)
{
	json_auto_t *findings = json_array();
	json_int_t nfiles = 0;

	if (!examine(state_dir, findings, &nfiles, err))
		return NULL;
	return json_pack("{s:o, s:b, s:I, s:O}", "state", json_text(state_dir), "ok", !json_array_size(findings),
			 "files", nfiles, "findings", findings);
}
