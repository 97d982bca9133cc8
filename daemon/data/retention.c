#include "daemon/data/retention.h"

#include "base/log.h"
#include "daemon/data/pin.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/inquiry/inquiry.h"
#include "daemon/store/inquiry_rows.h"

static bool retention_builds(const struct retention *retention, const struct limits *limits, struct removed *removed,
			     struct error *err)
{
	return workshop_retain(retention->workshop, retention->config, limits, removed, err);
}

static bool retention_sources(const struct retention *retention, const struct limits *limits, struct removed *removed,
			      struct error *err)
{
	return workshop_sweep(retention->workshop, retention->config, limits, removed, err);
}

/* They are left where a test ended during a backup. */
static bool remove_patches(const struct retention *retention, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *dir = arena_printf(&arena, "%s/" INQUIRIES_DIR, retention->state_dir);

	for (const char *const *name = disk_list(&arena, dir); *name; name++) {
		json_auto_t *inquiry = store_get_inquiry(retention->store, strtoll(*name, NULL, 10), err);

		if (field_integer(inquiry, "ended") && !data_is_pinned(retention->state_dir) &&
		    !disk_remove(dir, *name, err))
			return false;
	}
	return true;
}

void retention_run(const struct retention *retention)
{
	/* A build's sources and log may go only once the build has. */
	static const struct {
		const char *what, *kind;
		bool (*run)(const struct retention *retention, const struct limits *limits, struct removed *removed,
			    struct error *err);
	} parts[] = {
		{ "snapshots", "snapshots", retention_snapshots },
		{ "builds", "builds", retention_builds },
		{ "work trees and repositories", "builds", retention_sources },
		{ "logs", "logs", retention_logs },
		{ "samples", "samples", retention_samples },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		struct limits limits = limits_of(retention->config->section, parts[i].kind, retention->date);
		struct removed removed = { 0 };

		if (!parts[i].run(retention, &limits, &removed, &err))
			log_warn("cannot remove old %s: %s", parts[i].what, err.text);
		if (removed.count)
			log_info("removed old %s: %zu, with %.1f MB", parts[i].what, removed.count,
				 (double)removed.bytes / (1 << 20));
	}
	if (!remove_patches(retention, &err))
		log_warn("%s", err.text);
}
