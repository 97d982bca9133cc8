/* The workshop itself, and its stored builds. */
#include "daemon/kernels/workshop_state.h"

#include "base/lock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/kernels/jobs.h"
#include "daemon/kernels/settings.h"
#include "daemon/store/kernel_rows.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct workshop *workshop_open(struct store *store, const char *state_dir, bool writable, struct error *err)
{
	struct workshop workshop = { .store = store, .writable = writable, .lock = PTHREAD_MUTEX_INITIALIZER };

	if (!store_last_kernel_build(store, &workshop.last_id, &workshop.last_use, err))
		return NULL;
	workshop.state_dir = realpath(state_dir, NULL);
	if (!workshop.state_dir)
		workshop.state_dir = xstrdup(state_dir);
	workshop.dir = xasprintf("%s/kernels", workshop.state_dir);
	workshop.jobs = build_jobs_new();
	return xmemdup(&workshop, sizeof(workshop));
}

void workshop_heed(struct workshop *workshop, struct brake *brake)
{
	workshop->brake = brake;
}

void workshop_stop(struct workshop *workshop)
{
	if (workshop)
		workshop->stopping = true;
}

void workshop_close(struct workshop *workshop)
{
	if (!workshop)
		return;
	workshop_stop(workshop);
	build_jobs_free(workshop->jobs);
	free(workshop->state_dir);
	free(workshop->dir);
	free(workshop);
}

void workshop_pin(struct workshop *workshop, struct pin *pin)
{
	LOCKED(&workshop->lock);
	pin->next = workshop->pins;
	workshop->pins = pin;
}

void workshop_unpin(struct workshop *workshop, struct pin *pin)
{
	LOCKED(&workshop->lock);
	struct pin **link = &workshop->pins;

	while (*link != pin)
		link = &(*link)->next;
	*link = pin->next;
}

char *workshop_log_path(const struct workshop *workshop, int64_t id, const char *ending)
{
	return xasprintf("%s/logs/%" PRId64 ".%s", workshop->dir, id, ending);
}

static void add_paths(const struct workshop *workshop, json_t *record)
{
	for (const char *const *key = WORDS("log", "config"); *key; key++) {
		SCOPED(freep) char *path = workshop_log_path(workshop, field_integer(record, "id"), *key);

		json_set_text(record, *key, access(path, F_OK) == 0 ? path : NULL);
	}
}

json_t *workshop_describe(struct workshop *workshop, int64_t id, struct error *err)
{
	json_t *record = store_get_kernel_build(workshop->store, id, err);

	if (record)
		add_paths(workshop, record);
	return record;
}

json_t *workshop_history(struct workshop *workshop, const char *kernel, struct error *err)
{
	json_t *records = store_get_kernel_builds(workshop->store, kernel, err), *record;
	size_t i;

	json_array_foreach(records, i, record)
		add_paths(workshop, record);
	return records;
}

json_t *workshop_list(struct workshop *workshop, const char *kernel, struct page page, struct error *err)
{
	json_t *list = store_list_kernel_builds(workshop->store, kernel, page, err), *record;
	size_t i;

	json_array_foreach(json_object_get(list, "builds"), i, record)
		add_paths(workshop, record);
	return list;
}

json_t *workshop_current(struct workshop *workshop, const char *kernel, struct error *err)
{
	json_auto_t *history = store_get_kernel_build_states(workshop->store, kernel, err);
	int64_t id = workshop_pick(history, BUILD_CURRENT);
	json_t *record;
	size_t i;

	json_array_foreach(history, i, record)
		if (field_integer(record, "id") == id)
			return json_incref(record);
	return history ? json_null() : NULL;
}

static struct kernel_build *open_stored(struct workshop *workshop, const struct kernel_config *kernel, int64_t id,
					struct error *err)
{
	json_auto_t *record = store_get_kernel_build(workshop->store, id, err);

	if (!record)
		return NULL;
	if (!field_is(record, "kernel", kernel->name) || !field_is(record, "state", "built")) {
		error_format(err, ERROR_INPUT, "build %" PRId64 " of kernel %s %s", id, field_text(record, "kernel"),
			     field_is(record, "state", "built")	   ? "is not the one asked for"
			     : field_is(record, "state", "failed") ? "failed"
								   : "has been pruned");
		return NULL;
	}
	struct kernel_build *build = assembly_open(workshop, kernel, record, err);

	if (build && field_is(record, "identity", build->identity)) {
		assembly_adopt(workshop, build, id, field_is_true(record, "trial"));
		return build;
	}
	if (build)
		error_format(err, ERROR_INPUT,
			     "the files of build %" PRId64
			     " of kernel %s have been replaced; 'labfuzz kernel build %s' takes the new ones",
			     id, kernel->name, kernel->name);
	workshop_release(workshop, build);
	return NULL;
}

struct kernel_build *workshop_reopen(struct workshop *workshop, const struct kernel_config *kernel, int64_t id,
				     struct error *err)
{
	struct pin pin = { .kernel = kernel->name, .id = id };

	workshop_pin(workshop, &pin);
	struct kernel_build *build = open_stored(workshop, kernel, id, err);

	workshop_unpin(workshop, &pin);
	return build;
}

int64_t workshop_pick(const json_t *history, enum build_choice choice)
{
	const json_t *record;
	size_t i;

	json_array_foreach(history, i, record)
		if (field_is(record, "state", "built") && !field_is_true(record, "trial") &&
		    (choice == BUILD_NEWEST || field_is(record, "boot", "passed") ||
		     (choice == BUILD_CURRENT && !field_is(record, "boot", "failed"))))
			return field_integer(record, "id");
	return choice == BUILD_CURRENT ? workshop_pick(history, BUILD_NEWEST) : 0;
}

json_t *workshop_look(struct workshop *workshop, const struct kernel_config *kernel, struct error *err)
{
	struct kernel_build *build = kernel_is_all_prebuilt(kernel) ? assembly_open(workshop, kernel, NULL, err) : NULL;
	json_t *found =
		build ? json_pack("{s:s}", "identity", build->identity) : workshop_current(workshop, kernel->name, err);

	workshop_release(workshop, build);
	return found;
}

struct kernel_build *workshop_choose(struct workshop *workshop, const struct kernel_config *kernel,
				     enum build_choice choice, struct error *err)
{
	if (choice != BUILD_LAST_GOOD && kernel_is_all_prebuilt(kernel))
		return workshop->writable && !workshop->stopping
			       ? workshop_build(workshop, &(struct build_order){ .kernel = kernel }, NULL, err)
			       : assembly_open(workshop, kernel, NULL, err);

	json_auto_t *history = store_get_kernel_builds(workshop->store, kernel->name, err);
	int64_t id = workshop_pick(history, choice);

	if (id)
		return workshop_reopen(workshop, kernel, id, err);
	if (history && choice == BUILD_LAST_GOOD)
		error_format(err, ERROR_INPUT, "no build of kernel %s has passed a boot test", kernel->name);
	else if (history)
		error_format(err, ERROR_INPUT, "kernel %s has no build yet: run 'labfuzz kernel build %s'",
			     kernel->name, kernel->name);
	return NULL;
}

enum build_boot workshop_boot_result(struct workshop *workshop, const struct kernel_build *build)
{
	struct error err;
	json_auto_t *record = store_get_kernel_build(workshop->store, build->id, &err);

	return field_is(record, "boot", "passed")   ? BUILD_BOOT_PASSED
	       : field_is(record, "boot", "failed") ? BUILD_BOOT_FAILED
						    : BUILD_BOOT_UNTESTED;
}

void workshop_note_boot(struct workshop *workshop, const struct kernel_build *build, const char *cause,
			const char *console)
{
	if (!workshop->writable || !build->id)
		return;
	SCOPED(freep) char *path = workshop_log_path(workshop, build->id, "log");
	SCOPED(closep) int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	json_auto_t *printable = json_text(cause);
	const struct tool_site site = { .log_fd = fd };
	struct error err;

	if (console && *console)
		tool_note(&site, "The console during the boot test:\n%s", console);
	tool_note(&site, "The boot test %s%s", cause ? "failed: " : "passed", cause ? cause : "");
	store_put_kernel_build_boot(workshop->store, build->id, !cause, json_string_value(printable));
	if (!store_flush(workshop->store, &err))
		log_warn("%s", err.text);
}
