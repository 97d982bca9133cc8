/* The samples of bugs that are closed. Each bug keeps the one that `bug show` prints. */
#include "daemon/data/retention.h"

#include "daemon/data/pin.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/store/retention_rows.h"
#include "daemon/triage/bundle.h"
#include "daemon/triage/sample.h"

#include <sys/stat.h>

static uint64_t record_bytes(const char *state_dir, const json_t *sample)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", state_dir, field_text(sample, "record_file"));
	struct stat info;

	return field_text(sample, "record_file")[0] && stat(path, &info) == 0 ? info.st_size : 0;
}

/* The number of the sample that a bug is shown with. */
static bool find_shown(struct store *store, int64_t id, int64_t *number, struct error *err)
{
	json_auto_t *bug = store_get_bug_without_logs(store, id, err);

	*number = field_integer(bundle_sample(bug), "number");
	return bug != NULL;
}

/* The samples come by bug. */
static bool weigh(const struct retention *retention, const json_t *samples, struct holding *holdings, struct error *err)
{
	int64_t bug = 0, shown = 0;
	const json_t *sample;
	size_t i;

	json_array_foreach(samples, i, sample) {
		bool needed = field_is_true(sample, "needed");

		if (!needed && bug != field_integer(sample, "bug")) {
			bug = field_integer(sample, "bug");
			if (!find_shown(retention->store, bug, &shown, err))
				return false;
		}
		holdings[i] = (struct holding){
			.date = field_integer(sample, "date"),
			.bytes = field_integer(sample, "bytes") + record_bytes(retention->state_dir, sample),
			.needed = needed || field_integer(sample, "number") == shown,
			.what = sample,
		};
	}
	return true;
}

/* It reads every sample, so it has a connection of its own and keeps no page waiting. */
static json_t *read_samples(const char *state_dir, struct error *err)
{
	struct store *store = store_open_readonly(state_dir, err);
	json_t *samples = store ? store_get_sample_sizes(store, err) : NULL;

	store_close(store, err);
	return samples;
}

static bool drop_rows(const struct retention *retention, const struct limits *limits, struct removed *removed,
		      struct error *err)
{
	json_auto_t *samples = read_samples(retention->state_dir, err);
	size_t count = json_array_size(samples);
	SCOPED(freep) struct holding *holdings = xcalloc(count + 1, sizeof(*holdings));
	struct removed dropped = { 0 };

	if (!samples || !weigh(retention, samples, holdings, err))
		return false;
	limits_sort(holdings, count);
	limits_apply(limits, holdings, count);
	for (size_t i = 0; i < count; i++) {
		if (!holdings[i].goes)
			continue;
		store_put_sample_dropped(retention->store, field_integer(holdings[i].what, "bug"),
					 field_integer(holdings[i].what, "number"));
		removed_add(&dropped, &holdings[i]);
	}
	if (dropped.count && !store_flush(retention->store, err))
		return false;
	*removed = dropped;
	return true;
}

/* Also those that a backup or a kill kept from going with their rows. A file that no crash explains is left alone. */
static bool remove_records(const struct retention *retention, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *dir = arena_printf(&arena, "%s/" SAMPLE_RECORDS_DIR, retention->state_dir);

	for (const char *const *name = disk_list(&arena, dir); *name; name++) {
		int64_t bug, number;
		bool dropped = false;

		if (sample_read_record_name(*name, &bug, &number) &&
		    !store_sample_was_dropped(retention->store, bug, number, &dropped, err))
			return false;
		if (dropped && !data_is_pinned(retention->state_dir) && !disk_remove(dir, *name, err))
			return false;
	}
	return true;
}

bool retention_samples(const struct retention *retention, const struct limits *limits, struct removed *removed,
		       struct error *err)
{
	return drop_rows(retention, limits, removed, err) && remove_records(retention, err);
}
